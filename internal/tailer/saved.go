package tailer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// savedLog keeps the parser's unfinished text with the positions. Going back to
// the start of the oldest unfinished record instead would count twice whatever
// the other stream, or a later file, has finished since.
type savedLog struct {
	log
	Parser json.RawMessage `json:"parser,omitempty"`
}

// MarshalJSON saves the positions. Call it from OnProgress, or when Run is not running.
func (t *Tailer) MarshalJSON() ([]byte, error) {
	saved := make([]savedLog, len(t.logs))
	for i, l := range t.logs {
		if saved[i].log = *l; l.parser != nil {
			var err error
			if saved[i].Parser, err = l.parser.MarshalJSON(); err != nil {
				return nil, err
			}
		}
	}
	return json.Marshal(saved)
}

// UnmarshalJSON restores the positions of a new Tailer.
func (t *Tailer) UnmarshalJSON(data []byte) error {
	var saved []savedLog
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("restoring the positions: %w", err)
	}
	for _, s := range saved {
		l := &s.log
		if slices.ContainsFunc(l.Generations, func(g *generation) bool { return g == nil || g.Offset < 0 || g.Fingerprint.At < 0 }) {
			return errors.New("restoring the positions: one is missing or negative")
		}
		if l.stale, l.lastMatched = true, time.Now(); s.Parser != nil {
			l.parser = t.newParser(time.Now())
			if err := l.parser.UnmarshalJSON(s.Parser); err != nil {
				return err
			}
		}
		t.logs = append(t.logs, l)
	}
	t.baseline = false
	return nil
}
