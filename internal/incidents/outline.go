package incidents

import (
	"hash/crc32"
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
	Quiet      time.Duration
	Down       bool
	// Culprit is a checksum, or 0 for none.
	Culprit uint32
	// Nodes have commas between them.
	Nodes string
	// Teller is the node whose exporter has the whole incident. The one who asks fills it in.
	Teller string `cbor:"-"`
}

// Outlines returns those of the latest harmful incidents.
func (t *Tracker) Outlines() (all []Outline) {
	for _, k := range slices.Backward(t.known) {
		if k.isListed() && len(all) < MaxOutlines {
			all = append(all, outlineOf(new(k.shown())))
		}
	}
	return all
}

func outlineOf(i *diagnosis.Incident) Outline {
	return Outline{
		ID: i.ID, Cause: i.Cause, Severity: i.Severity, Start: signal.MomentOf(i.Start.Time), End: signal.MomentOf(i.End.Time), Quiet: i.Quiet, Down: i.Down,
		Culprit: crc32.ChecksumIEEE([]byte(i.Culprit)), Nodes: strings.Join(i.Nodes, ","),
	}
}

func (o Outline) nodes() []string {
	return strings.FieldsFunc(o.Nodes, func(r rune) bool { return r == ',' })
}

// covers reports whether a peer's incident would tell nothing new beside this one.
func (o Outline) covers(peers Outline) bool {
	if o.Severity == catalog.Info || o.Start > peers.End+drift || o.End < max(peers.Start-drift, peers.End-unsureFor) {
		return false
	}
	if o.Cause == peers.Cause {
		return (o.Culprit == peers.Culprit || peers.Culprit == 0) && !diagnosis.AreApart(o.nodes(), peers.nodes())
	}
	return peers.Cause.About().Vague && (o.Cause.About().Vague || slices.Contains(o.Cause.About().Explains, catalog.InStorage))
}

var idShape = regexp.MustCompile(`^\d{8}T\d{6}Z-[a-z_]{1,40}-[0-9a-f]{4}$`)

// IsValid reports whether a Tracker could have made an Outline that comes from elsewhere.
func (o Outline) IsValid() bool {
	return idShape.MatchString(o.ID) && o.Cause.About().Title != "" && (o.Severity == catalog.Warning || o.Severity == catalog.Critical) &&
		0 < o.Start && o.Start <= o.End && 0 <= o.Quiet && o.Quiet <= heldFor
}

// WithPeers lets our incidents be found by the IDs that peers have for them, and adds those that only a peer has. No metric counts these.
func WithPeers(own []diagnosis.Incident, outlines []Outline, now time.Time) []diagnosis.Incident {
	// Until then the peer may revise it, and we may find it too.
	const shownAfter = 2 * unsureFor
	all, listed := slices.Clone(own), make([]Outline, len(own))
	for n := range own {
		listed[n] = outlineOf(&own[n])
	}
	for _, o := range outlines {
		start, end := signal.TimeOf(o.Start), signal.TimeOf(o.End)
		if n := slices.IndexFunc(listed, func(ours Outline) bool { return ours.covers(o) }); n >= 0 {
			all[n].OtherIDs = append(slices.Clip(all[n].OtherIDs), o.ID)
		} else if now.Sub(start) >= shownAfter {
			listed = append(listed, o)
			all = append(all, diagnosis.Incident{
				ID: o.ID, Cause: o.Cause, Severity: o.Severity, Nodes: o.nodes(), Start: signal.Time{Time: start}, End: signal.Time{Time: end}, Confidence: diagnosis.Likely, FoundBy: o.Teller,
				Summary:   "The exporter of " + o.Teller + " found this in logs that did not reach this exporter in time.",
				Next:      "Open this incident on the exporter of " + o.Teller + ", which has the evidence and the advice.",
				Instances: []diagnosis.Instance{}, Evidence: []diagnosis.Reason{}, Changes: []diagnosis.Change{}, Effects: []diagnosis.Effect{}, Victims: []diagnosis.Victim{},
				Missing: []string{}, Timeline: diagnosis.Timeline{Start: signal.Time{Time: start}, Signs: []int64{}, Requests: []int64{}},
				Inner: diagnosis.Inner{Quiet: o.Quiet, Down: o.Down},
			})
		}
	}
	slices.SortStableFunc(all, diagnosis.WorstFirst)
	return all
}
