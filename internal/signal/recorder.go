package signal

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// These limits bound the memory whatever is read.
const (
	// maxOpen seconds are filled at once. That is longer than a request waits for its other records.
	maxOpen = 8
	// maxFilling keys of one second are more than a cluster of 5,000 nodes has. Further ones count under (other).
	maxFilling = 4096
)

// namesPerSecond is how many of a kind keep their names in a Block.
func namesPerSecond(kind catalog.Kind) int {
	switch kind {
	case catalog.Reads, catalog.Lists, catalog.Watches, catalog.Writes, catalog.Rewrites:
		return 6
	case catalog.Alive:
		return 5 * analysis.MaxApiservers
	}
	return 40
}

// Recorder is an analysis.Consumer that turns facts into blocks.
type Recorder struct {
	// Node, if it is set before the first fact, is the one that every log is on.
	Node string

	policy *privacy.Policy
	out    func(Block)
	names  Names

	// open are the seconds being filled, and spare those whose memory waits for the next.
	open, spare []*filling
	sources     map[*analysis.Source]*source
	latest      *source
	// numbered counts the sources there have been.
	numbered uint64
	// begun are the lists that have not ended, by audit ID.
	begun map[string]*Cell
	// These are scratch space.
	joined, resource, name []byte
}

// source is what the Recorder remembers of one.
type source struct {
	*analysis.Source
	origin Origin
	number uint64
	// file is that of its latest record, and shown its name.
	file  *analysis.File
	shown string

	// died is set once its process has told of its end.
	died bool
	// These are an apiserver's.
	run, stopped    *analysis.Run
	afterWebhook    bool
	ended, canceled time.Time
	// These are a member's of etcd.
	started, hasPeers bool
	// These are an audit log's.
	rhythm rhythm
	leases [2]renewals
}

type filling struct {
	start Moment
	cells []Cell
	// keys are those of the cells, which get them at the end.
	keys  []Key
	index map[string]int
	// touched is cleared by Idle.
	touched bool
}

// Record hands the blocks of all facts that an Analysis has yet to give to out.
func Record(a *analysis.Analysis, policy *privacy.Policy, out func(Block)) *Recorder {
	r := &Recorder{policy: policy, out: out, sources: map[*analysis.Source]*source{}, begun: map[string]*Cell{}}
	a.Attach(r)
	a.Unfinished, a.OnlyTraced = r.begin, r.harm
	return r
}

// Skipped implements analysis.Consumer.
func (*Recorder) Skipped(*analysis.Log, parser.UnparsedReason) {}

var programs = map[frame.Kind]catalog.Program{
	frame.Apiserver: catalog.Apiserver, frame.Audit: catalog.Audit, frame.Etcd: catalog.Etcd,
	frame.ControllerManager: catalog.ControllerManager, frame.Scheduler: catalog.Scheduler,
}

func (r *Recorder) source(of *analysis.Source) *source {
	if r.latest != nil && r.latest.Source == of {
		return r.latest
	}
	if r.latest = r.sources[of]; r.latest == nil {
		if len(r.sources) > 64*analysis.MaxApiservers {
			clear(r.sources)
		}
		log := r.policy.Show(catalog.Path, privacy.Clean(of.Log.Origin.Log))
		if pod := of.FirstPod(); pod != "" {
			log += "/" + r.policy.Show(catalog.NodeName, Clean(pod))
		}
		r.numbered++
		r.latest = &source{Source: of, number: r.numbered, origin: Origin{programs[of.Kind], r.policy.Show(catalog.NodeName, Clean(cmp.Or(r.Node, of.Node()))), log}}
		r.sources[of] = r.latest
	}
	return r.latest
}

// note is one signal. Its slices are the log's, and are copied only if they make a new key.
type note struct {
	kind, quotes                            catalog.Kind
	reason, verb                            string
	actor, subject, resource, service, host []byte
	took                                    time.Duration
	auditID, text                           []byte
}

var other = []byte(series.Other)

