package signal

import (
	"encoding/json"
	"math"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// Seconds is a duration. Unlike time.Duration, a sum of them cannot overflow.
type Seconds float64

// SecondsOf converts.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// Duration converts.
func (s Seconds) Duration() time.Duration { return time.Duration(s * 1e9) }

func (s Seconds) String() string { return wording.Seconds(float64(s)) }

// MarshalJSON rounds to the microsecond, which hides the noise of adding floats.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return json.Marshal(math.Round(float64(s)*1e6) / 1e6)
}

// Time is a moment in the zone of the log's clock.
type Time struct{ time.Time }

// MarshalJSON takes any year, so that one absurd stamp cannot fail the report.
func (t Time) MarshalJSON() ([]byte, error) {
	return json.Marshal(t.Format("2006-01-02T15:04:05.999999Z07:00"))
}

// Evidence is where to find a record, as a report shows it.
type Evidence struct {
	Time    Time   `json:"time,omitzero"`
	File    string `json:"file"`
	Line    int64  `json:"line"`
	Offset  int64  `json:"offset"`
	AuditID string `json:"audit_id,omitempty"`
}

// Evidence converts.
func (p Place) Evidence() Evidence {
	return Evidence{Time{TimeOf(p.Time)}, p.File, p.Line, p.Offset, p.AuditID}
}
