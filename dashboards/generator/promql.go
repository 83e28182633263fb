package main

import (
	"fmt"
	"strings"
)

// The queries use no recording rule and do not depend on `up`, so they work on a backfilled log.

const (
	selected     = `job=~"$job", instance=~"$instance"`
	notStreams   = `verb!~"CONNECT|WATCH"` // A stream lasts as long as its client likes.
	notCancelled = `reason!="canceled"`    // The client left: not the webhook's fault.

	// With the job variable at "All", `up` needs the job's name to leave out other targets.
	exportersDown = `up{job="apiserver-log-exporter", ` + selected + `} == 0`
)

// series selects one of the exporter's metrics on the chosen instances.
func series(name string, matchers ...string) string {
	return "apiserverlog_" + name + "{" + strings.Join(append([]string{selected}, matchers...), ", ") + "}"
}

func sumBy(labels, expr string) string {
	if labels == "" {
		return "sum(" + expr + ")"
	}
	return "sum by (" + labels + ") (" + expr + ")"
}

// perMinute is a counter's rate. These events are rare: per second they would read as 0.003.
func perMinute(labels, counter string) string {
	return sumBy(labels, "rate("+counter+"[$__rate_interval])") + " * 60"
}

// busiestPerMinute is perMinute for the ten label sets that grew most in the time range. It leaves
// out those that stood still, so that a legend names only what happened.
func busiestPerMinute(labels, counter string) string {
	return fmt.Sprintf("%s and topk(10, %s > 0)",
		perMinute(labels, counter), sumBy(labels, "increase("+counter+"[$__range] @ end())"))
}

// inRange is a counter's growth over the time range.
func inRange(labels, counter string) string {
	return sumBy(labels, "increase("+counter+"[$__range])")
}

// lately is a counter's growth in the last five minutes of the time range.
func lately(labels, counter string) string {
	return sumBy(labels, "increase("+counter+"[5m])")
}

// over counts a histogram's observations above a bucket's bound, with perMinute, inRange or lately.
func over(bound string, count func(labels, counter string) string, labels, histogram string, matchers ...string) string {
	le := `le="` + bound + `"`
	if !strings.Contains(bound, ".") {
		le = `le=~"` + bound + `(\\.0)?"` // Prometheus 2 may store 1 where Prometheus 3 stores 1.0.
	}
	return fmt.Sprintf("(%s - %s)",
		count(labels, series(histogram+"_count", matchers...)),
		count(labels, series(histogram+"_bucket", append([]string{le}, matchers...)...)))
}

// zeroOnlyIf gives a positive value as it is, but 0 only while every named gauge is 1 on every chosen
// instance and none is down. Otherwise it gives nothing, for a zero that we cannot vouch for reads as health.
func zeroOnlyIf(expr string, gauges ...string) string {
	conditions := []string{"vector(0)"}
	for _, gauge := range gauges {
		conditions = append(conditions, "min("+series(gauge)+") == 1")
	}
	return fmt.Sprintf("%s > 0 or (%s unless on () %s)", expr, strings.Join(conditions, " and "), exportersDown)
}

func zeroOnlyIfReading(expr string) string { return zeroOnlyIf(expr, "source_up") }

func zeroOnlyIfTracing(expr string) string { return zeroOnlyIf(expr, "source_up", "traces_confirmed") }
