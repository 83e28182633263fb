package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// What an empty panel means depends on whether it needs traces, or only the log.
const (
	unknown        = "Unknown"
	noneIfTracing  = "None in this range, if Log source and Traces above are green"
	noneIfReading  = "None in this range, if Log source above is green"
	nothingScraped = "No data from an exporter in this range"
	onlyLive       = "No running exporter in this range"
)

const (
	slowTailOnly  = " Only what took 500 ms or more is traced: this is the slow tail, not the API's latency."
	unknownIfMute = " Shows Unknown, not 0, unless every chosen instance is known to see them."
	estimated     = " Prometheus extrapolates between scrapes, so totals are close, not exact."
)

var logSource = status{
	about: about{
		title: "Log source",
		description: "Whether each exporter can be scraped, finds records in the apiserver's log, and keeps up with it. " +
			"Unless it reads Reading, empty panels prove nothing. Counted twice means that two exporters read one log.",
		empty: "No running exporter",
	},
	// The limits are those of the alerts ExporterReadsNoRecords and ExporterLagging.
	states: []state{
		{text: "Exporter down", color: "red", when: by("max", "instance", exportersUp) + " == 0"},
		{text: "Blind", color: "red", when: series("source_up") + " == 0"},
		{text: "No record yet", color: "orange", when: series("source_up") + " unless " + series("last_message_timestamp_seconds")},
		{text: "Records stopped", color: "red", when: inHalfHour("unparsed_lines_total") + " >= 100 unless " + inHalfHour("messages_total") + " > 0"},
		{text: "Behind", color: "orange", when: series("source_lag_bytes") + " > 1024 * 1024"},
		{text: "Counted twice", color: "orange", when: by("sum", "instance", exportersUp) + " > 1"},
		{text: "Reading", color: "green", when: series("source_up") + " == 1"},
	},
}

func inHalfHour(name string) string { return by("sum", "instance", counter(name)("increase", "30m")) }

var tracesConfirmed = status{
	about: about{
		title: "Traces",
		description: "Whether each apiserver is known to log its slow requests. From Kubernetes 1.31 that takes --v=2 " +
			"or --vmodule=trace=2. The latter leaves no mark, so it reads Not confirmed until the first slow request.",
		empty: unknown,
	},
	states: []state{
		{text: "Not confirmed", color: neutral, when: series("traces_confirmed") + " == 0"},
		{text: "Confirmed", color: "green", when: series("traces_confirmed") + " == 1"},
	},
}

// otherLog is the status of etcd's log or the audit log, which an exporter reads only if asked to.
func otherLog(log, title, description string) status {
	up, lag := series("log_up", `log="`+log+`"`), series("log_lag_bytes", `log="`+log+`"`)
	return status{
		about: about{title: title, description: description, empty: "No running exporter"},
		states: []state{
			{text: "Not asked for", color: neutral, when: series("source_up") + " unless ignoring (log) " + up},
			{text: "Cannot be read", color: "orange", when: up + " == 0"},
			{text: "Behind", color: "orange", when: lag + " > 1024 * 1024"},
			{text: "Reading", color: "green", when: up + " == 1"},
		},
	}
}

var storageStalled = figure{
	about: about{
		title:       "Storage stalled, 5 min",
		description: "The share of time in which storage kept requests waiting 500 ms or more, on the worst instance." + unknownIfMute,
		empty:       unknown,
	},
	expr:   zeroOnlyIfTracing("clamp_max(max(rate(" + series("storage_stall_seconds_total") + "[5m])), 1)"),
	unit:   units.PercentUnit,
	warnAt: 0.1,
}

// recentCount is a figure of whole events, which warns from the first.
func recentCount(title, description, count string, guard func(string) string) figure {
	return figure{
		about:  about{title: title + ", 5 min", description: description + unknownIfMute, empty: unknown},
		expr:   guard("round(" + count + ")"),
		unit:   units.Short,
		warnAt: 1,
	}
}

// counted lists the label sets that count is positive for, in whole events.
func counted(count string) string { return "round(" + count + ") > 0" }

// overBounds draws how many of a histogram's observations were above each bound, in seconds.
func overBounds(bounds []string, above func(bound string) growth) []query {
	var queries []query
	for _, bound := range bounds {
		queries = append(queries, query{perMinute("", above(bound)), "over " + bound + " s"})
	}
	return queries
}
