// Package pipeline joins the stages: files to frame, decoders and analysis, and on to what a command counts with.
package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/export"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/repeats"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/turns"
)

// Consumer is the end of the pipeline: it counts the facts of its Analysis.
type Consumer interface{ Analysis() *analysis.Analysis }

// Saved reads saved logs.
type Saved struct {
	*savedlog.Reader
	Logs []savedlog.Log
	// auditBehind is by how much a log's audit events have been found to be behind.
	auditBehind map[*savedlog.Log]time.Duration

	// Read are the logs that gave records, and Skipped says what was not read, or not read right.
	Read    []*analysis.Log
	Skipped []error
}

// Find returns the logs in some files, directories and globs. Times that name no zone are in location.
func Find(args []string, stdin io.Reader, location *time.Location) (s *Saved, err error) {
	s = &Saved{Reader: &savedlog.Reader{Stdin: stdin, Export: export.Options{Location: location, Shorten: audit.StripBodies}}}
	s.auditBehind = map[*savedlog.Log]time.Duration{}
	s.Skim = func(start savedlog.Start, see func(*savedlog.Record)) frame.Stream {
		return s.decode(&skimmer{see: see}, start)
	}
	s.Logs, err = s.Find(args)
	return s, err
}

func (s *Saved) decode(h decode.Handler, start savedlog.Start) frame.Stream {
	return decode.New(h, decode.Options{Kinds: start.MayHold, Presumed: start.Presumed, Location: cmp.Or(start.Location, s.Export.Location), Written: start.Written, Saved: true})
}

// pass is what the logs share while they are read once.
type pass struct {
	*Saved
	analysis *analysis.Analysis
	memory   repeats.Memory
	readings map[*repeats.Writer]*reading
	clocks   clocks
	turns    turns.Queue
}

// Read gives a consumer the records of all logs, each once and in the order of their times. If the logs' clocks
// turn out to differ, it corrects them and starts again with a new consumer. It fails if no log has a record.
func Read[C Consumer](s *Saved, newConsumer func() C) (C, error) {
	// One is for a zone, and one for what is left.
	const mostCorrections = 2
	for corrections := 0; ; corrections++ {
		consumer := newConsumer()
		p := &pass{Saved: s, analysis: consumer.Analysis(), readings: map[*repeats.Writer]*reading{}}
		if err := p.readAll(); err != nil || corrections == mostCorrections || !p.correctClocks() {
			return consumer, err
		}
	}
}

func (p *pass) readAll() error {
	var logs []*reading
	var reads []func() bool
	for i := range p.Logs {
		logs = append(logs, &reading{pass: p, saved: &p.Logs[i]})
		if reads = append(reads, logs[i].read); p.Logs[i].Holds&frame.Audit != 0 {
			p.clocks.requests = map[string]timing{}
		}
	}
	p.analysis.Saved = true
	p.turns.Run(reads)
	p.analysis.Flush()

	p.Read, p.Skipped = nil, slices.Clone(p.LeftOut)
	for _, r := range logs {
		for _, file := range r.saved.Files {
			p.Skipped = append(p.Skipped, file.Warnings...)
		}
		switch {
		case r.failed():
			return r.err
		case r.err != nil:
			p.Skipped = append(p.Skipped, r.err)
		case r.kept > 0 && r.firstFile == 0:
			p.Read = append(p.Read, r.log)
		}
		// A bundle often has a whole copy, which is not worth a word.
		if r.repeated > 0 && (r.kept > 0 || r.saved.Named) {
			p.Skipped = append(p.Skipped, fmt.Errorf("%s: %d of its records had been read before, and count once", r.saved.DisplayName(), r.repeated))
		}
	}
	if len(p.Read) == 0 {
		return errors.Join(p.Skipped...)
	}
	return nil
}

// Unread returns those of Skipped that are about files that may well hold records.
func (s *Saved) Unread() []error {
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(err error) bool { return !errors.As(err, new(savedlog.UnreadError)) })
}
