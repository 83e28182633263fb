// Package check tells whether the exporter would see each of its logs, what it would miss, and how to mend that.
package check

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tailer"
)

// sampleBytes of each log are read, from its end. That is more than the kubelet keeps of a container.
const sampleBytes = 64 << 20

// Options are those of serve that say what to read.
type Options struct {
	Paths    tailer.Paths
	Stdin    io.Reader
	Location *time.Location
}

// Verdict is how well one log serves.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "OK"
	Limited Verdict = "OK, with limits"
	Blind   Verdict = "BLIND"
	NotRead Verdict = "not read"
)

// Log is what was found out about one log.
type Log struct {
	Title, Flag string
	Verdict     Verdict
	Rows        []Row
}

// Row is one answer. Its text may hold anything that a file's name or a log can.
type Row struct{ Name, Text string }

// Run finds and reads the logs as serve would, and returns a result for each kind of log.
func Run(ctx context.Context, opts Options) ([]Log, error) {
	samples := map[frame.Kind]*sample{}
	for _, kind := range kinds {
		samples[kind.Kind] = newSample()
	}
	open := func(kinds frame.Kind, _ string, written time.Time) frame.Stream {
		first := kinds & -kinds
		for kind := range samples {
			if kinds&kind != 0 {
				samples[kind] = samples[first]
			}
		}
		// Every decoder is asked, to tell when a log was given to the wrong flag.
		return decode.New(samples[first], decode.Options{
			Kinds: frame.Apiserver | frame.Etcd | frame.Audit | frame.Controllers, Presumed: kinds.Controller(), Location: opts.Location, Written: written,
		})
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t, err := tailer.New(tailer.Options{
		Paths: opts.Paths, Stdin: opts.Stdin, FromEnd: true, Open: open, Health: health.New(), Logger: zap.NewNop(),
		Replay:  &tailer.Replay{Within: math.MaxInt64, Bytes: sampleBytes, Open: open},
		OnReady: stop, OnLive: func() {}, OnBacklog: func(bool) {}, OnProgress: func(bool) {},
	})
	if err == nil {
		err = t.Run(ctx)
	}
	if err != nil {
		return nil, err
	}

	var logs []Log
	statuses := t.Status()
	for _, kind := range kinds {
		log := Log{Title: kind.title, Flag: kind.flag, Verdict: OK}
		switch i := slices.IndexFunc(statuses, func(s tailer.Status) bool { return s.Kind == kind.Kind }); {
		case i >= 0:
			log.examine(kind, statuses[i], samples[kind.Kind])
		case kind.Kind != frame.Audit && samples[frame.Apiserver].records[kind.Kind] > 0:
			log.add("found", "%d of its lines, among the apiserver's", samples[frame.Apiserver].records[kind.Kind])
		default:
			log.Verdict = NotRead
			log.add("cannot see", "%s", kind.tells)
			log.add("fix", "%s", kind.turnOn)
		}
		logs = append(logs, log)
	}
	return logs, nil
}

func (l *Log) add(name, format string, args ...any) {
	l.Rows = append(l.Rows, Row{name, fmt.Sprintf(format, args...)})
}

// limit records something that will not be seen, although the log is read.
func (l *Log) limit(unseen, fix string) {
	l.Verdict = Limited
	l.add("cannot see", "%s", unseen)
	l.add("fix", "%s", fix)
}

func (l *Log) examine(k kind, status tailer.Status, s *sample) {
	// For one look, a pipe that ends is as it should be.
	problems := slices.DeleteFunc(slices.Clone(status.Problems), func(p tailer.Problem) bool { return p.What == tailer.InputEnded })
	var fixes []string
	seen := l.examineFiles(status, problems) && l.examineText(k, s, &fixes)
	for _, p := range problems {
		if p.Fix != "" && !slices.Contains(fixes, p.Fix+".") {
			fixes = append(fixes, p.Fix+".")
		}
	}
	if !seen {
		if l.Verdict = Blind; status.Elsewhere {
			l.Verdict = NotRead
		}
		l.add("cannot see", "%s", k.tells)
	} else if len(problems) > 0 {
		l.Verdict = Limited
		l.add("cannot see", "What those files hold.")
	}
	for _, fix := range fixes {
		l.add("fix", "%s", fix)
	}
	if seen {
		l.examineAge(k, status.LastData, s.newest[k.Kind])
		if k.examine != nil {
			k.examine(l, s)
		}
	}
}

func (l *Log) examineFiles(status tailer.Status, problems []tailer.Problem) (readable bool) {
	readable = status.Found && !slices.ContainsFunc(problems, func(p tailer.Problem) bool { return p.HidesLines })
	switch {
	case !status.Found:
		l.add("found", "no")
	case readable:
		l.add("found", "%s", status.Path)
		l.add("readable", "yes, as uid %d and gid %d", os.Geteuid(), os.Getegid())
	default:
		l.add("found", "%s", status.Path)
		l.add("readable", "no")
	}
	const maxShown = 5
	for _, p := range problems[:min(len(problems), maxShown)] {
		l.add("problem", "%s: %s.", p.Path, p.What)
	}
	if len(problems) > maxShown {
		l.add("problem", "And %d more.", len(problems)-maxShown)
	}
	return readable
}

func (l *Log) examineText(k kind, s *sample, fixes *[]string) (understood bool) {
	own := s.records[k.Kind]
	for _, other := range []frame.Kind{frame.ControllerManager, frame.Scheduler} {
		// Most lines of klog could be anybody's, and count for the flag's own program.
		if s.shown&(k.Kind|frame.Etcd) == 0 && s.shown&other != 0 || s.shown&^frame.Etcd == frame.Apiserver && k.Kind == other {
			own = 0
		}
	}
	if own > s.unknown {
		l.add("understood", "yes: %d records, and %d lines that are no known log's", own, s.unknown)
		return true
	}
	var others []string
	for _, other := range kinds {
		if s.records[other.Kind] > own {
			others = append(others, other.title)
			*fixes = append(*fixes, "Give this file to "+other.flag+".")
		}
	}
	switch {
	case len(others) > 0:
		l.add("understood", "no: it is %s", strings.Join(others, " and "))
	case s.unknown+s.foreign == 0:
		l.add("understood", "there is nothing in it")
		*fixes = append(*fixes, "Check that its writer runs, and writes to this place.")
	default:
		l.add("understood", "no: %d records, and %d other lines", own, s.unknown+s.foreign)
		*fixes = append(*fixes, "Point "+k.flag+" at "+k.title+", as its writer wrote it.")
	}
	return false
}

func (l *Log) examineAge(k kind, written, newest time.Time) {
	age := max(time.Since(written), 0)
	l.add("fresh", "written %s ago; its newest record is of %s", age.Round(time.Second), newest.UTC().Format(time.RFC3339))
	if age > k.longestSilence {
		l.limit("Anything new, if the writer has moved on. It is seldom silent for this long.", "Check that it runs, and still writes to this file.")
	}
	// Zones differ by quarters of an hour, and a file is written as its last record is made.
	const quarter = 15 * time.Minute
	if off := newest.Sub(written); off.Abs() > quarter && off.Abs() < 15*time.Hour && (off-off.Round(quarter)).Abs() < 5*time.Second {
		l.limit(fmt.Sprintf("The right times: the records' clock is %s from the file's.", off.Round(quarter)),
			"Set --source.timezone to the zone of the writer's clock, such as Local.")
	}
}
