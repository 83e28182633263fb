// Package signal keeps what a judge needs of the logs, as plain values in blocks of time. They can be kept, merged, saved and sent. It never judges.
package signal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// Moment is a time, as how long after 1970 it is.
type Moment = time.Duration

// MomentOf takes any time, so that one absurd stamp overflows nothing.
func MomentOf(t time.Time) Moment {
	const latest = 8e9
	return Moment(min(max(t.Unix(), 0), latest))*time.Second + Moment(t.Nanosecond())
}

// TimeOf is the inverse of MomentOf.
func TimeOf(m Moment) time.Time { return time.Unix(0, int64(m)).UTC() }

// Objective is how long Kubernetes means 99% of the requests on single objects to take at most.
const Objective = time.Second

// verySlow is the threshold of the alert APIServerLogEtcdVerySlow.
const verySlow = 2 * time.Second

// Origin is the log that a signal comes from. Node is empty where nothing tells it.
type Origin struct {
	Program   catalog.Program
	Node, Log string `cbor:",omitempty"`
}

// Key is what the signals of one Cell have in common. Shown says who may see each field.
type Key struct {
	Origin
	Kind catalog.Kind
	// Quotes is the failure that a request's status message tells of. Subject is then that failure's.
	Quotes catalog.Kind `cbor:",omitempty"`
	// Actor is the user, or without an audit log the product name in the User-Agent.
	Actor string `cbor:",omitempty"`
	// Subject is what the Kind's Meaning says, and Reason a few fixed words.
	Subject, Reason string `cbor:",omitempty"`
	Verb, Resource  string `cbor:",omitempty"`
	// Service is that of a webhook, the address of a lost member, or the proxy of an Instance. Host is an Instance's node, or else its address.
	Service, Host string `cbor:",omitempty"`
}

// The reasons of a request, of an Instance, and of Alive.
const (
	Refused = "refused"
	// Doubtful is a traced request whose audit event may yet come.
	Doubtful = "doubtful"
	Exempt   = "exempt"
	Traced   = "traced"
	// Alone is a member of etcd that has started, and named no peer.
	Alone = "alone"
	// Requests is an apiserver's log that has a line for each.
	Requests = "requests"
	// Again is a sign of a stop that does not count as one more.
	Again = "again"
)

// BeforeServing is the verb of a failed connection of an apiserver that has not begun to serve.
const BeforeServing = "start"

// SQLStatement is the subject of what is slow in kine.
const SQLStatement = "SQL statement"

// AddressMark begins a Host that is an address.
const AddressMark = "@"

// Cell sums up signals.
type Cell struct {
	// Key is shared with other cells, and nobody changes it. It is most of a cell's size, and of the garbage collector's work.
	*Key
	// VerySlow counts those that took over verySlow.
	Count, VerySlow int64 `cbor:",omitempty"`
	// Late is the part of Seconds that was past the Objective.
	Seconds, Longest, Late Seconds `cbor:",omitempty"`
	// Began is when the earliest began, which for a slow one is well before it was logged. Last is when the latest was logged.
	Began, Last Moment
	// At and Text are of the slowest, or else of the first.
	At   Place
	Text string `cbor:",omitempty"`
}

// Place is where something was logged. Line is 0 where it is not known.
type Place struct {
	Time          Moment
	File, AuditID string `cbor:",omitempty"`
	Line, Offset  int64  `cbor:",omitempty"`
}

// Block is signals that were logged in one second. Several may tell of the same second, and then add up.
type Block struct {
	Start Moment
	Cells []Cell
}

// Gap is a time of which a node's blocks are lost.
type Gap struct {
	Node     string
	From, To Moment
}

// Shown returns the Cell as a policy shows it, with each name clean and bounded. A field that it does not list is dropped.
func (c *Cell) Shown(p *privacy.Policy, names *Names) Cell {
	show := func(sort catalog.Sort, name string) string { return p.Show(sort, Clean(name)) }
	actor, service, host := catalog.UserName, catalog.Object, show(catalog.NodeName, c.Host)
	if c.Program != catalog.Audit {
		actor = catalog.ClientName
	}
	switch c.Kind {
	case catalog.Instance:
		service = catalog.UserName
	case catalog.PeerLost:
		service = catalog.Endpoint
	}
	if address, is := strings.CutPrefix(c.Host, AddressMark); is {
		host = AddressMark + show(catalog.ClientAddress, address)
	}
	subject := cmp.Or(c.Quotes, c.Kind).Meaning().Subject
	if c.Kind == catalog.Change && !strings.Contains(c.Subject, "/") && !strings.Contains(c.Resource, "rbac") {
		// Webhook configurations, APIs and flow control are the site's own, but a binding may be named after a person.
		subject = catalog.SiteName
	}
	shown := Cell{
		Key: names.key(Key{
			Origin: c.Origin, Kind: c.Kind, Quotes: c.Quotes, Actor: show(actor, c.Actor), Subject: show(subject, c.Subject), Reason: Clean(c.Reason),
			Verb: Clean(c.Verb), Resource: Clean(c.Resource), Service: show(service, c.Service), Host: host,
		}),
		Count: c.Count, VerySlow: c.VerySlow, Seconds: c.Seconds, Longest: c.Longest, Late: c.Late, Began: c.Began, Last: c.Last, At: c.At,
	}
	if shown.At.File, shown.At.AuditID = names.name(c.At.File), Clean(c.At.AuditID); p.ShowsAll() {
		shown.Text = c.Text
	}
	return shown
}

