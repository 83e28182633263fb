package check

import (
	"math"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// kind is what there is to know and ask about one log.
type kind struct {
	frame.Kind
	title, flag string
	// tells is what is missed without it, and turnOn how to have it read.
	tells, turnOn string
	// longestSilence is well above the time between the lines of a writer with nothing to do.
	longestSilence time.Duration
	examine        func(*Log, *sample)
}

var kinds = []kind{
	{
		Kind: frame.Apiserver, title: "the apiserver's log", flag: "--source.path",
		tells:          "Where slow requests waited, failed webhooks, and the apiserver's errors and restarts.",
		turnOn:         "Give it to --source.path.",
		longestSilence: 24 * time.Hour, examine: examineTraces,
	},
	{
		Kind: frame.Etcd, title: "etcd's log", flag: "--source.etcd-path",
		tells:  "Why etcd is slow: its disk, its network, its leader or large reads.",
		turnOn: "Where etcd is a static pod, add --source.etcd-path='/var/log/pods/kube-system_etcd-*/etcd/*.log'.",
		// The apiserver has it compact every five minutes.
		longestSilence: time.Hour,
	},
	{
		Kind: frame.Audit, title: "the audit log", flag: "--source.audit-path",
		tells:  "Who sends which requests, who is refused, and the latency of fast requests.",
		turnOn: "Start kube-apiserver with --audit-policy-file and --audit-log-path, and give that path to --source.audit-path.",
		// Controllers renew their leases every few seconds.
		longestSilence: 10 * time.Minute, examine: examinePolicy,
	},
	{
		Kind: frame.ControllerManager, title: "the controller manager's log", flag: "--source.controller-manager-path",
		tells:  "Its lost leases and restarts, namespaces that hang, and when a dead apiserver was out of reach.",
		turnOn: "Where it is a static pod, add --source.controller-manager-path='/var/log/pods/kube-system_kube-controller-manager-*/kube-controller-manager/*.log'.",
		// A standby writes nothing.
		longestSilence: math.MaxInt64,
	},
	{
		Kind: frame.Scheduler, title: "the scheduler's log", flag: "--source.scheduler-path",
		tells:          "Its lost leases and restarts, and when a dead apiserver was out of reach.",
		turnOn:         "Where it is a static pod, add --source.scheduler-path='/var/log/pods/kube-system_kube-scheduler-*/kube-scheduler/*.log'.",
		longestSilence: math.MaxInt64,
	},
}

func examineTraces(l *Log, s *sample) {
	process := s.analysis.Overall()
	version := process.Version
	switch {
	case process.TracesConfirmed:
		l.add("traces", "on")
		return
	case version == "":
		l.add("traces", "unknown: the log has none, and does not reach back to the apiserver's start")
	default:
		l.add("traces", "off, unless --vmodule or keepTracesOn is set, which leaves no mark: %s writes none by default", version)
	}
	l.limit("Slow requests and where they waited, while traces are off.", advice.TracesOn(advice.ProgramOf(version)))
}

func examinePolicy(l *Log, s *sample) {
	if s.ended == 0 {
		l.limit("How any request ended: no event is of the stage ResponseComplete.", "Take ResponseComplete out of the policy's omitStages.")
	} else if s.reads == 0 {
		l.limit("Who reads, and who makes large lists: no event is a get or a list.", "End the audit policy with the rule {level: Metadata}.")
	}
	if s.slow > 0 && s.slowDivided == 0 {
		l.limit("Where slow requests waited: their events have no latency annotations.",
			"Upgrade kube-apiserver. Versions before 1.24, 1.34.0 to 1.34.6 and 1.35.0 to 1.35.3 write none.")
	}
}
