// Command bench measures the exporter beside mtail, grep and jq, and on its own while it follows a log.
// It needs Linux, and runs from the top of the checkout: use `make bench`.
//
// Speeds are in CPU time and given as ratios within one run, as a busy machine slows all programs alike.
package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

type bench struct {
	exporter, dir string
	missed        []string
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// part is a group of measurements, which can be run alone.
type part struct {
	name string
	run  func() error
}

func run(args []string) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{dir: dir}
	parts := []part{
		// A child's peak RSS starts from this program's, so those parts come first that go by it.
		{"speed", b.speed}, {"report-speed", withEvents(b.largeCluster)}, {"report-scale", withEvents(b.reportScale)},
		{"following", b.following}, {"memory", b.memory},
		{"audit-speed", withEvents(b.auditSpeed)}, {"audit-following", withEvents(b.auditFollowing)}, {"audit-memory", withEvents(b.auditMemory)},
		{"page", withEvents(b.page)}, {"peers", withEvents(b.peers)},
	}
	if len(args) > 1 {
		parts = slices.DeleteFunc(parts, func(p part) bool { return !strings.HasPrefix(p.name, args[1]) })
	}
	if len(args) == 0 || len(parts) == 0 {
		return errors.New("usage: bench EXPORTER [speed|report[-speed|-scale]|following|memory|audit[-speed|-following|-memory]|page|peers]")
	}
	b.exporter = args[0]
	var failed error
	for _, part := range parts {
		fmt.Printf("\n== %s\n", part.name)
		if err := part.run(); err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", part.name, err))
		}
		// The inputs of one part are over a gigabyte.
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
	}
	// A miss is no error: on a busy machine it may be the machine's.
	if len(b.missed) > 0 {
		fmt.Printf("\nMISSED: %s\n", strings.Join(b.missed, "; "))
	} else if failed == nil {
		fmt.Println("\nEvery target is met.")
	}
	return failed
}

func (b *bench) atLeast(what string, got, target float64) {
	b.judge(what, got, "at least", target, got >= target)
}

func (b *bench) atMost(what string, got, target float64) {
	b.judge(what, got, "at most", target, got <= target)
}

func (b *bench) judge(what string, got float64, bound string, target float64, met bool) {
	verdict := "ok"
	if !met {
		verdict, b.missed = "MISSED", append(b.missed, what)
	}
	fmt.Printf("%-58s %8.3g   %s (%s %.3g)\n", what, got, verdict, bound, target)
}

func show(what string, got float64) { fmt.Printf("%-58s %8.3g\n", what, got) }

// total adds up the samples of some metrics in an exposition.
func total(exposition []byte, names ...string) (sum float64) {
	lines := bufio.NewScanner(bytes.NewReader(exposition))
	for lines.Scan() {
		line := lines.Text()
		for _, name := range names {
			if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
				value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
				sum += value
			}
		}
	}
	return sum
}
