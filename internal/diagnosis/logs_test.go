package diagnosis_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// This file makes long, large and noisy logs out of the signals of captures.

type logs []signal.Cell

// capture is a real control plane's signals, and what was done to it.
type capture struct {
	logs
	Incidents []struct {
		Cause      catalog.Cause
		Culprit    string
		Start, End float64
	}
}

var captures sync.Map

func read(t testing.TB, name string) *capture {
	load, _ := captures.LoadOrStore(name, sync.OnceValue(func() *capture {
		c := new(capture)
		testlog.Must(t, json.Unmarshal(testlog.ReadFile(t, "incidents/"+name+"/truth.json"), c))
		// Signals of several captures are to be those of one cluster.
		c.logs = signalsIn(t, "incidents", name).each(func(s *signal.Cell) { s.Log = filepath.Base(s.Log) })
		return c
	}))
	return load.(func() *capture)()
}

func signalsIn(t testing.TB, folder, name string) (all logs) {
	saved, err := pipeline.Find([]string{testlog.Root(t, "testdata", folder, name)}, nil, time.UTC)
	testlog.Must(t, err)
	var recorder *signal.Recorder
	_, err = pipeline.Read(saved, func() *analysis.Analysis {
		a := new(analysis.Analysis)
		recorder = signal.Record(a, nil, func(b signal.Block) { all = append(all, b.Cells...) })
		return a
	})
	testlog.Must(t, err)
	recorder.Flush()
	return all
}

func eachCapture(t *testing.T, test func(*testing.T, *capture, *rand.Rand)) {
	paths, _ := filepath.Glob(testlog.Root(t, "testdata", "incidents", "*", "truth.json"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, read(t, name), rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 1)))
		})
	}
}

func moment(unix float64) signal.Moment { return time.Duration(unix) * time.Second }

func (l logs) each(change func(*signal.Cell)) logs {
	l = slices.Clone(l)
	for i := range l {
		l[i].Key = new(*l[i].Key)
		change(&l[i])
	}
	return l
}

func (l logs) where(keep func(*signal.Cell) bool) logs {
	return slices.DeleteFunc(slices.Clone(l), func(s signal.Cell) bool { return !keep(&s) })
}

func (l logs) shifted(by time.Duration) logs {
	return l.each(func(s *signal.Cell) { s.Began, s.Last, s.At.Time = s.Began+by, s.Last+by, s.At.Time+by })
}

func (l logs) between(from, to signal.Moment) logs {
	return l.where(func(s *signal.Cell) bool { return s.Last >= from && s.Last < to })
}

func (l logs) span() (from, to signal.Moment) {
	byTime := func(a, b signal.Cell) int { return cmp.Compare(a.Last, b.Last) }
	return slices.MinFunc(l, byTime).Last.Truncate(time.Second), slices.MaxFunc(l, byTime).Last.Truncate(time.Second) + time.Second
}

// repeated fills a time with the logs, leaving a pause after each copy.
func (l logs) repeated(from, to signal.Moment, pause time.Duration) (all logs) {
	first, last := l.span()
	for at := from; at < to; at += last - first + pause {
		all = append(all, l.shifted(at-first).between(from, to)...)
	}
	return all
}

// calm is some seconds of the capture's ordinary requests.
func (c *capture) calm() logs {
	_, until := c.span()
	if len(c.Incidents) > 0 {
		until = moment(c.Incidents[0].Start)
	}
	return c.between(until-9*time.Second, until-3*time.Second).where(func(s *signal.Cell) bool {
		return slices.Contains([]catalog.Kind{catalog.Alive, catalog.Reads, catalog.Lists, catalog.Writes}, s.Kind) && s.Program == catalog.Audit
	})
}

// lasting is the capture with the steady part of its fault drawn out.
func (c *capture) lasting(length time.Duration) logs {
	start, end := moment(c.Incidents[0].Start)+3*time.Second, moment(c.Incidents[0].End)
	compaction := logs{{Key: c.where(func(s *signal.Cell) bool { return s.Program == catalog.Etcd && s.Kind == catalog.Alive })[0].Key, Count: 1}}
	compaction = compaction.each(func(s *signal.Cell) { s.Reason = signal.Alone })
	return slices.Concat(c.between(0, start), c.between(start, end).repeated(start, start+length, 0), compaction.repeated(start, start+length, 5*time.Minute))
}

// noise is that of an ordinary large cluster: requests that are slow, at some rate a second and for up to some seconds.
func noise(random *rand.Rand, like logs, from, to signal.Moment, rate, longest float64) (all logs) {
	origin := like.where(func(s *signal.Cell) bool { return s.Program == catalog.Audit })[0].Origin
	for at := from; at < to; at += time.Duration(random.ExpFloat64() / rate * 1e9) {
		took := signal.Seconds(0.5 + random.Float64()*(longest-0.5))
		all = append(all, signal.Cell{
			Key:   &signal.Key{Origin: origin, Kind: catalog.InStorage, Actor: fmt.Sprint("system:node:n", random.IntN(2000)), Verb: "patch", Resource: "nodes/status"},
			Count: 1, Seconds: took, Longest: took, Late: max(took-1, 0), Began: at - took.Duration(), Last: at, At: signal.Place{Time: at},
		})
	}
	return all
}

// judged returns the incidents that are more than a note.
func (l logs) judged(prepare ...func(*diagnosis.Judge)) []diagnosis.Incident {
	return slices.DeleteFunc(l.all(prepare...), func(i diagnosis.Incident) bool { return !i.Harmful() })
}

func (l logs) all(prepare ...func(*diagnosis.Judge)) []diagnosis.Incident {
	j := diagnosis.NewJudge(nil)
	for _, p := range prepare {
		p(j)
	}
	l = slices.Clone(l)
	slices.SortStableFunc(l, func(a, b signal.Cell) int { return cmp.Compare(a.Last, b.Last) })
	for len(l) > 0 {
		start, n := l[0].Last.Truncate(time.Second), 0
		for n < len(l) && l[n].Last < start+time.Second {
			n++
		}
		j.Take(signal.Block{Start: start, Cells: l[:n]})
		l = l[n:]
	}
	return j.Incidents(true)
}

// names are the causes and culprits, in the order of their names.
func names(found []diagnosis.Incident) (all []string) {
	for _, i := range found {
		all = append(all, string(i.Cause)+" "+i.Culprit)
	}
	slices.Sort(all)
	return all
}
