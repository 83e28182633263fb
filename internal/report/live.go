package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// farBehindBytes is a few seconds of a busy audit log. A reader that keeps up stays well below it.
const farBehindBytes = 8 << 20

// Live is how the exporter's reading stood when it made a report.
type Live struct {
	Now  signal.Time   `json:"now"`
	Logs []FollowedLog `json:"logs"`
	// Starting is set until the exporter has read what was on disk at its start.
	Starting bool `json:"starting"`
	// Incident is the ID that this exporter has for the incident that was asked for.
	Incident string `json:"incident,omitempty"`
	// Peers are all nodes of the cluster, this one among them. Without --cluster.peer there are none.
	Peers []Peer `json:"peers"`
	// Heard is the time of the audit log's latest event, if one is followed. What came after is not known.
	Heard time.Time `json:"-"`
}

// Peer is the exporter of one node.
type Peer struct {
	// Node is empty until it has answered.
	Node    string    `json:"node"`
	Address string    `json:"address"`
	State   PeerState `json:"state"`
	// Problem says why it is in a state that leaves a gap.
	Problem string `json:"problem,omitempty"`
	// LastHeard is when it last answered.
	LastHeard signal.Time `json:"last_heard,omitzero"`
	// Minutes are those of which its logs have told, oldest first.
	Minutes []Minute `json:"minutes"`
}

// MinutesKept is how far back a Peer's minutes reach.
const MinutesKept = 6 * time.Hour

// Minute counts a node's audited requests, and those that were slow or failed.
type Minute struct {
	Start    signal.Time `json:"start"`
	Requests int64       `json:"requests"`
	Hit      int64       `json:"hit"`
}

// IsGap reports whether its logs are missing from the report.
func (p Peer) IsGap() bool { return p.State != PeerSelf && p.State != PeerAnswering }

// PeerState says whether a node's logs count in the report.
type PeerState string

// The states of a peer. All but the first two leave a gap.
const (
	PeerSelf      PeerState = "self"
	PeerAnswering PeerState = "answering"
	PeerSilent    PeerState = "silent"
	// PeerIncompatible answers in a way that this version does not read, and PeerBlind cannot read its own logs.
	PeerIncompatible PeerState = "incompatible"
	PeerBlind        PeerState = "blind"
)

// FollowedLog is a log that the exporter was asked to read.
type FollowedLog struct {
	// Kind is one of tables.LogKinds.
	Kind     string   `json:"kind"`
	State    LogState `json:"state"`
	Patterns []string `json:"patterns"`
	// Path is the file that was written last, at LastWritten.
	Path        string      `json:"path,omitempty"`
	LastWritten signal.Time `json:"last_written,omitzero"`
	LagBytes    int64       `json:"lag_bytes"`
	// Shortened is set if the exporter could not rebuild all of the window after its own start.
	Shortened bool `json:"shortened,omitempty"`
	// Fix says how to make the log readable.
	Fix string `json:"-"`

	// last is the time of its latest record.
	last    time.Time
	silence time.Duration
}

// LogState says whether a followed log can be trusted to show what goes on now.
type LogState string

// The states of a followed log.
const (
	LogFollowed   LogState = "followed"
	LogMissing    LogState = "missing"
	LogUnreadable LogState = "unreadable"
	LogBehind     LogState = "behind"
	// LogSilent has had no record for longer than a healthy program waits, and LogForeign has lines but none of its program's.
	LogSilent  LogState = "silent"
	LogForeign LogState = "foreign"
	// LogElsewhere is that of a program that does not run on this node, which is no fault.
	LogElsewhere LogState = "elsewhere"
)

// longestSilence is for the logs that a healthy cluster writes all the time. The audit log has leases every few
// seconds, though it may come in batches, and etcd compacts every five minutes. An apiserver may log nothing for hours.
var longestSilence = map[string]time.Duration{"audit": 2 * time.Minute, "etcd": 11 * time.Minute, "apiserver": 24 * time.Hour}

// lastRecord returns the time of a kind of log's latest, or the zero time.
func (r *Report) lastRecord(kind string) (last time.Time) {
	for _, s := range r.Summary.Analysis().Sources {
		if tables.LogKinds[s.Kind] == kind && s.Last.After(last) {
			last = s.Last
		}
	}
	return last
}

