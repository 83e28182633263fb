package tables

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// maxMarks is more than a screen can tell apart, and few enough for a phone to draw.
const maxMarks = 20_000

// Mark is one slow request on a chart.
type Mark struct {
	// At is its end.
	At      Place
	Seconds Seconds
	// Cause is what most of its time went on.
	Cause   analysis.Cause
	AuditID string
	Source  *analysis.Source
	// Webhook is the slowest that it called, if any was slow.
	Client, Webhook string
	// request has the names of a Tally of SlowRequests.
	request string
}

// Target is what the request did to what.
func (m *Mark) Target() Target { return TargetOf(&Tally{key: key{names: m.request}}) }

// marks lays a grid over time and duration when there are too many, and keeps the longest of each
// cause in each cell: the picture stays the same, and a rare mark is never lost among common ones.
type marks struct {
	all []Mark
	// cellMicros is 0 until marks have been dropped.
	cellMicros int64
	agents     map[Agent]bool
}

// Agent is a user, and the name in a User-Agent that it has sent. A trace has only the second.
type Agent struct {
	User   string `json:"user"`
	Client string `json:"client"`
}

// Agents returns those that the audit log has shown, in no order, if Options asked for marks.
func (s *Summary) Agents() iter.Seq[Agent] { return maps.Keys(s.marks.agents) }

// addAgent starts afresh when it has too many. Those that are still active soon come back.
func (m *marks) addAgent(a Agent) {
	const most = 10_000
	if m.agents == nil || len(m.agents) >= most {
		m.agents = map[Agent]bool{}
	}
	m.agents[a] = true
}

// SlowMarks returns the marks within the window, if Options asked for them.
func (s *Summary) SlowMarks() []Mark {
	return slices.DeleteFunc(slices.Clone(s.marks.all), func(m Mark) bool {
		return !s.Window.Touches(m.At.Time().Add(-m.Seconds.Duration()), m.At.Time())
	})
}

func (m *marks) add(f *analysis.Fact, request, client *Tally, p *privacy.Policy) {
	causes, id := f.Traced.Causes[:], f.Traced.AuditID
	var slowest analysis.WebhookCall
	for _, call := range f.Traced.WebhookCalls {
		if call.Duration > slowest.Duration {
			slowest = call
		}
	}
	m.all = append(m.all, Mark{
		PlaceOf(f.Place()), signal.SecondsOf(f.Trace.Items[0].Duration), analysis.Cause(slices.Index(causes, slices.Max(causes))),
		signal.Clean(id[:min(len(id), maxAuditIDBytes)]), client.Source, client.Name(0), p.Show(site, signal.Clean(slowest.Webhook)), request.names,
	})
	if len(m.all) < maxMarks {
		return
	}
	m.cellMicros = max(m.cellMicros, 16_000)
	for m.thin(); len(m.all) > maxMarks/2; m.thin() {
		m.cellMicros *= 2
	}
}

func (m *marks) thin() {
	// With rows higher than a dot, the survivors would line up in stripes.
	const rowsPerDoubling = 16
	holder, kept := make(map[int64]int32, len(m.all)), m.all[:0]
	for _, mark := range m.all {
		// A cell is its column, ten bits of row and four of cause: one word is the fastest key.
		row := int64(rowsPerDoubling * math.Log2(float64(max(mark.Seconds*1e9, 1))))
		cell := mark.At.Micros/m.cellMicros<<14 | row<<4 | int64(mark.Cause)
		if held, taken := holder[cell]; !taken {
			holder[cell], kept = int32(len(kept)), append(kept, mark)
		} else if mark.Seconds > kept[held].Seconds {
			kept[held] = mark
		}
	}
	m.all = kept
}
