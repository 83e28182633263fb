package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// IDTime is the layout of the time that an ID begins with.
const IDTime = "20060102T150405Z"

// Incident is a stretch of time in which clients were harmed, or the cluster was heading for harm, with one cause. Its times are in UTC.
type Incident struct {
	// ID is its start and its cause, when it was first told.
	ID    string        `json:"id"`
	Cause catalog.Cause `json:"cause"`
	// Culprit is a user, webhook, APIService, endpoint, flag or file, if the logs show one.
	Culprit string `json:"culprit,omitempty"`
	// Nodes are where the cause is, and Instances what is behind a culprit.
	Nodes     []string    `json:"nodes"`
	Instances []Instance  `json:"instances"`
	Start     signal.Time `json:"start"`
	End       signal.Time `json:"end"`
	// Unfinished is set if saved logs end while it lasts.
	Unfinished  bool             `json:"unfinished,omitempty"`
	Recurrences int              `json:"recurrences"`
	Severity    catalog.Severity `json:"severity"`
	Confidence  Confidence       `json:"confidence"`
	Summary     string           `json:"summary"`
	Next        string           `json:"next"`
	// Command does what Next says, in a shell. It may have several lines.
	Command  string   `json:"command,omitempty"`
	Evidence []Reason `json:"evidence"`
	Changes  []Change `json:"changes"`
	Effects  []Effect `json:"effects"`
	// Victims are those that were hit most. Hit sums up all in a sentence, and RequestsHit counts their requests.
	Victims     []Victim `json:"victims"`
	Hit         string   `json:"hit"`
	RequestsHit int64    `json:"requests_hit"`
	// Missing are the logs or flags that would settle what is not certain.
	Missing  []string `json:"missing"`
	Timeline Timeline `json:"timeline"`
	// FoundBy is set if only that node's exporter has the culprit, the evidence and the victims.
	FoundBy string `json:"found_by,omitempty"`

	Inner `json:"-"`
}

// Inner is what no report shows of an Incident. Its JSON form is part of the state file.
type Inner struct {
	// ByUser is set if the culprit is a client, and IsUser if its name may be a person's.
	ByUser bool `json:"by_user,omitempty"`
	IsUser bool `json:"is_user,omitempty"`
	// Quiet is how long after its latest sign the next may come.
	Quiet time.Duration `json:"quiet"`
	// Down is set while a program that has ended has not been seen to work again.
	Down bool `json:"down,omitempty"`
	// Kinds are those of its signs, and Weight their harm.
	Kinds  []catalog.Kind `json:"kinds,omitempty"`
	Weight float64        `json:"weight"`
	// Finding is set for what is none of the causes, and only worth a word.
	Finding string `json:"-"`
	// OtherIDs are those that peers have for it.
	OtherIDs []string `json:"-"`
}

// Confidence is certain only where a log states the cause, or rules out its look-alikes.
type Confidence string

// The degrees of Confidence.
const (
	Certain Confidence = "certain"
	Likely  Confidence = "likely"
)

// Reason is a sentence of evidence, and where to find it.
type Reason struct {
	Text string `json:"text"`
	signal.Evidence
}

// Effect is something that followed, such as a lost lease.
type Effect struct {
	Kind  catalog.Kind `json:"kind"`
	Count int64        `json:"count"`
	Reason
}

// Change is a write, or a start, shortly before an incident that bears on its cause. It is a suspect, and no proof.
type Change struct {
	User     string `json:"user"`
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
	Object   string `json:"object"`
	Reason
}

// Instance is a pod or an address behind a user. Proxy is who impersonated it.
type Instance struct {
	Pod     string `json:"pod,omitempty"`
	Node    string `json:"node,omitempty"`
	Address string `json:"address,omitempty"`
	Proxy   string `json:"proxy,omitempty"`
}

// Victim is a user, or without an audit log a client, whose requests were slow or refused.
type Victim struct {
	Name           string         `json:"name"`
	Slow           int64          `json:"slow"`
	Refused        int64          `json:"refused"`
	SlowestSeconds signal.Seconds `json:"slowest_seconds"`
}

// AreApart reports whether two faults are known to be on different nodes.
func AreApart(nodes, others []string) bool {
	return len(nodes) > 0 && len(others) > 0 && !slices.ContainsFunc(nodes, func(node string) bool { return slices.Contains(others, node) })
}

// Title names the cause and the culprit.
func (i *Incident) Title() string {
	switch title := i.Cause.About().Title; {
	case i.Culprit == "":
		return title
	case i.ByUser:
		return title + " by " + i.Culprit
	default:
		return title + ": " + i.Culprit
	}
}

// In returns a copy whose times are in a zone.
func (i Incident) In(zone *time.Location) Incident {
	i.Start.Time, i.End.Time, i.Timeline.Start.Time = i.Start.In(zone), i.End.In(zone), i.Timeline.Start.In(zone)
	return i.Reworded(func(r *Reason) { r.Time.Time = r.Time.In(zone) })
}

// Reworded returns a copy in which each sentence with a place has been changed.
func (i Incident) Reworded(change func(*Reason)) Incident {
	i.Evidence, i.Changes, i.Effects = slices.Clone(i.Evidence), slices.Clone(i.Changes), slices.Clone(i.Effects)
	for n := range i.Evidence {
		change(&i.Evidence[n])
	}
	for n := range i.Changes {
		change(&i.Changes[n].Reason)
	}
	for n := range i.Effects {
		change(&i.Effects[n].Reason)
	}
	return i
}

// Harmful is false of what is only for information, which no metric counts.
func (i *Incident) Harmful() bool { return i.Severity != catalog.Info }

// Brief reports whether the harm has lasted too short a time to wake anyone for.
func (i *Incident) Brief() bool {
	return i.End.Sub(i.Start.Time) < brief && !i.Down && i.Cause != catalog.ApiserverCrash
}

// OverAt is when an incident that has shown no further sign counts as over.
func (i *Incident) OverAt() time.Time { return i.End.Add(i.Quiet) }

// Worse orders severities, the worst first.
func Worse(a, b catalog.Severity) int {
	order := []catalog.Severity{catalog.Critical, catalog.Warning, catalog.Info}
	return slices.Index(order, a) - slices.Index(order, b)
}

// WorstFirst orders incidents. Of two as severe, one whose cause is known comes first.
func WorstFirst(a, b Incident) int {
	rank := func(i *Incident) float64 {
		if i.Cause.About().Vague {
			return -1 / (1 + i.Weight)
		}
		return i.Weight
	}
	return cmp.Or(Worse(a.Severity, b.Severity), cmp.Compare(rank(&b), rank(&a)), a.Start.Compare(b.Start.Time), cmp.Compare(a.ID, b.ID))
}
