package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// These findings are warnings of trouble that has not come yet.

func (j finder) removedAPIs() {
	if j.RequestTables == nil {
		return
	}
	for _, source := range j.Summary.Analysis().Of(frame.Apiserver) {
		minor, known := source.Process().Minor()
		next := fmt.Sprint("1.", minor+1)
		o, list := gather(j.Deprecated, func(c tables.Call) (string, tables.Occurrences) {
			return nameIf(known && c.RemovedRelease == next && !users.IsBuiltIn(c.User), c.User+" on "+c.Resource), tables.Occurrences{Count: c.Count, First: c.Slowest, Last: c.Slowest}
		})
		if o.Count > 0 {
			j.add(Finding{
				Kind: "removed_api", Severity: catalog.Warning, topic: "callers of an API that " + next + " removes",
				Summary: "These clients call an API that Kubernetes " + next + " removes: " + list + ".", Next: "Update them before you upgrade the cluster.",
			}, o.First)
			return
		}
	}
}

func (j finder) fillingDatabase() {
	// A shorter time shows only the day's rhythm.
	const leastSeen, week, defaultQuota = 6 * time.Hour, 7 * 24 * time.Hour, 2 << 30
	for _, g := range j.Summary.Growth() {
		seen, grown, free := g.Latest.At.Time().Sub(g.Earlier.At.Time()), g.Latest.Bytes-g.Earlier.Bytes, cmp.Or(g.Quota, defaultQuota)-g.Latest.Bytes
		if left := float64(free) / float64(max(grown, 1)) * seen.Seconds(); seen >= leastSeen && grown > 0 && free >= 0 && left <= week.Seconds() {
			j.add(Finding{
				Kind: "etcd_filling_up", Severity: catalog.Warning, topic: "etcd's database is filling up",
				Summary: fmt.Sprintf("etcd's database grew from %s to %s in %s. At that rate it reaches %s of %s in %s.", wording.Size(g.Earlier.Bytes), wording.Size(g.Latest.Bytes),
					wording.Seconds(seen.Seconds()), cmp.Or(nameIf(g.Quota > 0, "its quota"), "the default quota"), wording.Size(free+g.Latest.Bytes), wording.Seconds(left)),
				Next: "Find who writes the most with report --tables and the audit log.",
			}, j.Evidence(g.Earlier.At, ""), j.Evidence(g.Latest.At, ""))
			return
		}
	}
}
