package diagnosis

import (
	"fmt"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/summary"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// etcdFull: etcd refuses every write once its database has passed its quota, until someone disarms the alarm.
func (q *inquiry) etcdFull() {
	for _, e := range q.open(kind(parser.FaultEtcdFull), kind(etcdlog.SpaceAlarm)).episodes(longPause) {
		i := Incident{
			Cause: EtcdFull, Severity: Critical, Confidence: Certain,
			Summary:  "etcd's database passed its quota, so it refused writes.",
			Next:     "Delete what filled it, compact and defragment each member, and then disarm the alarm.",
			Command:  advice.FreeEtcd,
			Evidence: []Reason{q.stated("a write found no space", e.of(kind(parser.FaultEtcdFull)))},
			Missing:  []string{q.missingAudit(e, "who wrote the most")},
		}
		if alarms := e.of(kind(etcdlog.SpaceAlarm)); len(alarms) > 0 {
			i.Evidence = append(i.Evidence, q.reason(alarms[0].First, "etcd raised its space alarm."))
		}
		if writer, within, found := q.whoFilled(e); found {
			i.Culprit, i.CulpritIsUser = writer.Name(0), writer.Source.Kind == frame.Audit
			i.Evidence = append(i.Evidence, q.reason(writer.First, fmt.Sprintf(
				"In the %s before, %s wrote %s %s, at %s a second where it had done %s. The log gives no sizes, so check that these are large.",
				wording.Seconds(within.Seconds()), i.Culprit, writer.Name(1), wording.Times(writer.Count), wording.Rate(writer.rate), wording.Rate(writer.usual))))
		}
		q.report(e, q.symptoms(e).of(failed), i)
	}
}

// whoFilled looks ever further back for a client that began to write much more than before, and then for when it began.
func (q *inquiry) whoFilled(e episode) (writer surge, within time.Duration, found bool) {
	const leastWrites, leastShare = 30, 0.1
	for back := brief; back <= 2*time.Hour; back += back / 2 {
		for _, s := range q.surges(analysis.Interval{Start: e.Start.Add(-back), End: e.Start}, func(t *summary.Tally) string {
			// Leases are many and tiny, and a delete adds next to nothing.
			if !summary.Wrote(t) || strings.HasPrefix(t.Name(2), "delete") || strings.HasPrefix(t.Name(1), "leases.") {
				return ""
			}
			return summary.ByNames(3)(t)
		}) {
			sharper := !found || summary.ByNames(3)(s.Tally) == summary.ByNames(3)(writer.Tally) && s.usual/s.rate < writer.usual/writer.rate
			if sharper && s.isSharp() && s.Count >= leastWrites && s.share >= leastShare && e.Start.Sub(s.Last.Time()) <= back/4 {
				writer, within, found = s, back, true
			}
		}
	}
	return writer, within, found
}