func (r *Recorder) add(at analysis.Place, n *note) {
	s, now := r.source(at.Source), MomentOf(at.Time)
	f := r.filling(now.Truncate(time.Second))
	key := append(append(append(append(binary.AppendUvarint(r.joined[:0], s.number), n.kind...), n.quotes...), n.reason...), n.verb...)
	var starts [5]int
	for i, name := range [...]*[]byte{&n.actor, &n.subject, &n.resource, &n.service, &n.host} {
		key = append(key, 0)
		starts[i] = len(key)
		key = append(key, (*name)[:min(len(*name), series.MaxLabelBytes)]...)
	}
	r.joined = key
	i, known := f.index[string(key)]
	if !known {
		if len(f.cells) >= maxFilling && len(n.resource)+len(n.subject)+len(n.host) > 0 && string(n.subject) != series.Other {
			r.add(at, &note{kind: n.kind, took: n.took, actor: other[:min(len(n.actor), 1)*len(other)], subject: other})
			return
		}
		// The names share the key's memory.
		joined := string(key)
		name := func(i int) string { return joined[starts[i] : starts[i+1]-1] }
		i, f.index[joined] = len(f.cells), len(f.cells)
		f.cells = append(f.cells, Cell{Began: now - n.took})
		f.keys = append(f.keys, Key{s.origin, n.kind, n.quotes, name(0), name(1), n.reason, n.verb, name(2), name(3), joined[starts[4]:]})
	}
	c, seconds := &f.cells[i], SecondsOf(n.took)
	// To copy the audit ID of each fast request that is slower than the one before would cost more than it tells.
	if !known || seconds > c.Longest && n.took >= Objective/2 {
		c.At, c.Text = r.place(at, n.auditID), r.policy.Keep(n.text)
	}
	c.Count, c.Seconds, c.Longest, c.Late = c.Count+1, c.Seconds+seconds, max(c.Longest, seconds), c.Late+SecondsOf(max(n.took-Objective, 0))
	if c.Began, c.Last = min(c.Began, now-n.took), max(c.Last, now); n.took > verySlow {
		c.VerySlow++
	}
}

func (r *Recorder) place(at analysis.Place, auditID []byte) Place {
	const maxAuditIDBytes = 64
	s := r.source(at.Source)
	if s.file != at.File {
		s.file, s.shown = at.File, r.policy.Show(catalog.Path, privacy.Clean(at.File.Name))
		if r.Node != "" {
			// Every node has a file of that name.
			s.shown = s.origin.Node + ":" + s.shown
		}
	}
	return Place{MomentOf(at.Time), s.shown, string(auditID[:min(len(auditID), maxAuditIDBytes)]), at.Line, at.Offset}
}

func (r *Recorder) filling(start Moment) *filling {
	for _, f := range slices.Backward(r.open) {
		if f.start == start {
			f.touched = true
			return f
		}
	}
	if len(r.open) == maxOpen {
		r.seal(r.open[0])
		r.open = slices.Delete(r.open, 0, 1)
	} else if len(r.spare) == 0 {
		r.spare = append(r.spare, &filling{index: map[string]int{}})
	}
	f := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	f.start, f.touched, r.open = start, true, append(r.open, f)
	return f
}

// seal hands on the part of a second that is worth keeping.
func (r *Recorder) seal(f *filling) {
	all, troubled := make([]*Cell, 0, len(f.cells)), map[string]Seconds{}
	for i := range f.cells {
		f.cells[i].Key = &f.keys[i]
		// Most objects are written once in a while, and most users need no list of their pods.
		switch c := &f.cells[i]; {
		case c.Kind == catalog.Instance, c.Kind == catalog.Rewrites && c.Count == 1:
		case c.Kind == catalog.Rewrites, c.Kind == catalog.Watches, c.Kind == catalog.Writes && c.Count > 5, slices.Contains(catalog.Requests, c.Kind):
			troubled[c.Actor] += c.Seconds + Seconds(c.Count)
			fallthrough
		default:
			all = append(all, c)
		}
	}
	for i := range f.cells {
		if c := &f.cells[i]; c.Kind == catalog.Instance && troubled[c.Actor] >= 2 {
			all = append(all, c)
		}
	}
	all = trim(all, namesPerSecond)
	b := Block{f.start, make([]Cell, len(all))}
	for i, c := range all {
		b.Cells[i] = c.Shown(r.policy, &r.names)
	}
	clear(f.index)
	clear(f.cells)
	clear(f.keys)
	f.cells, f.keys, r.spare = f.cells[:0], f.keys[:0], append(r.spare, f)
	r.out(b)
}

// Idle is for followed logs. It hands on every second but the newest, and that one too if nothing has come since the call before.
func (r *Recorder) Idle() {
	if len(r.open) == 0 {
		return
	}
	newest := slices.MaxFunc(r.open, func(a, b *filling) int { return cmp.Compare(a.start, b.start) })
	r.open = slices.DeleteFunc(r.open, func(f *filling) bool {
		done := f != newest || !f.touched
		if f.touched = false; done {
			r.seal(f)
		}
		return done
	})
}

// Flush says that the logs have ended.
func (r *Recorder) Flush() {
	r.Idle()
	r.Idle()
}
