package main

import (
	"fmt"
	"strings"
)

// The queries use no recording rule and do not depend on `up`, so they work on a backfilled log.

const (
	selected     = `cluster=~"$cluster", job=~"$job", instance=~"$instance"`
	notStreams   = `verb!~"CONNECT|WATCH"` // A stream lasts as long as its client likes.
	notCancelled = `reason!="canceled"`    // The client left: not the webhook's fault.

	// With the job variable at "All", `up` needs the job's name to leave out other targets.
	exportersUp = `up{job="apiserver-log-exporter", ` + selected + `}`
)

// series selects one of the exporter's metrics on the chosen instances.
func series(name string, matchers ...string) string {
	return "apiserverlog_" + name + "{" + strings.Join(append([]string{selected}, matchers...), ", ") + "}"
}

// by aggregates within each cluster: two clusters may use one address, or one name for a lease.
func by(operator, labels, expr string) string {
	return operator + " by (" + strings.TrimSuffix("cluster, "+labels, ", ") + ") (" + expr + ")"
}

// growth is how much each of some series grew in a window, by the function rate or increase.
type growth func(function, window string) string

// counter is the growth of one of the exporter's counters.
func counter(name string, matchers ...string) growth {
	return func(function, window string) string {
		return function + "(" + series(name, matchers...) + "[" + window + "])"
	}
}

// over is the growth of a histogram's observations above a bucket's bound.
//
// rate and increase extrapolate a bucket that starts near 0 less than its count, which leaves a
// remainder where nothing was over the bound. delta treats both alike, so it decides whether anything
// was, unless a reset hides that. The rules' subquery would load too many samples over a range of days.
func over(bound, histogram string, matchers ...string) growth {
	le := `le="` + bound + `"`
	if !strings.Contains(bound, ".") {
		le = `le=~"` + bound + `(\\.0)?"` // Prometheus 2 may store 1 where Prometheus 3 stores 1.0.
	}
	all := counter(histogram+"_count", matchers...)
	within := counter(histogram+"_bucket", append([]string{le}, matchers...)...)
	return func(function, window string) string {
		difference := func(f string) string {
			return fmt.Sprintf("(%s - sum without (le) (%s))", all(f, window), within(f, window))
		}
		return fmt.Sprintf("%s * sgn(abs%s + %s)", difference(function), difference("delta"), all("resets", window))
	}
}

// perMinute is a rate. These events are rare: per second they would read as 0.003.
func perMinute(labels string, g growth) string {
	return by("sum", labels, g("rate", "$__rate_interval")) + " * 60"
}

// busiestPerMinute is perMinute for the ten label sets that grew most in the time range. It leaves
// out those that stood still, so that a legend names only what happened.
func busiestPerMinute(labels string, g growth) string {
	inWholeRange := strings.ReplaceAll(inRange(labels, g), "[$__range]", "[$__range] @ end()")
	return fmt.Sprintf("%s and topk(10, %s > 0)", perMinute(labels, g), inWholeRange)
}

// inRange is the growth over the time range.
func inRange(labels string, g growth) string {
	return by("sum", labels, g("increase", "$__range"))
}

// lately is the growth in the last five minutes of the time range, as one number.
func lately(g growth) string {
	return "sum(" + g("increase", "5m") + ")"
}

// zeroOnlyIf gives a positive value as it is, but 0 only while every panel shows its good state for every
// chosen instance. Otherwise it gives nothing, for a zero that we cannot vouch for reads as health.
func zeroOnlyIf(expr string, panels ...status) string {
	conditions := []string{"vector(0)"}
	for _, p := range panels {
		conditions = append(conditions, fmt.Sprintf("min(%s) == %d", p.expr(), len(p.states)))
	}
	return fmt.Sprintf("%s > 0 or (%s)", expr, strings.Join(conditions, " and "))
}

func zeroOnlyIfReading(expr string) string { return zeroOnlyIf(expr, logSource) }

func zeroOnlyIfTracing(expr string) string { return zeroOnlyIf(expr, logSource, tracesConfirmed) }
