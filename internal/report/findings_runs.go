package report

import "fmt"

func (j judge) crashes() {
	if o := j.runs.crashes; o.Count > 0 {
		j.add(Finding{
			Kind: "crash", Severity: Critical, topic: "a crash",
			Summary: fmt.Sprintf("%s died of a fatal error %s, %s: %s", j.subject(), times(o.Count), j.during(o), o.Text),
			Next:    "Read the lines just before it.",
		}, o.First, o.Last)
	}
	if o := j.runs.neverServed; o.Count > 0 {
		j.add(Finding{
			Kind: "never_served", Severity: Warning, topic: "a start that did not finish",
			Summary: fmt.Sprintf("%s started %s (%s) without the log showing that it began to serve.", j.subject(), times(o.Count), j.during(o)),
			Next:    "Read the last lines of that start. Most often it cannot reach etcd, or a flag or certificate is wrong.",
		}, o.First, o.Last)
	}
}

func (j judge) restarts() {
	all, abrupt := j.runs.restarts, j.runs.abrupt
	if all.Count == 0 {
		return
	}
	f := Finding{
		Kind: "restarts", Severity: Warning, topic: "restarts",
		Summary: fmt.Sprintf("%s restarted %s, %s.", j.subject(), times(all.Count), j.during(all)),
		Next:    "If nobody planned it, read the container's last state in kubectl describe pod: OOMKilled, or a failed liveness probe.",
	}
	if j.runs.unseenStart {
		f.Summary += " Where the start itself is not in the log, it may have been earlier."
	}
	if abrupt.Count > 0 {
		f.Summary += fmt.Sprintf(" No orderly shutdown is logged before %s.", count(abrupt.Count, "restart"))
	}
	if abrupt.Count >= 3 {
		f.Severity = Critical
	}
	j.add(f, all.First, all.Last)
}

func (j judge) earlierRestarts() {
	var restarts int64
	for _, a := range j.Apiservers {
		restarts += a.EarlierRestarts
	}
	if restarts > 0 {
		j.add(Finding{
			Kind: "earlier_restarts", Severity: Info,
			Summary: fmt.Sprintf("By the kubelet's file names, %s came before the log begins. Those runs are not in it.", count(restarts, "restart")),
			Next:    "If that is recent, read the container's last state in kubectl describe pod.",
		}, j.runs.afterRestarts)
	}
}

func (j judge) shutdowns() {
	// The others are those of the restarts.
	if o := j.runs.shutdowns; o.Count > j.runs.restarts.Count-j.runs.abrupt.Count {
		j.add(Finding{
			Kind: "shutdown", Severity: Info,
			Summary: fmt.Sprintf("%s began an orderly shutdown %s, %s.", j.subject(), times(o.Count), j.during(o)),
		}, o.First, o.Last)
	}
}
