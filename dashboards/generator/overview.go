package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

// The first screen answers, in order: is there an incident, can we see, is it slow now, why, and for whom.
var overview = board{
	name:        "overview",
	title:       "Overview",
	description: "Whether kube-apiserver is slow, why, and for whom, from its log.",
	banner: ranking{
		about: about{
			title: "Open incidents",
			description: "As of the end of the time range, each once, with its node and its culprit where the logs show them. " +
				"Red marks in the charts are earlier ones. The link has the evidence, and what to do. One to localhost needs kubectl port-forward.",
			empty: "None, if Log source below is green",
		},
		expr:   openIncidents(),
		column: "Requests hit",
		unit:   units.Short,
		link:   "link",
	},
	needs: tracesConfirmed,
	headline: [3]figure{
		recentCount("Slow requests", "Requests that took 500 ms or more, streams aside.",
			lately(counter("trace_duration_seconds_count", notStreams)), zeroOnlyIfTracing),
		storageStalled,
		recentCount("Webhook failures", "Failed calls to admission webhooks, open or closed, cancellations aside.",
			lately(counter("webhook_failures_total", notCancelled)), zeroOnlyIfReading),
	},
	lines: []line{
		{panels: []panel{
			chart{
				about: about{
					title: "Why: time in slow requests, per minute",
					description: "Where slow requests spent their time. Requests wait side by side, so a minute can hold more " +
						"than 60 seconds. \"other\" is what the trace does not explain. Purple lines mark apiserver starts.",
					empty: noneIfTracing,
				},
				queries: []query{{busiestPerMinute("cause", counter("slow_request_seconds_total")), "{{cause}}"}},
				unit:    units.Seconds,
				stacked: true,
			},
			ranking{
				about: about{
					title:       "For whom: time in slow requests",
					description: "By the product name in the User-Agent. A client here may be the victim or the cause." + estimated,
					empty:       noneIfTracing,
				},
				expr:   inRange("client", counter("client_slow_request_seconds_total")) + " > 0",
				column: "Waited",
				unit:   units.Seconds,
			},
		}},
		{panels: []panel{
			chart{
				about: about{
					title:       "Incidents by node",
					description: "The node is where the cause is, such as the member with the slow disk, and not where requests waited.",
					empty:       noneIfReading,
				},
				queries: []query{{
					`label_replace(` + by("count", "cause, incident_node", by("group", oneIncident, series("incident_active")+" == 1")) +
						`, "incident_node", "no one node", "incident_node", "")`,
					"{{incident_node}}: {{cause}}",
				}},
				unit:    units.Short,
				stacked: true,
			},
		}},
		{heading: "Slow requests", panels: []panel{
			chart{
				about: about{
					title:       "Requests over a threshold",
					description: "Each line includes those below it." + slowTailOnly,
					empty:       noneIfTracing,
				},
				queries: overBounds([]string{"0.5", "1", "5", "30"}, func(bound string) growth { return over(bound, "trace_duration_seconds", notStreams) }),
				unit:    units.CountsPerMinute,
			},
			durations{
				about: about{
					title:       "How long slow requests took",
					description: "An exemplar carries a request's audit ID: search the log or the audit log for it." + slowTailOnly,
					empty:       noneIfTracing,
				},
				buckets: counter("trace_duration_seconds_bucket", notStreams),
			},
		}},
		{panels: []panel{
			ranking{
				about: about{
					title:       "Slow requests by resource",
					description: "Many resources at once point to storage. One alone points to a webhook or a large list." + estimated,
					empty:       noneIfTracing,
				},
				expr:   counted(inRange("verb, group, resource, subresource", counter("trace_duration_seconds_count", notStreams))),
				column: "Requests",
				unit:   units.Short,
			},
			chart{
				about: about{
					title: "Slow work outside requests",
					description: "Traces that are not requests, such as the apiserver's own writes. " +
						"Before Kubernetes 1.26, a request's storage and webhook calls count here too.",
					empty: noneIfTracing,
				},
				queries: []query{{busiestPerMinute("operation", counter("internal_trace_duration_seconds_count")), "{{operation}}"}},
				unit:    units.CountsPerMinute,
				stacked: true,
			},
		}},
		{heading: "The apiserver", panels: []panel{
			ranking{
				about: about{
					title:       "Version and start",
					description: "From the latest \"Version:\" line in the log.",
					empty:       "The log that was read does not reach back to a start",
				},
				expr: by("max", "instance", series("apiserver_start_time_seconds")) + " * 1000" +
					" * on (cluster, instance) group_right () " + by("max", "instance, version", series("apiserver_info")),
				column: "Started",
				unit:   units.DatetimeISO,
			},
			chart{
				about: about{
					title:       "What it was doing",
					description: "Starts, shutdowns and other events that often come with a slow minute.",
					empty:       noneIfReading,
				},
				queries: []query{{busiestPerMinute("event", counter("lifecycle_events_total")), "{{event}}"}},
				unit:    units.CountsPerMinute,
				stacked: true,
			},
		}},
		{heading: "The exporter", panels: []panel{
			chart{
				about: about{
					title:       "Age of the last record",
					description: "At --v=0 a healthy apiserver can be silent for hours.",
					empty:       "No record has been read",
				},
				queries: []query{{"time() - " + by("max", "instance", series("last_message_timestamp_seconds")), "{{instance}}"}},
				unit:    units.Seconds,
			},
			chart{
				about: about{
					title:       "Log not yet read",
					description: "While this stays above zero, every other panel is late.",
					empty:       onlyLive,
				},
				queries: []query{{by("max", "instance", series("source_lag_bytes")), "{{instance}}"}},
				unit:    units.BytesIEC,
			},
			chart{
				about: about{
					title: "What the exporter could not do",
					description: "Source errors may mean missed lines; an edit of the apiserver's manifest gives one \"lost\". " +
						"Unparsed lines are normal in a journal that other programs share. Overflow counts names as (other).",
					empty: noneIfReading,
				},
				queries: []query{
					{busiestPerMinute("reason", counter("source_errors_total")), "source: {{reason}}"},
					{busiestPerMinute("reason", counter("unparsed_lines_total")), "unparsed: {{reason}}"},
					{busiestPerMinute("family", counter("series_overflow_total")), "overflow: {{family}}"},
					{busiestPerMinute("instance", counter("state_save_errors_total")), "state not saved: {{instance}}"},
				},
				unit: units.CountsPerMinute,
			},
		}},
	},
}