// MaxPathBytes bounds the paths of a peer's cells.
const MaxPathBytes = 512

// IsValid reports whether a Recorder could have made a Cell that comes from elsewhere. Shown takes care of its names.
func (c *Cell) IsValid() bool {
	const most, longest = 1e7, 24 * time.Hour
	isKnown := func(k catalog.Kind) bool {
		return k == "" || k.Meaning() != catalog.Meaning{} || slices.Contains(loads, k)
	}
	return c.Key != nil && c.Kind != "" && isKnown(c.Kind) && isKnown(c.Quotes) && slices.Contains(knownPrograms, c.Program) &&
		c.Count > 0 && c.Count < most && c.VerySlow >= 0 && c.VerySlow <= c.Count && min(c.Seconds, c.Longest, c.Late) >= 0 && max(c.Seconds, c.Longest, c.Late) < most &&
		c.Began >= max(c.Last-longest, 0) && c.Began <= c.At.Time && c.At.Time <= c.Last
}

var knownPrograms = slices.Collect(maps.Values(programs))

var loads = []catalog.Kind{catalog.Reads, catalog.Lists, catalog.Watches, catalog.Writes}

// Clean returns a name from the log as it would appear in a label.
func Clean[Text string | []byte](name Text) string {
	for i := range len(name) {
		if name[i]-' ' > '~'-' ' || i == series.MaxLabelBytes {
			return series.Clean(string(name), series.MaxLabelBytes)
		}
	}
	return string(name)
}

// Add takes in another Cell, but for its Key.
func (c *Cell) Add(other *Cell) {
	if c.Count == 0 {
		c.Began, c.Last = other.Began, other.Last
	}
	if c.Count == 0 || other.Longest > c.Longest || other.Longest == c.Longest && other.At.Time < c.At.Time {
		c.Longest, c.At, c.Text = other.Longest, other.At, other.Text
	}
	c.Count, c.VerySlow, c.Seconds, c.Late = c.Count+other.Count, c.VerySlow+other.VerySlow, c.Seconds+other.Seconds, c.Late+other.Late
	c.Began, c.Last = min(c.Began, other.Began), max(c.Last, other.Last)
}

// Merge adds up the cells of each key. Of each kind it keeps the names of the most that weigh most, and counts the others under (other).
func Merge(all []*Cell, most func(catalog.Kind) int) []*Cell {
	var sums []*Cell
	// Most equal keys are shared, and so need no hash of their names.
	byKey, byShared := map[Key]*Cell{}, map[*Key]*Cell{}
	for _, c := range all {
		sum := byShared[c.Key]
		if sum == nil {
			if sum = byKey[*c.Key]; sum == nil {
				sum = &Cell{Key: c.Key}
				sums, byKey[*c.Key] = append(sums, sum), sum
			}
			byShared[c.Key] = sum
		}
		sum.Add(c)
	}
	return trim(sums, most)
}

// trim takes cells whose keys differ, and leaves them in an order that does not depend on theirs.
func trim(all []*Cell, most func(catalog.Kind) int) (kept []*Cell) {
	// A second of the apiserver's time weighs as much as ten requests.
	weight := func(c *Cell) float64 { return float64(c.Count) + 10*float64(c.Seconds) }
	slices.SortStableFunc(all, func(a, b *Cell) int {
		if a.Kind != b.Kind {
			return cmp.Compare(a.Kind, b.Kind)
		}
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.At.Time, b.At.Time), cmp.Compare(a.At.Offset, b.At.Offset))
	})
	others, room, roomForKubelets := map[Key]*Cell{}, 0, 0
	for i, c := range all {
		if i == 0 || c.Kind != all[i-1].Kind {
			// Thousands of kubelets must leave room for the few clients that may be to blame.
			room, roomForKubelets = most(c.Kind), most(c.Kind)/4
		}
		isKubelet := strings.HasPrefix(c.Actor, users.NodePrefix) && c.Actor != users.Node
		if isKubelet {
			roomForKubelets--
		}
		if room > 0 && (!isKubelet || roomForKubelets >= 0) && c.Actor != series.Other && c.Subject != series.Other {
			kept, room = append(kept, c), room-1
			continue
		}
		key := Key{Origin: c.Origin, Kind: c.Kind, Quotes: c.Quotes, Reason: c.Reason}
		switch {
		case c.Kind == catalog.Instance, c.Kind == catalog.Rewrites, c.Kind == catalog.Change:
			// These are of use only by name.
			continue
		case strings.HasPrefix(c.Actor, users.NodePrefix):
			key.Actor = users.Node
		case c.Actor != "":
			key.Actor = series.Other
		case c.Subject != "":
			key.Subject = series.Other
		}
		if others[key] == nil {
			others[key] = &Cell{Key: new(key)}
			kept = append(kept, others[key])
		}
		others[key].Add(c)
	}
	return kept
}
