package exporter

import (
	"bytes"
	"context"
	"os"
	"testing"

	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func TestALostLeaseCountsOnceAcrossARestartAndARotation(t *testing.T) {
	log := testlog.ReadFile(t, "incidents/leases-lost/scheduler.log.gz")
	// The loss is told twice, and the exporter is away between the two lines.
	cut := bytes.Index(log, []byte("failed to renew lease"))
	cut += bytes.IndexByte(log[cut:], '\n') + 1
	for name, flag := range map[string]func(path string) Options{
		"its own file":   func(path string) Options { return Options{SchedulerPaths: []string{path}} },
		"a shared file":  func(path string) Options { return Options{Paths: []string{path}} },
		"given for both": func(path string) Options { return Options{Paths: []string{path}, SchedulerPaths: []string{path}} },
	} {
		n := newNode(t, log[:cut])
		run := func() testlog.Scrape {
			opts := flag(n.log)
			opts.StateFile, opts.Logger = n.stateFile, zap.NewNop()
			e, err := New(opts)
			testlog.Must(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				<-e.Ready()
				cancel()
			}()
			testlog.Must(t, e.Run(ctx))
			return testlog.Gather(t, e.collector)
		}
		run()
		testlog.Must(t, os.Rename(n.log, n.log+".20261231-120000"))
		testlog.Must(t, os.WriteFile(n.log, log[cut:], 0o644))
		got := run()
		for _, family := range []string{"controller_leases_lost_total", "controller_starts_total"} {
			if count := got.By(t, family, "program"); count["kube-scheduler"] != 1 || len(count) != 1 {
				t.Errorf("%s: %s is %v, want 1 of the scheduler", name, family, count)
			}
		}
	}
}

// places are those of an apiserver's records.
type places struct {
	analysis.Consumer
	all []analysis.Place
}

func (p *places) Record(f *analysis.Fact) { p.all = append(p.all, f.Place()) }

func TestAFollowedLogCitesNoLine(t *testing.T) {
	e, err := New(Options{Logger: zap.NewNop()})
	testlog.Must(t, err)
	got := &places{Consumer: e.collector.Facts()}
	e.collector.Analysis().Attach(got)
	stream := e.follow(frame.Apiserver, "0.log", testlog.Written)
	_, _ = stream.Write(bytes.Repeat([]byte("E0408 12:00:00.000000       1 a.go:1] a\n"), 2))
	stream.Flush()
	if len(got.all) != 2 || got.all[1].Line != 0 || got.all[1].Offset != 0 || got.all[1].File.Name != "0.log" {
		t.Errorf("places: %+v", got.all)
	}
}
