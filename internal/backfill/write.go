package backfill

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// Write prints OpenMetrics. It must follow a Finish that succeeded.
func (h *History) Write(out io.Writer) error {
	var waiting []*track
	for _, f := range h.families {
		waiting = append(waiting, f.tracks...)
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	var loaded map[uint32][]change
	for _, f := range h.families {
		name := f.name
		if f.kind == dto.MetricType_COUNTER {
			name = strings.TrimSuffix(name, "_total")
		}
		// buffered keeps its first error, which the next write returns.
		_, _ = fmt.Fprintf(buffered, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, escaper.Replace(f.help), strings.ToLower(f.kind.String()))
		for _, t := range f.tracks {
			if _, ok := loaded[t.id]; !ok {
				var err error
				if loaded, err = h.changes.load(batch(waiting, h.changes.limit)); err != nil {
					return err
				}
			}
			if err := h.writeTrack(buffered, t, loaded[t.id]); err != nil {
				return fmt.Errorf("writing the samples: %w", err)
			}
			waiting = waiting[1:]
		}
	}
	_, _ = buffered.WriteString("# EOF\n")
	return buffered.Flush()
}

// batch returns the first tracks whose changes fit, and at least one.
func batch(tracks []*track, room int) []*track {
	const changeBytes = 32
	for i, t := range tracks {
		if room -= t.changes * (changeBytes + len(t.lines)*valueBytes); room < 0 {
			return tracks[:max(i, 1)]
		}
	}
	return tracks
}

// writeTrack starts a counter or histogram at 0 with the log, as increase() cannot see a series that is born at 1.
func (h *History) writeTrack(out *bufio.Writer, t *track, changes []change) error {
	var values []float64
	if !t.isGauge {
		values = make([]float64, len(t.lines))
	}
	var stamp, line []byte
	for tick := t.grid.first; tick <= t.grid.last; tick++ {
		for len(changes) > 0 && changes[0].tick <= tick {
			values, changes = changes[0].values, changes[1:]
		}
		stamp = strconv.AppendFloat(append(stamp[:0], ' '), float64(tick*h.stepMillis)/1000, 'f', -1, 64)
		for i, value := range values {
			line = strconv.AppendFloat(append(append(line[:0], t.lines[i]...), ' '), value, 'f', -1, 64)
			line = append(append(line, stamp...), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return nil
}
