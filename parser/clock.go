package parser

import (
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// clock reads the log's times. Working out a date is slow, so each kind of
// stamp remembers its last hour.
type clock struct {
	location *time.Location
	written  time.Time
	anchor   *int64

	zoned     frame.Clock
	klogHour  period[[len("0102 15:")]byte]
	traceHour period[[len(traceHourLayout)]byte]
}

const traceHourLayout = "02-Jan-2006 15:"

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

// klog reads "Lmmdd hh:mm:ss.uuuuuu", which has neither year nor zone.
func (c *clock) klog(l *frame.Line) (time.Time, bool) {
	s := (*[frame.StampBytes]byte)(l.Text)
	if key := [8]byte(s[1:]); key != c.klogHour.text {
		wall, err := time.Parse("2006 0102 15:", "2000 "+string(key[:]))
		if err != nil {
			return time.Time{}, false
		}
		if *c.anchor == 0 {
			c.borrowYear(wall, l.Date())
		}
		*c.anchor = c.withYear(wall).Unix()
		c.klogHour.text, c.klogHour.unix = key, *c.anchor
	}
	minutes, seconds := twoDigits(s[9], s[10]), twoDigits(s[12], s[13])
	millis, micros := threeDigits(s[15], s[16], s[17]), threeDigits(s[18], s[19], s[20])
	return time.Unix(c.klogHour.unix+minutes*60+seconds, millis*1e6+micros*1e3).UTC(), minutes|seconds|millis|micros >= 0 && minutes < 60
}

// lag is how long after a klog header a stamp is. It leaves out whole quarters of an hour, by which zones differ.
func lag(s *[frame.StampBytes]byte, stamp time.Time) time.Duration {
	const zoneStep = 15 * time.Minute
	micros := (twoDigits(s[9], s[10])*60+twoDigits(s[12], s[13]))*1e6 + threeDigits(s[15], s[16], s[17])*1e3 + threeDigits(s[18], s[19], s[20])
	late := time.Duration(stamp.Unix()%3600*1e9 + int64(stamp.Nanosecond()) - micros*1e3)
	return late - late.Round(zoneStep)
}

// withYear gives a wall time the year that puts it nearest the record before,
// which is right across New Year. The first record takes the last year in which
// it is not after the log was written.
func (c *clock) withYear(wall time.Time) time.Time {
	const halfYear, clockSkew = 183 * 24 * time.Hour, 48 * time.Hour
	latest := c.written.Add(clockSkew)
	if anchor := time.Unix(*c.anchor, 0); *c.anchor != 0 && frame.Plausible(anchor) {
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

// borrowYear takes the year from another program's line, unless that was written in another season.
func (c *clock) borrowYear(wall, date time.Time) {
	const daysApart, year = 60, 365
	if apart := (wall.YearDay() - date.YearDay() + year) % year; !date.IsZero() && min(apart, year-apart) <= daysApart {
		*c.anchor = date.Unix()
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
		if err != nil || !frame.Plausible(t) {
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
	return t.UTC(), err == nil && frame.Plausible(t)
}

// zoneError is how far the zone of the time that zoned has just read lies east of the clock's.
func (c *clock) zoneError(t time.Time) time.Duration {
	_, assumed := t.In(c.location).Zone()
	return time.Duration(c.zoned.Offset()-assumed) * time.Second
}

// timeOfDay reads "15:04:05.000". It returns -1 for anything else.
func timeOfDay(text []byte) time.Duration {
	if len(text) != len("15:04:05.000") || text[2] != ':' || text[5] != ':' || text[8] != '.' {
		return -1
	}
	hours, minutes, seconds := twoDigits(text[0], text[1]), twoDigits(text[3], text[4]), twoDigits(text[6], text[7])
	millis := threeDigits(text[9], text[10], text[11])
	if hours|minutes|seconds|millis < 0 {
		return -1
	}
	return time.Duration(((hours*60+minutes)*60+seconds)*1000+millis) * time.Millisecond
}
