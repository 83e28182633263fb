package parser

import (
	"encoding/binary"
	"strings"
	"time"
)

// clock reads the log's times. Working out a date is slow, so each kind of
// stamp remembers its last hour or minute.
type clock struct {
	location *time.Location
	written  time.Time
	anchor   *int64

	klogHour       period[[len("0102 15:")]byte]
	envelopeMinute period[[len(envelopeMinuteLayout)]byte]
	traceHour      period[[len(traceHourLayout)]byte]
}

const (
	envelopeMinuteLayout = "2006-01-02T15:04"
	traceHourLayout      = "02-Jan-2006 15:"
)

// period's text is an array, which compares in an instruction or two.
type period[Text comparable] struct {
	text Text
	unix int64
}

// twoDigits and threeDigits return a negative number for anything else.
func twoDigits(a, b byte) int64 {
	if a, b = a-'0', b-'0'; a > 9 || b > 9 {
		return -1
	}
	return int64(a)*10 + int64(b)
}

func threeDigits(a, b, c byte) int64 {
	if a, b, c = a-'0', b-'0', c-'0'; a > 9 || b > 9 || c > 9 {
		return -1
	}
	return int64(a)*100 + int64(b)*10 + int64(c)
}

func newClock(opts Options, anchor *int64) clock {
	c := clock{location: opts.Location, written: opts.Written, anchor: anchor}
	if c.location == nil {
		c.location = time.UTC
	}
	if c.written.IsZero() {
		// Any leap year will do.
		c.written = time.Date(2000, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return c
}

// plausible keeps out the years that neither the state file nor an exemplar could hold.
func plausible(t time.Time) bool { return t.Year() >= 1970 && t.Year() < 9000 }

// klog reads "Lmmdd hh:mm:ss.uuuuuu", which has neither year nor zone.
func (c *clock) klog(stamp []byte) (time.Time, bool) {
	s := (*[stampBytes]byte)(stamp)
	if key := [8]byte(s[1:]); key != c.klogHour.text {
		wall, err := time.Parse("2006 0102 15:", "2000 "+string(key[:]))
		if err != nil {
			return time.Time{}, false
		}
		*c.anchor = c.withYear(wall).Unix()
		c.klogHour.text, c.klogHour.unix = key, *c.anchor
	}
	// The word is "ssuuuuuu".
	micros := eightDigits(binary.LittleEndian.Uint64(s[13:])&^0xffff | uint64(binary.LittleEndian.Uint16(s[12:])))
	minutes := twoDigits(s[9], s[10])
	if micros < 0 || uint64(minutes) > 59 {
		return time.Time{}, false
	}
	return time.Unix(c.klogHour.unix+minutes*60+int64(uint32(micros)/1e6), int64(uint32(micros)%1e6)*1e3).UTC(), true
}

// withYear gives a wall time the year that puts it nearest the record before,
// which is right across New Year. The first record takes the last year in which
// it is not after the log was written.
func (c *clock) withYear(wall time.Time) time.Time {
	const halfYear, clockSkew = 183 * 24 * time.Hour, 48 * time.Hour
	latest := c.written.Add(clockSkew)
	if anchor := time.Unix(*c.anchor, 0); *c.anchor != 0 && plausible(anchor) {
		latest = anchor.Add(halfYear)
	}
	for year := latest.Year() + 1; ; year-- {
		t := time.Date(year, wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), c.location)
		// The month differs when the year has no 29 February.
		if t.Month() == wall.Month() && !t.After(latest) {
			return t
		}
	}
}

// learnYear takes the year from the end of a trace, and returns its record's time in that year.
func (c *clock) learnYear(record time.Time, traceEnd int64) time.Time {
	*c.anchor = traceEnd
	clear(c.klogHour.text[:])
	return c.withYear(record.In(c.location)).UTC()
}

// traceStart reads "02-Jan-2006 15:04:05.000", and also returns its time of day.
func (c *clock) traceStart(text []byte) (t time.Time, ofDay time.Duration, ok bool) {
	if len(text) != len(traceHourLayout+"04:05.000") {
		return t, 0, false
	}
	if key := [len(traceHourLayout)]byte(text); key != c.traceHour.text {
		t, err := time.ParseInLocation(traceHourLayout, string(key[:]), c.location)
		if err != nil || !plausible(t) {
			return t, 0, false
		}
		c.traceHour.text, c.traceHour.unix = key, t.Unix()
	}
	ofDay = timeOfDay(text[len("02-Jan-2006 "):])
	return time.Unix(c.traceHour.unix+int64(ofDay%time.Hour/time.Second), int64(ofDay%time.Second)).UTC(), ofDay, ofDay >= 0 && text[len(traceHourLayout)] < '6'
}

// oldTraceStart reads what 1.18 writes: "2006-01-02 15:04:05.999999999 -0700 MST m=+7.6".
func oldTraceStart(text string) (time.Time, bool) {
	words := strings.SplitN(text, " ", 4)
	t, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:min(len(words), 3)], " "))
	return t.UTC(), err == nil && plausible(t)
}

