package report

import (
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// Verdict is the report in one sentence.
type Verdict struct {
	Status  Status `json:"status"`
	Summary string `json:"summary"`
}

// Status is healthy only if the log could have shown trouble, and shows none.
type Status string

// The statuses, of which the first that applies is taken.
const (
	StatusProblems Status = "problems"
	StatusUnknown  Status = "unknown"
	StatusMinor    Status = "minor"
	StatusHealthy  Status = "healthy"
)

func (j finder) verdict() Verdict {
	var serious, over, minor, minorNow, blind []string
	note := func(topics *[]string, topic string) {
		if topic != "" && !slices.Contains(*topics, topic) {
			*topics = append(*topics, topic)
		}
	}
	for _, i := range j.Incidents {
		topic := strings.ToLower(i.Title()[:1]) + i.Title()[1:]
		if cause, culprit, named := strings.Cut(topic, ": "); named {
			topic = cause + " (" + culprit + ")"
		}
		if !i.Harmful() && j.IsOngoing(&i) {
			note(&minorNow, topic)
		}
		if i.Harmful() && j.IsOver(&i) {
			note(&over, topic)
		} else if i.Harmful() {
			note(&serious, topic)
		} else if note(&minor, topic); i.Unfinished && i.End.Sub(i.Start.Time) < 2*catalog.ComingUp {
			note(&blind, "the log ends while that goes on")
		}
	}
	briefIncidents := wording.List(minor, 2)
	for _, f := range j.Symptoms(-1) {
		if f.blind {
			note(&blind, f.topic)
		} else {
			note(&minor, f.topic)
		}
	}
	const most = 3
	// What is over still sets the status, which is of the whole window. It only comes last.
	past := ""
	if over = slices.DeleteFunc(over, func(topic string) bool { return slices.Contains(serious, topic) }); len(over) > 0 {
		past = " Over: " + wording.List(over, most) + "."
	}
	switch cannot := strings.Join(blind, ", and "); {
	case len(serious) > 0 && cannot != "":
		return Verdict{StatusProblems, "Problems: " + wording.List(serious, most) + ". There may be more: " + cannot + "." + past}
	case len(serious) > 0:
		return Verdict{StatusProblems, "Problems: " + wording.List(serious, most) + "." + past}
	case past != "" && cannot != "":
		return Verdict{StatusProblems, "Cannot tell: " + cannot + "." + past}
	case past != "" && !j.Until.IsZero():
		return Verdict{StatusProblems, past[1:]}
	case past != "" && len(minorNow) > 0:
		return Verdict{StatusProblems, "Only minor trouble now: " + wording.List(minorNow, most) + "." + past}
	case past != "":
		return Verdict{StatusProblems, "No problem now." + past + j.unseen()}
	case cannot != "" && briefIncidents != "":
		return Verdict{StatusUnknown, "A few signs of trouble: " + briefIncidents + ". Cannot tell whether there is more: " + cannot + "."}
	case cannot == untraced && len(minor) > 0:
		return Verdict{StatusUnknown, "A few signs of trouble: " + wording.List(minor, most) + ". Cannot tell whether there is more: " + cannot + "."}
	case cannot == untraced:
		return Verdict{StatusUnknown, "Found well: " + j.lookedAt() + " (" + j.ruledOut() + ")" + ". Cannot tell whether requests were slow, as no trace is logged. Turn traces on to see that."}
	case cannot != "":
		return Verdict{StatusUnknown, "Cannot tell: " + cannot + "."}
	case len(minor) > 0:
		return Verdict{StatusMinor, "Only minor trouble: " + wording.List(minor, most+1) + "." + j.unseen()}
	}
	return Verdict{StatusHealthy, "Healthy: " + j.lookedAt() + "." + j.unseen()}
}

func (j finder) hasLog(kind string) bool {
	return slices.ContainsFunc(j.Logs, func(l tables.Log) bool { return l.Kind == kind })
}

// timesRequests reports whether there is a record of every request's duration.
func (j finder) timesRequests() bool {
	return j.RequestTables != nil && !slices.Contains(j.RequestsLack, "durations")
}

func (j finder) lookedAt() string {
	var logs []string
	if len(j.Apiservers) > 0 {
		logs = append(logs, "the apiserver's log")
		if !slices.ContainsFunc(j.Apiservers, func(a tables.Apiserver) bool { return !a.TracesConfirmed }) {
			logs[0] += " (with traces on)"
		}
	}
	if j.hasLog("etcd") {
		logs = append(logs, "etcd's log")
	}
	if j.hasLog("audit") {
		logs = append(logs, "the audit log")
	}
	if j.hasLog("controller-manager") || j.hasLog("scheduler") {
		logs = append(logs, "the controllers' logs")
	}
	return "there is no incident in " + wording.List(logs, len(logs))
}

// ruledOut says what the logs would have shown at their default settings.
func (j finder) ruledOut() string {
	seen := []string{"crash", "failing webhook or API"}
	if j.hasLog("etcd") {
		seen = append(seen, "slow or full disk", "lost leader")
	}
	if j.hasLog("controller-manager") || j.hasLog("scheduler") {
		seen = append(seen, "lost lease")
	}
	return "no " + strings.Join(seen, ", no ")
}

// unseen says what the logs that were not given would have shown.
func (j finder) unseen() string {
	switch {
	case j.RequestTables == nil:
		return " Without the audit log, floods, write loops and slow logins do not show."
	case len(j.Apiservers) == 0:
		return " Without the apiserver's log, crashes and most reasons for errors do not show."
	case slices.Contains(j.RequestsLack, "reads"):
		return " The audit policy leaves out reads, so expensive lists may not show."
	}
	return ""
}
