package exporter

import (
	"sync/atomic"
	"time"
)

// hold lets the new-series hold run only while we can be scraped. A sidecar
// goes down with its pod, and a first failure just before that must still be seen as a rise.
type hold struct {
	// pausedAt is the cutoff at the last clean stop. After a kill it is unknown, and a series may have been shown.
	pausedAt time.Time
	resumed  atomic.Pointer[time.Time]
}

// holdCutoff returns the time after which a series must have been born to read as zero.
func (e *Exporter) holdCutoff() time.Time {
	now := time.Now()
	cutoff := now.Add(-e.opts.NewSeriesHold)
	if e.saver == nil {
		return cutoff
	}
	// A series is also held until it has been saved. Were we killed before that, it would be born again, and go
	// back to zero after Prometheus had seen it rise. But a disk that hangs must not hide events for long.
	if saved := e.saver.lastAttempt(); saved.Before(cutoff) {
		cutoff = cutoff.Add(-min(cutoff.Sub(saved), 2*saveInterval))
	}
	if resumed := e.hold.resumed.Load(); resumed != nil && !e.hold.pausedAt.IsZero() && now.Sub(*resumed) < e.opts.NewSeriesHold {
		if paused := e.hold.pausedAt.Add(now.Sub(*resumed)); paused.Before(cutoff) {
			return paused
		}
	}
	return cutoff
}
