package incidents

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// MaxOutlines are told to a peer, and taken from one.
const MaxOutlines = maxKept

// Outline is what peers learn of an incident, as they may have missed its signals. It has no sentence, so that no peer can put advice on our page.
type Outline struct {
	ID         string
	Cause      catalog.Cause
	Severity   catalog.Severity
	Start, End signal.Moment
	// Nodes have commas between them.
	Nodes string
	// Teller is the node whose exporter has the whole incident. The one who asks fills it in.
	Teller string `cbor:"-"`
}

// Outlines returns those of the latest harmful incidents.
func (t *Tracker) Outlines() (all []Outline) {
	for _, k := range slices.Backward(t.known) {
		if !k.Withdrawn && k.Summary != "" && len(all) < MaxOutlines {
			all = append(all, Outline{
				ID: k.ID, Cause: k.Cause, Severity: k.Severity, Start: signal.MomentOf(k.Start.Time), End: signal.MomentOf(k.End.Time), Nodes: strings.Join(k.Nodes, ","),
			})
		}
	}
	return all
}

var idShape = regexp.MustCompile(`^\d{8}T\d{6}Z-[a-z_]{1,40}-[0-9a-f]{4}$`)

// IsValid reports whether a Tracker could have made an Outline that comes from elsewhere.
func (o Outline) IsValid() bool {
	return idShape.MatchString(o.ID) && o.Cause.About().Title != "" && (o.Severity == catalog.Warning || o.Severity == catalog.Critical) && 0 < o.Start && o.Start <= o.End
}

// WithPeers lets our incidents be found by the IDs that peers have for them, and adds those that only a peer has. No metric counts these.
func WithPeers(own []diagnosis.Incident, outlines []Outline, now time.Time) []diagnosis.Incident {
	// Until then the peer may revise it, and we may find it too.
	const shownAfter = 2 * unsureFor
	all := slices.Clone(own)
	for _, o := range outlines {
		start, end := signal.TimeOf(o.Start), signal.TimeOf(o.End)
		nodes := strings.FieldsFunc(o.Nodes, func(r rune) bool { return r == ',' })
		meanwhile := func(i diagnosis.Incident) bool {
			return i.Harmful() && i.Start.Sub(end) <= drift && start.Sub(i.End.Time) <= drift
		}
		isLike := func(i diagnosis.Incident) bool {
			return meanwhile(i) && i.Cause == o.Cause && !diagnosis.AreApart(i.Nodes, nodes)
		}
		// The end of an ID stands for the cause and the culprit.
		n := slices.IndexFunc(all, func(i diagnosis.Incident) bool {
			return isLike(i) && strings.HasSuffix(i.ID, o.ID[len(diagnosis.IDTime):])
		})
		if n < 0 {
			n = slices.IndexFunc(all, func(i diagnosis.Incident) bool { return isLike(i) || meanwhile(i) && o.Cause.About().Vague })
		}
		if n >= 0 {
			all[n].OtherIDs = append(slices.Clip(all[n].OtherIDs), o.ID)
		} else if now.Sub(start) >= shownAfter {
			all = append(all, diagnosis.Incident{
				ID: o.ID, Cause: o.Cause, Severity: o.Severity, Nodes: nodes, Start: signal.Time{Time: start}, End: signal.Time{Time: end}, Confidence: diagnosis.Likely, FoundBy: o.Teller,
				Summary:   "The exporter of " + o.Teller + " found this in logs that did not reach this exporter in time.",
				Next:      "Open this incident on the exporter of " + o.Teller + ", which has the evidence and the advice.",
				Instances: []diagnosis.Instance{}, Evidence: []diagnosis.Reason{}, Changes: []diagnosis.Change{}, Effects: []diagnosis.Effect{}, Victims: []diagnosis.Victim{},
				Missing: []string{}, Timeline: diagnosis.Timeline{Start: signal.Time{Time: start}, Signs: []int64{}, Requests: []int64{}},
				Inner: diagnosis.Inner{Quiet: batch},
			})
		}
	}
	slices.SortStableFunc(all, diagnosis.WorstFirst)
	return all
}