// Follow makes the report one on followed logs. It is not healthy while one of them may hide trouble.
func (r *Report) Follow(live Live) {
	var blind []Finding
	live.Heard = r.lastRecord("audit")
	if live.Starting {
		blind = append(blind, Finding{
			Kind: "log_behind", topic: "the exporter is still reading what was logged before it started",
			Summary: "The exporter has just started, and has not yet reached the end of its logs.",
		})
	}
	for i := range live.Logs {
		log := &live.Logs[i]
		log.last = r.lastRecord(log.Kind)
		last := cmp.Or(log.last, log.LastWritten.Time)
		// Another log that goes on shows that a quiet apiserver is there.
		excused := log.Kind == "apiserver" && live.Now.Sub(r.Last) < longestSilence["etcd"]
		switch longest := longestSilence[log.Kind]; {
		case log.State != LogFollowed:
		case log.LagBytes >= farBehindBytes:
			log.State = LogBehind
		case longest > 0 && live.Now.Sub(last) > longest && !last.IsZero() && !excused:
			log.State, log.silence = LogSilent, live.Now.Sub(last)
		}
		if f, hides := log.finding(); hides && !live.Starting {
			blind = append(blind, f)
		}
	}
	for _, p := range live.Peers {
		if name := cmp.Or(p.Node, p.Address); p.IsGap() {
			blind = append(blind, Finding{
				Kind: "peer_" + string(p.State), topic: "the logs of " + name + " are missing",
				Summary: fmt.Sprintf("The exporter of %s is %s, so trouble on that node may not show: %s.", name, p.State, p.Problem),
				Next:    "Check that the node is up, that its exporter runs the same release with the same settings, and that this one can reach " + p.Address + ".",
			})
		}
	}
	for i := range blind {
		f := &blind[i]
		f.Severity, f.Evidence, f.blind = catalog.Warning, []signal.Evidence{}, true
	}
	critical := slices.IndexFunc(append(slices.Clip(r.Findings), Finding{}), func(f Finding) bool { return f.Severity != catalog.Critical })
	r.Live, r.Findings = &live, slices.Insert(r.Findings, critical, blind...)
	r.Verdict = finder{Report: r}.verdict()
}

// IsOngoing reports whether an incident had shown a sign of late when a live report was made.
func (r *Report) IsOngoing(i *diagnosis.Incident) bool {
	return r.Live != nil && (i.Down || r.Live.Now.Before(i.OverAt()))
}

// IsOver is not just the opposite: neither a window that ends too soon nor a log that is not being read shows an end.
func (r *Report) IsOver(i *diagnosis.Incident) bool {
	return r.Live != nil && !r.IsOngoing(i) && !r.Live.Starting && (r.Until.IsZero() || i.OverAt().Before(r.Until.Time)) &&
		(r.Live.Heard.Before(i.Start.Time) || r.Live.Heard.After(i.OverAt())) &&
		!slices.ContainsFunc(r.Live.Peers, func(p Peer) bool {
			return p.IsGap() && slices.Contains(i.Nodes, p.Node) && p.LastHeard.Before(i.OverAt())
		}) &&
		!slices.ContainsFunc(r.Live.Logs, func(l FollowedLog) bool {
			return l.State != LogFollowed && l.State != LogElsewhere && !l.last.After(i.OverAt())
		})
}

func (l *FollowedLog) finding() (f Finding, hides bool) {
	name := "the " + l.Kind + " log"
	f = Finding{Kind: "log_" + string(l.State), Next: l.Fix}
	switch l.State {
	case LogMissing:
		f.topic, f.Summary = name+" is missing", fmt.Sprintf("No file matches %s, where %s should be.", strings.Join(l.Patterns, " or "), name)
	case LogUnreadable:
		f.topic, f.Summary = name+" cannot be read", fmt.Sprintf("The exporter cannot read %s, so it does not see what is logged now.", name)
	case LogBehind:
		f.topic, f.Summary = "the exporter is far behind "+name, fmt.Sprintf("%s of %s are still to be read.", wording.Size(l.LagBytes), name)
		f.Next = "If it does not catch up, give the exporter more CPU."
	case LogSilent:
		f.topic, f.Summary = name+" is silent", fmt.Sprintf("The last record of %s is %s old. Its program is down, or writes elsewhere.", name, wording.Seconds(l.silence.Seconds()))
		f.Next = "Check that the program runs, and that it writes to " + l.Path + "."
	case LogForeign:
		f.topic, f.Summary = name+" holds other lines", fmt.Sprintf("%s has lines, but none that belongs in %s.", l.Path, name)
	default:
		return f, false
	}
	if f.Next == "" {
		f.Next = "Read the exporter's own log, or run apiserver-log-exporter check with the same flags."
	}
	return f, true
}
