package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

const (
	noneIfEtcdLog = "None in this range, if etcd's log is green"
	fromEitherLog = " They come from the apiserver's traces or from etcd's own log, whichever has more."

	etcdKinds = `kind=~"etcd_.+"`
	// Node leases and apiserver identities are not elections.
	elections = `lease!="kube-node-lease/*", lease!="kube-system/apiserver-*"`
)

var etcdAndLeases = board{
	name:        "etcd",
	title:       "etcd and leases",
	description: "How etcd looks from kube-apiserver and from its own log, and which leader elections suffer.",
	needs:       tracesConfirmed,
	headline: [3]figure{
		recentCount("Slow writes", "etcd transactions that took over 500 ms."+fromEitherLog,
			lately(txnsOver("0.5")), func(expr string) string { return zeroOnlyIf(expr, logSource, seesSlowWrites) }),
		storageStalled,
		recentCount("etcd errors", "Timeouts, failed dials, leader changes and refused writes.",
			lately(counter("errors_total", etcdKinds)), zeroOnlyIfReading),
	},
	lines: []line{
		{panels: []panel{
			chart{
				about: about{
					title: "Share of time in storage stalls",
					description: "A stall is time in which some request waited 500 ms or more for one key. It is counted when it ends. " +
						"All instances at once point to etcd's leader or quorum; one alone, to its member or network.",
					empty: noneIfTracing,
				},
				queries: []query{{"clamp_max(" + stallShare + ", 1) and " + stalledInRange, "{{instance}}"}},
				unit:    units.PercentUnit,
			},
			chart{
				about: about{
					title:       "Transactions over a threshold",
					description: "Each is one write to etcd, without admission or encoding. Each line includes those below it." + fromEitherLog,
					empty:       "None in this range, if Traces above or etcd's log below is green",
				},
				queries: overBounds([]string{"0.5", "1", "2", "5"}, txnsOver),
				unit:    units.CountsPerMinute,
			},
		}},
		{panels: []panel{
			durations{
				about: about{
					title:       "How long traced transactions took",
					description: "An exemplar carries the request's audit ID. A faster transaction shows only when its request was slow." + slowTailOnly,
					empty:       noneIfTracing,
				},
				buckets: counter("etcd_txn_duration_seconds_bucket"),
			},
			ranking{
				about: about{
					title:       "Transactions over 500 ms by resource",
					description: "Leases lead in any stall, as they are written most. Before Kubernetes 1.26 the resource can be unknown." + estimated,
					empty:       noneIfTracing,
				},
				expr:   counted(inRange("group, resource, result", over("0.5", "etcd_txn_duration_seconds"))),
				column: "Transactions",
				unit:   units.Short,
			},
			chart{
				about: about{
					title: "etcd errors by kind",
					description: "etcd_unavailable counts each failed dial: hundreds in one outage. " +
						"etcd_timeout includes requests whose own short deadline ran out. These need no traces.",
					empty: noneIfReading,
				},
				queries: []query{{busiestPerMinute("kind", counter("errors_total", etcdKinds)), "{{kind}}"}},
				unit:    units.CountsPerMinute,
			},
		}},
		{heading: "What etcd itself says", panels: []panel{
			otherLog("etcd", "etcd's log", "Whether each exporter reads the log of its node's etcd. Where etcd is external, there is none to read."),
			chart{
				about: about{
					title:       "Time in slow disk syncs, per minute",
					description: "etcd logs a sync of its write-ahead log from one second. A disk can be too slow well below that.",
					empty:       noneIfEtcdLog,
				},
				queries: []query{{busiestPerMinute("instance", counter("etcd_slow_fsync_duration_seconds_sum")), "{{instance}}"}},
				unit:    units.Seconds,
			},
			chart{
				about: about{
					title:       "etcd's events",
					description: "Elections, late heartbeats, lost peers and alarms. A compaction every five minutes is normal.",
					empty:       noneIfEtcdLog,
				},
				queries: []query{{busiestPerMinute("event", counter("etcd_events_total")), "{{event}}"}},
				unit:    units.CountsPerMinute,
			},
		}},
		{panels: []panel{
			chart{
				about: about{
					title:       "Time in etcd's slow requests, per minute",
					description: "Requests of 100 ms or more. Many resources at once point to the disk; reads of one, to large lists.",
					empty:       noneIfEtcdLog,
				},
				queries: []query{{
					busiestPerMinute("operation, resource", counter("etcd_slow_request_duration_seconds_sum")), "{{operation}} {{resource}}",
				}},
				unit:    units.Seconds,
				stacked: true,
			},
			ranking{
				about: about{
					title:       "Bytes returned by slow requests",
					description: "Megabytes here mean large reads, and a few bytes a slow disk or network." + estimated,
					empty:       noneIfEtcdLog,
				},
				expr:   counted(inRange("group, resource", counter("etcd_slow_request_bytes_total"))),
				column: "Returned",
				unit:   units.BytesIEC,
			},
			chart{
				about: about{
					title:       "Database size",
					description: "As etcd last logged it. etcd refuses writes at its quota, by default 2 GiB.",
					empty:       "etcd has logged no size, or its log is not read",
				},
				queries: []query{{by("max", "instance", series("etcd_db_size_bytes")), "{{instance}}"}},
				unit:    units.BytesIEC,
			},
		}},
		{heading: "Leases", panels: []panel{
			chart{
				about: about{
					title:       "Slow requests by lease",
					description: "The ten leases with most requests of 500 ms or more. All nodes' leases count as one, as do the apiservers' own.",
					empty:       noneIfTracing,
				},
				queries: []query{{busiestPerMinute("lease", counter("lease_request_duration_seconds_count")), "{{lease}}"}},
				unit:    units.CountsPerMinute,
				stacked: true,
			},
			ranking{
				about: about{
					title:       "Leader elections near their deadline",
					description: "Requests of over 3 seconds on a lease. A leader that cannot renew in time, by default 10 seconds, steps down." + estimated,
					empty:       noneIfTracing,
				},
				expr:   counted(inRange("lease", over("3", "lease_request_duration_seconds", elections))),
				column: "Requests over 3 s",
				unit:   units.Short,
			},
		}},
	},
}

var (
	stallShare     = by("max", "instance", "rate("+series("storage_stall_seconds_total")+"[$__rate_interval])")
	stalledInRange = by("max", "instance", "increase("+series("storage_stall_seconds_total")+"[$__range] @ end())") + " > 0"
)

// txnsOver counts a transaction once where both logs tell of it.
func txnsOver(bound string) growth {
	return func(function, window string) string {
		count := func(histogram string) string { return by("sum", "", over(bound, histogram)(function, window)) }
		return by("max", "", count("etcd_txn_duration_seconds")+` or label_replace(`+count("etcd_served_txn_duration_seconds")+`, "log", "etcd", "", "")`)
	}
}

// seesSlowWrites is no panel: it says when a count of 0 can be trusted.
var seesSlowWrites = status{states: []state{
	{when: series("traces_confirmed") + " == 0 unless on (cluster, instance) (" + series("etcd_served_txn_duration_seconds_count") +
		" and on (cluster, instance) " + series("log_up", `log="etcd"`) + " == 1)"},
	{when: series("traces_confirmed")},
}}
