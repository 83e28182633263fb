package tailer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/journal"
)

// savedLog keeps the stream's unfinished text with the positions. Going back to
// the start of the oldest unfinished record instead would count twice whatever
// a later file, or the other of stdout and stderr, has finished since.
type savedLog struct {
	log
	// Source is the source's name. Without one it is the apiserver.
	Source string `json:"source,omitempty"`
	// Backlog is set if its source's old text had not all been read.
	Backlog bool `json:"backlog,omitempty"`
	// Cursor is the position of a pipe that carries the journal.
	Cursor journal.Cursor  `json:"cursor,omitempty"`
	Stream json.RawMessage `json:"parser,omitempty"`
}

// MarshalJSON saves the positions. Call it from OnProgress, or when Run is not running.
func (t *Tailer) MarshalJSON() ([]byte, error) {
	saved := []savedLog{}
	for _, s := range t.sources {
		for _, l := range s.logs {
			saved = append(saved, savedLog{log: l.hashed(), Source: s.name, Backlog: s.firstStart})
		}
	}
	for _, p := range t.pipes {
		if p.cursor != "" {
			saved = append(saved, savedLog{log: log{Live: p.path, input: p.input}, Cursor: p.cursor})
		}
	}
	for i := range saved {
		if l := &saved[i]; l.stream != nil {
			var err error
			if l.Stream, err = l.stream.MarshalJSON(); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(append(saved, t.dormant...))
}

// hashed returns a copy whose fingerprints are hashed.
func (l *log) hashed() log {
	copied := *l
	for _, list := range []*[]*generation{&copied.Generations, &copied.Gone} {
		*list = slices.Clone(*list)
		for i, g := range *list {
			(*list)[i] = new(*g)
			(*list)[i].Fingerprint = g.Fingerprint.hashed()
		}
	}
	copied.Copies = nil
	for _, f := range l.Copies {
		copied.Copies = append(copied.Copies, f.hashed())
	}
	return copied
}

// UnmarshalJSON restores the positions of a new Tailer.
func (t *Tailer) UnmarshalJSON(data []byte) error {
	var saved []savedLog
	err := json.Unmarshal(data, &saved)
	for i := 0; err == nil && i < len(saved); i++ {
		err = t.restore(&saved[i])
	}
	if err != nil {
		return fmt.Errorf("restoring the positions: %w", err)
	}
	t.restored = true
	return nil
}

func (t *Tailer) restore(saved *savedLog) error {
	l := &saved.log
	if slices.ContainsFunc(slices.Concat(l.Generations, l.Gone), func(g *generation) bool {
		return g == nil || g.Offset < 0 || g.Fingerprint.At < 0
	}) {
		return errors.New("one is missing or negative")
	}
	for _, p := range t.pipes {
		if saved.Cursor != "" && p.path == l.Live {
			// The silence until journalctl has found its place is not the writer's.
			p.cursor, p.idle = saved.Cursor, true
			return t.restoreStream(&p.input, p.kinds, saved)
		}
	}
	for _, s := range t.sources {
		if saved.Cursor == "" && s.name == cmp.Or(saved.Source, apiserverName) {
			l.stale, l.lastMatched = true, time.Now()
			for _, g := range l.Generations {
				g.toReplay = g.Begun
			}
			s.logs, s.byLive[l.Live], s.firstStart = append(s.logs, l), l, saved.Backlog
			return t.restoreStream(&l.input, s.kind, saved)
		}
	}
	if saved.Cursor == "" {
		t.dormant = append(t.dormant, *saved)
	}
	return nil
}

func (t *Tailer) restoreStream(in *input, kinds frame.Kind, saved *savedLog) error {
	if saved.Stream == nil {
		return nil
	}
	in.stream = t.opts.Open(kinds, saved.Live, time.Now())
	return in.stream.UnmarshalJSON(saved.Stream)
}

// SavedCursor returns the journal's position among saved positions, or nothing.
func SavedCursor(positions []byte) journal.Cursor {
	var saved []savedLog
	// Positions that cannot be read are not restored either.
	_ = json.Unmarshal(positions, &saved)
	for _, l := range saved {
		if l.Cursor != "" {
			return l.Cursor
		}
	}
	return ""
}
