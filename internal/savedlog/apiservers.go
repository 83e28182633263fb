package savedlog

import (
	"fmt"
	"path/filepath"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Begin returns the handler for the records of one apiserver, whose name is unique among those read.
// The apiservers of one log take turns in any order; those of the next log come after them all.
type Begin func(log *Log, name string) parser.Handler

// router hands each record of a log to the handler of the apiserver that wrote it.
type router struct {
	*Summary
	begin Begin
	names names

	pods    map[string]parser.Handler
	pod     string
	current parser.Handler
	err     error
}

// Record implements parser.Handler.
func (t *router) Record(r *parser.Record) {
	if r.WrongZone && t.WrongZone == nil {
		t.WrongZone = new(r.Position)
	}
	if t.Records++; t.current == nil || r.Pod != "" && r.Pod != t.pod {
		t.turnTo(r.Pod)
	}
	t.current.Record(r)
}

// Unparsed implements parser.Handler. A line that is no record goes with the record before it.
func (t *router) Unparsed(u *parser.Unparsed) {
	if t.count(u); t.current != nil {
		t.current.Unparsed(u)
	}
}

func (t *router) turnTo(pod string) {
	next := t.pods[pod]
	switch {
	case next != nil:
	case t.current == nil:
		// Only a record tells the name, so what was skipped before the first has had to wait.
		next, t.pods = t.begin(t.Log, t.names.take(t.Log, pod)), map[string]parser.Handler{}
		for _, skip := range t.Skips {
			for range skip.Count {
				next.Unparsed(&skip.First)
			}
		}
	case t.pod == "":
		// The records before any name were this pod's.
		next = t.current
	case len(t.pods) == analysis.MaxPods:
		t.err = fmt.Errorf("it mixes over %d apiservers; pick some of them with grep, or export a shorter time", analysis.MaxPods)
		return
	default:
		next = t.begin(t.Log, t.names.take(t.Log, pod))
	}
	if t.pod, t.current = pod, next; pod != "" {
		t.pods[pod] = next
	}
}

// names counts the uses of each short name for an apiserver.
type names map[string]int

func namesOf(logs []Log) names {
	n := names{}
	for i := range logs {
		n[logs[i].shortName()]++
	}
	return n
}

// take returns the shortest name that no other apiserver has.
func (n names) take(log *Log, pod string) string {
	own, node := log.shortName(), nodeOf(pod)
	if n[own] > 1 {
		own = log.Name
	}
	switch {
	case pod == "", node == log.shortName():
		return own
	case n[node] > 0:
		return own + "/" + node
	}
	n[node] = 1
	return node
}

func (l *Log) shortName() string {
	if pod := l.Files[0].origin.pod; pod != "" {
		return nodeOf(pod)
	}
	if l.Name == Stdin {
		return "stdin"
	}
	return filepath.Base(l.Name)
}
