// Package pipeline joins the stages: files to frame, decoders and analysis, and on to what a command counts with.
package pipeline

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/decode"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame/export"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
)

// Consumer is the end of the pipeline: it counts the facts of its Analysis, and can take in another of its type.
type Consumer[Self any] interface {
	Analysis() *analysis.Analysis
	Merge(Self)
}

// Saved reads saved logs.
type Saved struct {
	*savedlog.Reader
	Logs []savedlog.Log
	// InOrder fills one consumer at a time.
	InOrder bool

	// Read are the logs that gave records, and Skipped says what was not read, or not read right.
	Read    []*analysis.Log
	Skipped []error
}

// Find returns the logs in some files, directories and globs. Times that name no zone are in location.
func Find(args []string, stdin io.Reader, location *time.Location) (s *Saved, err error) {
	s = &Saved{Reader: &savedlog.Reader{Stdin: stdin, Export: export.Options{Location: location, Shorten: audit.StripBodies}}}
	s.Skim = func(start savedlog.Start, see func(*savedlog.Record)) frame.Stream {
		return s.decode(&skimmer{see: see}, start)
	}
	s.Logs, err = s.Find(args)
	return s, err
}

func (s *Saved) decode(h decode.Handler, start savedlog.Start) frame.Stream {
	return decode.New(h, decode.Options{Kinds: start.MayHold, Presumed: start.Presumed, Location: cmp.Or(start.Location, s.Export.Location), Written: start.Written, Saved: true})
}

// Read gives each group of logs a consumer of its own, fills several at once, and merges them in the order
// of the logs: so the result is the same on any number of cores. It fails if a log that the user
// named, or every log, has no record.
func Read[C Consumer[C]](s *Saved, newConsumer func() C) (all C, err error) {
	ahead := runtime.GOMAXPROCS(0)
	if s.InOrder {
		ahead = 1
	}
	s.Read, s.Skipped = nil, slices.Clone(s.LeftOut)
	groups := groups(s.Logs)
	var filling []chan C
	for i, group := range groups {
		// Only so many finished consumers wait for an earlier one.
		for next := len(filling); next < min(i+ahead, len(groups)); next++ {
			done := make(chan C, 1)
			filling = append(filling, done)
			go func() {
				consumer := newConsumer()
				s.readTogether(groups[next], consumer.Analysis())
				done <- consumer
			}()
		}
		consumer, before := <-filling[i], len(s.Read)
		switch err := s.account(group); {
		case err != nil:
			return all, err
		case len(s.Read) == before:
		case before == 0:
			all = consumer
		default:
			all.Merge(consumer)
		}
	}
	if len(s.Read) == 0 {
		return all, errors.Join(s.Skipped...)
	}
	noteRepeats(groups)
	return all, nil
}

// account notes what became of each log, and returns the error that ends the reading.
func (s *Saved) account(group []*reading) error {
	for _, r := range group {
		for _, file := range r.saved.Files {
			s.Skipped = append(s.Skipped, file.Warnings...)
		}
		switch {
		case r.failed():
			return r.err
		case r.err != nil:
			s.Skipped = append(s.Skipped, r.err)
		default:
			s.Read = append(s.Read, r.log)
		}
	}
	return nil
}

// Unread returns those of Skipped that are about files that may well hold records.
func (s *Saved) Unread() []error {
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(err error) bool { return !errors.As(err, new(savedlog.UnreadError)) })
}
