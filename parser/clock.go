package parser

import (
	"strings"
	"time"
)

// clock reads the log's times. Working out a date is slow and the minute seldom
// changes, so each kind of stamp remembers its last one.
type clock struct {
	location *time.Location
	written  time.Time
	anchor   *int64

	klogMinute, envelopeMinute, traceMinute minute
}

type minute struct {
	text [len("02-Jan-2006 15:04")]byte
	size int
	unix int64
}

func holds[T chars](m *minute, text T) bool {
	return string(m.text[:m.size]) == string(text)
}

func remember[T chars](m *minute, text T, t time.Time) {
	m.size, m.unix = copy(m.text[:], text), t.Unix()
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

// klog reads "Lmmdd hh:mm:ss.uuuuuu", which has neither year nor zone.
func (c *clock) klog(stamp []byte) (time.Time, bool) {
	if key := stamp[1:11]; !holds(&c.klogMinute, key) {
		wall, err := time.Parse("2006 0102 15:04", "2000 "+string(key))
		if err != nil {
			return time.Time{}, false
		}
		t := c.withYear(wall)
		remember(&c.klogMinute, key, t)
		*c.anchor = t.Unix()
	}
	seconds, micros := number(stamp[12:14]), number(stamp[15:21])
	return time.Unix(c.klogMinute.unix+seconds, micros*1000).UTC(), seconds >= 0 && micros >= 0
}

// withYear gives a wall time the year that puts it nearest the record before,
// which is right across New Year. The first record takes the last year in which
// it is not after the log was written.
func (c *clock) withYear(wall time.Time) time.Time {
	const halfYear, clockSkew = 183 * 24 * time.Hour, 48 * time.Hour
	latest := c.written.Add(clockSkew)
	if *c.anchor != 0 {
		latest = time.Unix(*c.anchor, 0).Add(halfYear)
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
func (c *clock) learnYear(record, traceEnd time.Time) time.Time {
	const month = 30 * 24 * 60 * 60
	if apart := record.Unix() - traceEnd.Unix(); -month < apart && apart < month {
		return record
	}
	*c.anchor, c.klogMinute.size = traceEnd.Unix(), 0
	return c.withYear(record.In(c.location)).UTC()
}

// traceStart reads "02-Jan-2006 15:04:05.000".
func (c *clock) traceStart(text string) (time.Time, bool) {
	const layout = "02-Jan-2006 15:04"
	if len(text) != len(layout+":05.000") {
		return time.Time{}, false
	}
	if key := text[:len(layout)]; !holds(&c.traceMinute, key) {
		t, err := time.ParseInLocation(layout, key, c.location)
		if err != nil {
			return time.Time{}, false
		}
		remember(&c.traceMinute, key, t)
	}
	seconds, millis := number(text[18:20]), number(text[21:])
	return time.Unix(c.traceMinute.unix+seconds, millis*1e6).UTC(), seconds >= 0 && millis >= 0
}

// oldTraceStart reads what 1.18 writes: "2006-01-02 15:04:05.999999999 -0700 MST m=+7.6".
func oldTraceStart(text string) (time.Time, bool) {
	words := strings.SplitN(text, " ", 4)
	t, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:min(len(words), 3)], " "))
	return t.UTC(), err == nil
}

// rfc3339 reads an envelope's time. It also takes journalctl's zone, which has no colon.
func (c *clock) rfc3339(stamp []byte) (time.Time, bool) {
	const layout = "2006-01-02T15:04"
	if len(stamp) < len(layout+":05Z") {
		return time.Time{}, false
	}
	if key := stamp[:len(layout)]; !holds(&c.envelopeMinute, key) {
		t, err := time.Parse(layout, string(key))
		if err != nil {
			return time.Time{}, false
		}
		remember(&c.envelopeMinute, key, t)
	}
	seconds, nanos, zone := number(stamp[17:19]), int64(0), stamp[19:]
	if zone[0] == '.' {
		nanos, zone = fraction(zone[1:], 9)
	}
	offset, ok := zoneOffset(zone)
	return time.Unix(c.envelopeMinute.unix+seconds-offset, nanos).UTC(), ok && seconds >= 0
}

// fraction reads the digits after a decimal point as a whole number of so many places.
func fraction(text []byte, places int) (value int64, rest []byte) {
	digits := leadingDigits(text)
	for i := range places {
		value *= 10
		if i < digits {
			value += int64(text[i] - '0')
		}
	}
	return value, text[digits:]
}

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
func timeOfDay(text string) time.Duration {
	if len(text) != len("15:04:05.000") || text[2] != ':' || text[5] != ':' || text[8] != '.' {
		return -1
	}
	hours, minutes, seconds, millis := number(text[:2]), number(text[3:5]), number(text[6:8]), number(text[9:])
	if hours|minutes|seconds|millis < 0 {
		return -1
	}
	return time.Duration(((hours*60+minutes)*60+seconds)*1000+millis) * time.Millisecond
}
