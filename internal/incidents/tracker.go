package incidents

import (
	"cmp"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

const (
	// settlesAfter is far longer than evidence comes after its harm. An older incident that turns up
	// is no news, and changes none that is known: it is made by reading a part of the logs again.
	settlesAfter = 10 * time.Minute
	// unsureFor is how long an open incident whose cause may yet change is not counted. A counter cannot take it back.
	unsureFor = time.Minute
	// revisedAfter so much evidence since a restart, the judge needs none from before it.
	revisedAfter = 3 * time.Minute
	// drift is how far two judgements of one incident may miss each other.
	drift = 2 * time.Second
	// heldFor is how long an incident stays open when the logs have stopped in it, and batch how far the audit log may lag.
	heldFor, batch = time.Hour, 35 * time.Second
)

// Tracker knows an incident again in each new judgement of followed logs, whatever has been revised in it,
// and so counts it once and keeps its ID. One goroutine at a time uses it, while any number scrape its Metrics.
type Tracker struct {
	*Metrics
	known []*tracked
	// others are the latest judgement's notes, and its incidents that are only for information.
	others []diagnosis.Incident
	// settled is the time before which every incident has been seen.
	settled time.Time
}

// tracked is one incident. Its JSON form is part of the state file.
type tracked struct {
	diagnosis.Incident
	// restored is set until it grows after a restart. Till then the judgement before counts, as it had the signals of every peer.
	restored bool
	// savedEnd is its end in the state file. Judgements since then may lack signals from before it, as peers keep only minutes and logs are rotated.
	savedEnd time.Time
	// Counted and Lasted are what the counters have of it. Withdrawn is set if a later judgement did not have it.
	Counted   bool          `json:"counted,omitempty"`
	Lasted    time.Duration `json:"lasted,omitempty"`
	Withdrawn bool          `json:"withdrawn,omitempty"`

	// found is set if the latest judgement has it, and grew is when, by our clock, its latest harm was read.
	found, wasActive bool
	grew             time.Time
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker(naming users.Naming) *Tracker { return &Tracker{Metrics: NewMetrics(naming)} }

// Skip says that incidents which ended before a time are not to count.
func (t *Tracker) Skip(before time.Time) { t.settled = before }

// Settle says that all logs have been judged up to a time.
func (t *Tracker) Settle(upTo time.Time) {
	t.settled = upTo.Add(-settlesAfter)
	t.forgetOld(upTo)
}

// Update takes a judgement, whose newest record was read at a time by our clock.
func (t *Tracker) Update(judged []diagnosis.Incident, read time.Time) {
	t.others = slices.DeleteFunc(slices.Clone(judged), func(i diagnosis.Incident) bool { return i.Harmful() })
	for _, k := range t.known {
		k.found, k.Withdrawn = false, k.Withdrawn || k.found && !k.restored && k.End.After(t.settled)
	}
	judged = Harmful(judged)
	// The best matches go first, so that of two incidents at one time neither is taken for the other revised.
	for _, matches := range []func(*tracked, *diagnosis.Incident) bool{isSame, isSeenInPart, hasNewCulprit, hasNewCause} {
		judged = slices.DeleteFunc(judged, func(i diagnosis.Incident) bool {
			k := t.unite(func(k *tracked) bool { return matches(k, &i) })
			if k != nil && isSeenInPart(k, &i) {
				i = k.goingOnAs(i)
			}
			if k != nil && (!i.End.Before(t.settled) && (!k.restored || i.End.After(k.End.Add(5*time.Second))) || k.Summary == "") {
				k.revise(i, read)
			} else if k != nil {
				k.found, k.Withdrawn, k.Down = true, false, i.Down
			}
			return k != nil
		})
	}
	for _, i := range judged {
		// One that is no news is kept for the page, and never counted.
		k := &tracked{Incident: i, found: true, grew: read}
		if i.End.Before(t.settled) {
			k.Counted, k.Lasted = true, i.End.Sub(i.Start.Time)
		}
		t.known = append(t.known, k)
	}
	// What was counted and then withdrawn is kept, as it may come back.
	t.known = slices.DeleteFunc(t.known, func(k *tracked) bool { return !k.found && !k.Counted })
}

// EndBacklog dates the harm of the first judgement back from the backlog's newest record, which was written at a time by our clock.
func (t *Tracker) EndBacklog(newest, written time.Time) {
	for _, k := range t.known {
		k.grew = written.Add(k.End.Sub(newest))
	}
}

// goingOnAs returns the incident with its own cause and words, and the course of a part of it.
func (k *tracked) goingOnAs(part diagnosis.Incident) diagnosis.Incident {
	i := withHarmOf(k.Incident, part)
	if !k.found {
		i.Quiet, i.Down = part.Quiet, part.Down
	}
	if part.End.After(i.End.Time) {
		i.End = part.End
	}
	return i
}

// withHarmOf takes the worse of two accounts of one incident, as each may lack some signals.
func withHarmOf(i, other diagnosis.Incident) diagnosis.Incident {
	if other.RequestsHit > i.RequestsHit {
		i.RequestsHit, i.Hit, i.Victims = other.RequestsHit, other.Hit, other.Victims
	}
	i.Severity = slices.MinFunc([]catalog.Severity{i.Severity, other.Severity}, diagnosis.Worse)
	return i
}

func (k *tracked) revise(i diagnosis.Incident, read time.Time) {
	if i.End.After(k.End.Time) || k.grew.IsZero() {
		k.grew = read
	}
	// It has been found already if the judgement has split it in two.
	if k.found && i.End.Before(k.End.Time) {
		return
	}
	// A much later start only means that the logs no longer reach back so far.
	if i.ID = cmp.Or(k.ID, i.ID); k.found || i.Start.Sub(k.Start.Time) > batch {
		i.Start = k.Start
	}
	if !k.savedEnd.IsZero() && i.Cause == k.Cause && i.RequestsHit < k.RequestsHit {
		i = withHarmOf(i, k.Incident)
	}
	k.Incident, k.found, k.Withdrawn, k.restored = i, true, false, false
}

// Clocks are the times by which an incident is open.
type Clocks struct {
	// Now is ours, and Logs what the logs' own would show. Heard is the audit log's latest event, if one is followed.
	Now, Logs, Heard time.Time
	// Joined is when, by ours, peers that started with us have sent their backlog, which may yet show a cause.
	Joined time.Time
}

// isOpen holds an incident whose end would not have shown, as its program is still down or the audit log has not reached it.
func (k *tracked) isOpen(c Clocks) bool {
	unheard := k.wasActive && c.Heard.After(k.End.Add(-batch)) && c.Heard.Before(k.OverAt())
	// Our own clock closes an incident in a log whose stamps lie in the future.
	return k.found && (!c.Logs.After(k.OverAt()) && c.Now.Sub(k.grew) <= k.Quiet || (k.Down || unheard) && c.Now.Sub(k.End.Time).Abs() <= heldFor)
}

// Show brings the metrics up to some time, and reports whether a counter has moved.
func (t *Tracker) Show(c Clocks) (counted bool) {
	t.Lock()
	defer t.Unlock()
	t.resetOpen()
	for _, k := range t.known {
		open, lasted := k.isOpen(c), k.End.Sub(k.Start.Time)
		stood := hasStood(k.Cause, max(c.Logs.Sub(k.Start.Time), lasted))
		if open && stood && !k.Brief() {
			t.activate(&k.Incident)
			k.wasActive = true
		}
		sure := k.Confidence == diagnosis.Certain && !k.Cause.About().Vague
		if !k.Counted && (!open || sure && stood || c.Logs.Sub(k.Start.Time) >= unsureFor && !c.Now.Before(c.Joined)) {
			t.total.With(string(k.Cause)).Add(1)
			k.Counted, counted = true, true
		}
		if k.Counted && lasted > k.Lasted {
			t.seconds.With(string(k.Cause)).AddDuration(lasted - k.Lasted)
			k.Lasted, counted = lasted, true
		}
	}
	return counted
}
