package tables

import (
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestWindow(t *testing.T) {
	moment := func(text string) time.Time {
		if text == "" {
			return time.Time{}
		}
		at, err := time.Parse("2006 Jan 2 15:04:05", "2026 "+text)
		testlog.Must(t, err)
		return at
	}
	short, long := analysis.Interval{Start: moment("Apr 8 22:50:00"), End: moment("Apr 8 22:54:00")}, analysis.Interval{Start: moment("Apr 6 10:00:00"), End: moment("Apr 9 00:30:00")}
	for _, c := range []struct {
		since, until         string
		log                  analysis.Interval
		zone                 *time.Location
		wantSince, wantUntil string
	}{
		{since: "2026-04-08T22:51:00Z", until: "2026-04-09T00:52:00+02:00", wantSince: "Apr 8 22:51:00", wantUntil: "Apr 8 22:52:00"},
		{since: "2026-04-08 22:51", until: "2026-04-08 22:52:30.5 UTC", wantSince: "Apr 8 22:51:00", wantUntil: "Apr 8 22:52:30.5"},
		{since: "2026-04-08", wantSince: "Apr 8 00:00:00"},
		{since: "2026-04-08 22:51", zone: time.FixedZone("", 3600), wantSince: "Apr 8 21:51:00"},
		{since: "23:51", log: short, zone: time.FixedZone("", 3600), wantSince: "Apr 8 22:51:00"},
		{since: "3m", until: "90s", log: short, wantSince: "Apr 8 22:51:00", wantUntil: "Apr 8 22:52:30"},
		{since: "1d", log: long, wantSince: "Apr 8 00:30:00"},
		{since: "22:51", until: "22:52:30", log: short, wantSince: "Apr 8 22:51:00", wantUntil: "Apr 8 22:52:30"},
		// Just after the log, and not the day before, which would take in all of it.
		{since: "23:00", log: short, wantSince: "Apr 8 23:00:00"},
		{until: "22:00", log: short, wantUntil: "Apr 8 22:00:00"},
		{since: "14:00", log: long, wantSince: "Apr 8 14:00:00"},
		{since: "23:50", until: "00:10", log: long, wantSince: "Apr 8 23:50:00", wantUntil: "Apr 9 00:10:00"},
		{since: "2026-04-07 14:00", until: "15:00", log: long, wantSince: "Apr 7 14:00:00", wantUntil: "Apr 7 15:00:00"},
		{since: "14:00", until: "2026-04-07 15:00", log: long, wantSince: "Apr 7 14:00:00", wantUntil: "Apr 7 15:00:00"},
	} {
		if c.zone == nil {
			c.zone = time.UTC
		}
		got, err := windowOf(c.since, c.until, c.log, c.zone)
		if err != nil || !got.Since.Equal(moment(c.wantSince)) || !got.Until.Equal(moment(c.wantUntil)) {
			t.Errorf("since %q until %q = %v, %v; want %q to %q", c.since, c.until, got, err, c.wantSince, c.wantUntil)
		}
	}

	for _, c := range [][3]string{
		{"yesterday", "", "not a time"}, {"25:00", "", "not a time"}, {"-5m", "", "not a time"}, {"10", "", "not a time"},
		{"04/08/2026", "", "not a time"}, {"2026-04-08 22:51 CET", "", "not a time"},
		{"22:52", "22:51", "is before --since"}, {"1m", "2m", "is before --since"},
	} {
		if _, err := windowOf(c[0], c[1], short, time.UTC); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("since %q until %q: error %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func windowOf(since, until string, log analysis.Interval, zone *time.Location) (Window, error) {
	from, err := ParseBound(since, zone)
	if err != nil {
		return Window{}, err
	}
	to, err := ParseBound(until, zone)
	if err != nil {
		return Window{}, err
	}
	return NewWindow(from, to, log, zone)
}
