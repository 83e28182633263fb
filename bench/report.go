package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	reportPeakTarget = 128
	failingAPIs      = 5000
)

// reportScale gives report logs that would make it keep too much, or compare everything with everything, each in two sizes.
func (b *bench) reportScale(events []event) error {
	const years = 20 * 365 * 24 * time.Hour
	start, random := time.Now().Add(-time.Hour), rand.New(rand.NewPCG(1, 2))
	at := func(n int) time.Time { return start.Add(time.Duration(n) * time.Second / busyRate) }
	var err error
	for _, log := range []struct {
		name  string
		piece func(n int) []byte
	}{
		{"2,000 nodes", func(n int) []byte { return inLargeCluster(events, n, at(n)) }},
		{"scattered stamps", func(n int) []byte { return nth(events, n, start.Add(-time.Duration(random.Int64N(int64(years))))) }},
		{"5,000 failing APIs", func(n int) []byte {
			return slices.Concat(nth(events, n, at(10*n)), failingAPI(n%failingAPIs, at(10*n)))
		}},
	} {
		err = errors.Join(err, b.reportInTwoSizes(log.name, log.piece))
	}
	return err
}

func failingAPI(n int, at time.Time) []byte {
	return fmt.Appendf(nil, `E%s       1 remote_available_controller.go:462] "Unhandled Error" err="v1.api-%d.example.com failed with: `+
		`failing or missing response from https://192.0.2.1:443/apis/api-%[2]d.example.com/v1: bad status from https://192.0.2.1:443: 503" logger="UnhandledError"`+"\n",
		at.UTC().Format("0102 15:04:05.000000"), n)
}

func (b *bench) reportInTwoSizes(name string, piece func(n int) []byte) error {
	small, err1 := b.save("small", inputBytes/2, piece)
	large, err2 := b.save("large", 2*inputBytes, piece)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	once, fourfold := b.ours("report", name, small), b.ours("report", name, large)
	if err := errors.Join(once.run(), fourfold.run()); err != nil {
		return err
	}
	if bytes.Contains(fourfold.output, []byte("Healthy")) {
		return fmt.Errorf("%s: the report misses the slow requests", name)
	}
	show(name+", MB per CPU second", fourfold.speed())
	b.atMost(name+", MB of peak RSS", slices.Max(slices.Concat(once.peaks, fourfold.peaks)), reportPeakTarget)
	b.atMost(name+", times the CPU for four times the log", once.speed()/fourfold.speed()*4, 5)
	return nil
}

// largeCluster compares report with metrics, and two cores with one.
func (b *bench) largeCluster(events []event) error {
	start := time.Now().Add(-time.Hour)
	log, err := b.save("large-cluster", 2*inputBytes, func(n int) []byte {
		return inLargeCluster(events, n, start.Add(time.Duration(n)*time.Second/busyRate))
	})
	if err != nil {
		return err
	}
	on := func(command, cores string) *job {
		j := b.ours(command, "GOMAXPROCS="+cores, log)
		j.env = []string{"GOMAXPROCS=" + cores}
		return j
	}
	metrics1, metrics2, report1, report2 := on("metrics", "1"), on("metrics", "2"), on("report", "1"), on("report", "2")
	if err := runInTurn([]*job{metrics1, metrics2, report1, report2}); err != nil {
		return err
	}
	b.atLeast("2,000 nodes, report, times metrics", report2.speed()/metrics2.speed(), 0.6)
	b.atLeast("metrics on two cores, times on one", median(metrics1.elapsed)/median(metrics2.elapsed), 1.6)
	b.atLeast("report on two cores, times on one", median(report1.elapsed)/median(report2.elapsed), 1.6)
	return nil
}