// rfc3339 reads an envelope's time. It also takes journalctl's zone, which has no colon.
func (c *clock) rfc3339(stamp []byte) (time.Time, bool) {
	if len(stamp) < len(envelopeMinuteLayout+":05Z") {
		return time.Time{}, false
	}
	if key := [len(envelopeMinuteLayout)]byte(stamp); key != c.envelopeMinute.text {
		t, err := time.Parse(envelopeMinuteLayout, string(key[:]))
		if err != nil || !plausible(t) {
			return time.Time{}, false
		}
		c.envelopeMinute.text, c.envelopeMinute.unix = key, t.Unix()
	}
	seconds, nanos, zone := twoDigits(stamp[17], stamp[18]), int64(0), stamp[19:]
	if zone[0] == '.' {
		nanos, zone = billionths(zone[1:])
	}
	offset, ok := zoneOffset(zone)
	return time.Unix(c.envelopeMinute.unix+seconds-offset, nanos).UTC(), ok && seconds >= 0
}

// zoneError is how far the zone of the time that rfc3339 has just read lies east of the clock's.
func (c *clock) zoneError(t time.Time) time.Duration {
	_, assumed := t.In(c.location).Zone()
	return time.Duration(c.envelopeMinute.unix-t.Truncate(time.Minute).Unix()-int64(assumed)) * time.Second
}

// billionths reads the digits after a decimal point.
func billionths(text []byte) (value int64, rest []byte) {
	i := 0
	if len(text) >= 8 {
		if eight := eightDigits(binary.LittleEndian.Uint64(text)); eight >= 0 {
			value, i = eight, 8
		}
	}
	for ; i < min(len(text), 9) && isDigit(text[i]); i++ {
		value = value*10 + int64(text[i]-'0')
	}
	value *= powersOfTen[9-i]
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return value, text[i:]
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

func zoneOffset(zone []byte) (seconds int64, ok bool) {
	if hasPrefix(zone, "Z") {
		return 0, true
	}
	if len(zone) < len("+0000") || zone[0] != '+' && zone[0] != '-' {
		return 0, false
	}
	rest, _ := cutPrefix(zone[3:], ":")
	hours, minutes := number(zone[1:3]), number(rest[:min(len(rest), 2)])
	if seconds = hours*3600 + minutes*60; zone[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours >= 0 && minutes >= 0
}

// findRFC3339 returns a prefix from its first dated time on, or nil.
func findRFC3339(prefix []byte) []byte {
	for ; len(prefix) >= len("2006-01-02T15:04:05Z"); prefix = prefix[1:] {
		if prefix[4] == '-' && prefix[7] == '-' && prefix[10] == 'T' && prefix[13] == ':' {
			return prefix
		}
	}
	return nil
}

// timeOfDay reads "15:04:05.000". It returns -1 for anything else.
func timeOfDay(text []byte) time.Duration {
	if len(text) != len("15:04:05.000") || text[2] != ':' || text[5] != ':' || text[8] != '.' {
		return -1
	}
	// The word is "hh:mm:ss", whose digits are paired up all at once.
	const zeros, highs, overNine = 0x30303a30303a3030, 0x8080808080808080, 0x7676767676767676
	word, millis := binary.LittleEndian.Uint64(text)^zeros, threeDigits(text[9], text[10], text[11])
	if (word|(word+overNine))&highs != 0 || millis < 0 {
		return -1
	}
	word = word*10 + word>>8
	seconds := word&0xff*3600 + word>>24&0xff*60 + word>>48&0xff
	return time.Duration(int64(seconds)*1000+millis) * time.Millisecond
}
