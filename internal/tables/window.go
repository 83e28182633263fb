package tables

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
)

// Window is the part of a log to report on. A zero time leaves that side open.
type Window struct{ Since, Until time.Time }

// Touches takes in a request that only began within the window, as a stall is logged after it is over.
func (w Window) Touches(start, end time.Time) bool {
	return (w.Since.IsZero() || !end.Before(w.Since)) && (w.Until.IsZero() || !start.After(w.Until) || !end.After(w.Until))
}

func (w Window) widen(start, end time.Time) Window {
	if !w.Since.IsZero() && start.Before(w.Since) {
		w.Since = start
	}
	if !w.Until.IsZero() && end.After(w.Until) {
		w.Until = end
	}
	return w
}

// Bound is one side of a window as someone typed it. The zero value is open.
type Bound struct {
	form boundForm
	// at has no date for a time of day.
	at  time.Time
	ago time.Duration
}

type boundForm uint8

const (
	boundOpen boundForm = iota
	boundMoment
	boundTimeOfDay
	boundAgo
)

// ParseBound reads a date and time, a time of day, or a duration before the log's end.
// A time without a zone is in location.
func ParseBound(text string, location *time.Location) (Bound, error) {
	if text = strings.TrimSpace(text); text == "" {
		return Bound{}, nil
	}
	dated := strings.Replace(strings.ToUpper(text), "T", " ", 1)
	if utc, ok := strings.CutSuffix(text, " UTC"); ok {
		dated = strings.Replace(utc, "T", " ", 1) + "Z"
	}
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " Z0700"} {
			if t, err := time.ParseInLocation("2006-01-02 "+clock+zone, dated, location); err == nil {
				return Bound{form: boundMoment, at: t}, nil
			}
		}
		if t, err := time.Parse(clock, text); err == nil {
			return Bound{form: boundTimeOfDay, at: t}, nil
		}
	}
	if t, err := time.ParseInLocation(time.DateOnly, text, location); err == nil {
		return Bound{form: boundMoment, at: t}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		return Bound{form: boundAgo, ago: ago}, nil
	}
	// Prometheus's durations add days and weeks.
	if ago, err := model.ParseDuration(text); err == nil && ago > 0 {
		return Bound{form: boundAgo, ago: time.Duration(ago)}, nil
	}
	return Bound{}, fmt.Errorf(`%q is not a time; give one such as 2026-04-08T22:51:00Z, "2026-04-08 22:51", 22:51, `+
		"or 10m for ten minutes before the log's end", text)
}

// NeedsSpan reports whether the bound means nothing until the log has been read once.
func (b Bound) NeedsSpan() bool { return b.form == boundTimeOfDay || b.form == boundAgo }

// NewWindow puts two bounds on the calendar.
func NewWindow(since, until Bound, log analysis.Interval, location *time.Location) (Window, error) {
	w := Window{Until: until.resolve(log, location)}
	if since.form == boundTimeOfDay && until.form == boundMoment && w.Until.Before(log.End) {
		log.End = w.Until
	}
	w.Since = since.resolve(log, location)
	if until.form == boundTimeOfDay && (since.form == boundTimeOfDay || since.form == boundMoment) {
		// 23:50 to 00:10 crosses midnight, but 14:10 to 14:00 is a slip.
		day := w.Since.In(location)
		if w.Until = until.on(day, 0); w.Until.Before(w.Since) && until.on(day, 1).Sub(w.Since) < 12*time.Hour {
			w.Until = until.on(day, 1)
		}
	}
	if since.form != boundOpen && until.form != boundOpen && w.Until.Before(w.Since) {
		return Window{}, errors.New("--until (" + w.Until.In(location).Format(time.DateTime) +
			") is before --since (" + w.Since.In(location).Format(time.DateTime) + ")")
	}
	return w, nil
}

// resolve gives a time of day the last day on which the log covers it, or else the day that is nearest.
func (b Bound) resolve(log analysis.Interval, location *time.Location) time.Time {
	switch b.form {
	case boundAgo:
		return log.End.Add(-b.ago)
	case boundTimeOfDay:
		day := log.End.In(location)
		before, after := b.on(day, 0), b.on(day, 1)
		if before.After(log.End) {
			before, after = b.on(day, -1), before
		}
		if log.Start.Sub(before) > after.Sub(log.End) {
			return after
		}
		return before
	}
	return b.at
}

func (b Bound) on(day time.Time, daysLater int) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day()+daysLater, b.at.Hour(), b.at.Minute(), b.at.Second(), b.at.Nanosecond(), day.Location())
}
