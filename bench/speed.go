package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// rounds run every program in turn, so that a busy spell falls on all of them.
	rounds = 3
	// turnSeconds of CPU at least make one measurement. A single short run would catch a moment, where mtail's long one averages.
	turnSeconds = 1
)

// job is one program on one input.
type job struct {
	name string
	in   input
	env  []string
	args []string

	// seconds are of CPU, and elapsed by the clock.
	seconds, elapsed, peaks []float64
	output                  []byte
}

func (j *job) run() (err error) {
	var seconds, runs float64
	start := time.Now()
	for ; seconds < turnSeconds; runs++ {
		cmd := exec.Command(j.args[0], j.args[1:]...)
		cmd.Env = append(os.Environ(), j.env...)
		if j.output, err = cmd.Output(); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		seconds += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		j.peaks = append(j.peaks, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/megabyte)
	}
	j.seconds, j.elapsed = append(j.seconds, seconds/runs), append(j.elapsed, time.Since(start).Seconds()/runs)
	return nil
}

func runInTurn(jobs []*job) error {
	for range rounds {
		for _, j := range jobs {
			if err := j.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

func showSpeeds(jobs []*job) {
	fmt.Printf("The counts agree. MB per CPU second, the median of %d turns:\n", rounds)
	for _, j := range jobs {
		fmt.Printf("  %-56s %8.0f\n", j.name, j.speed())
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (j *job) speed() float64 { return j.in.megabytes / median(j.seconds) }

func (b *bench) ours(command, name string, in input) *job {
	return &job{name: command + ", " + name, in: in, args: []string{b.exporter, command, in.path}}
}

// grep counts traces by their source file: a User-Agent in these logs imitates their text.
func grep(name string, in input) *job {
	return &job{name: "grep -c, " + name, in: in, env: []string{"LC_ALL=C"}, args: []string{"grep", "-acF", "trace.go:", in.path}}
}

// mtail runs on one thread, where it is fastest per CPU second. Its program is anchored, so it has to be told of a prefix.
func (b *bench) mtail(name string, in input, prefix string) (*job, error) {
	program, err := os.ReadFile("bench/apiserver.mtail")
	path := filepath.Join(b.dir, name+".mtail")
	err = errors.Join(err, os.WriteFile(path, []byte(strings.Replace(string(program), "/^(?P<sev>", "/^"+prefix+"(?P<sev>", 1)), 0o644))
	return &job{name: "mtail, " + name, in: in, env: []string{"GOMAXPROCS=1"}, args: []string{
		"mtail", "--one_shot", "--one_shot_format=prometheus", "--logtostderr", "--progs", path, "--logs", in.path,
	}}, err
}

func (b *bench) speed() error {
	stalls, err1 := readLog(stallsLog)
	jsonLog, err2 := readLog("testdata/lab/v1.34.3-json-v2.log.gz")
	verboseLog, err3 := readLog("testdata/lab/v1.34.3-text-v4.log.gz")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	plain, err1 := b.repeat("plain", stalls, inputBytes)
	cri, err2 := b.repeat("cri", asCRI(stalls), inputBytes)
	json, err3 := b.repeat("json", jsonLog, inputBytes)
	verbose, err4 := b.repeat("v4", verboseLog, inputBytes)
	tenfold, err5 := b.repeat("tenfold", stalls, 10*inputBytes)
	mtailPlain, err6 := b.mtail("plain", plain, "")
	mtailCRI, err7 := b.mtail("CRI", cri, `\S+ stderr F `)
	if err := errors.Join(err1, err2, err3, err4, err5, err6, err7); err != nil {
		return err
	}
	var (
		oursPlain, oursCRI  = b.ours("metrics", "plain", plain), b.ours("metrics", "CRI", cri)
		oursJSON, oursV4    = b.ours("metrics", "JSON", json), b.ours("metrics", "-v=4", verbose)
		grepJSON, grepV4    = grep("JSON", json), grep("-v=4", verbose)
		report, oursTenfold = b.ours("report", "plain", plain), b.ours("metrics", "plain, 1 GB", tenfold)
	)
	jobs := []*job{oursPlain, mtailPlain, report, oursCRI, mtailCRI, oursJSON, grepJSON, oursV4, grepV4}
	if err := errors.Join(runInTurn(jobs), oursTenfold.run()); err != nil {
		return err
	}
	if err := errors.Join(
		agreeWithMtail(oursPlain, mtailPlain), agreeWithMtail(oursCRI, mtailCRI), agreeWithGrep(oursJSON, grepJSON), agreeWithGrep(oursV4, grepV4),
	); err != nil {
		return err
	}
	showSpeeds(jobs)
	b.atLeast("plain, times mtail", oursPlain.speed()/mtailPlain.speed(), 20)
	b.atLeast("CRI, times mtail", oursCRI.speed()/mtailCRI.speed(), 20)
	show("JSON, times grep", oursJSON.speed()/grepJSON.speed())
	show("-v=4, times grep", oursV4.speed()/grepV4.speed())
	b.atLeast("JSON, times plain", oursJSON.speed()/oursPlain.speed(), 1.0/3)
	b.atLeast("report, times metrics", report.speed()/oursPlain.speed(), 0.5)
	b.atMost("ten times the input, times the CPU", median(oursTenfold.seconds)/median(oursPlain.seconds), 12)
	b.atMost("ten times the input, peak RSS in MB", median(oursTenfold.peaks), 64)
	return nil
}

func traces(exposition []byte) float64 {
	return total(exposition, "apiserverlog_trace_duration_seconds_count", "apiserverlog_internal_trace_duration_seconds_count")
}

func agreeWithMtail(ours, theirs *job) error {
	for name, got := range map[string]float64{
		"apiserver_trace_duration_seconds_count":    traces(ours.output),
		"apiserver_etcd_txn_duration_seconds_count": total(ours.output, "apiserverlog_etcd_txn_duration_seconds_count"),
		"apiserver_webhook_failures_total":          total(ours.output, "apiserverlog_webhook_failures_total"),
		"apiserver_missing_namespace_total":         total(ours.output, "apiserverlog_missing_namespace_errors_total"),
		"apiserver_log_lines_total":                 total(ours.output, "apiserverlog_messages_total"),
	} {
		if want := total(theirs.output, name); got != want || got == 0 {
			return fmt.Errorf("%s counts %v for %s, and we count %v", theirs.name, want, name, got)
		}
	}
	return nil
}

func agreeWithGrep(ours, theirs *job) error {
	if got, want := fmt.Sprintf("%.0f", traces(ours.output)), strings.TrimSpace(string(theirs.output)); got != want {
		return fmt.Errorf("%s counts %s traces, and we count %s", theirs.name, want, got)
	}
	return nil
}
