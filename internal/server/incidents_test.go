package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

func incident(id string, ago, lasted time.Duration) diagnosis.Incident {
	start := time.Now().Add(-ago)
	return diagnosis.Incident{
		ID: id, Cause: catalog.Cause(strings.Split(id, "-")[1]), Severity: catalog.Warning, Summary: "It happened.",
		Start: signal.Time{Time: start}, End: signal.Time{Time: start.Add(lasted)}, Inner: diagnosis.Inner{Quiet: 20 * time.Second},
	}
}

// The clock of synctest starts at 2000-01-01.
func TestALinkOpensItsIncident(t *testing.T) {
	const old, beside, open = "19991229T000000Z-etcd_disk-0000", "19991229T000010Z-request_flood-12ab", "19991231T230000Z-etcd_network-0000"
	for asked, want := range map[string]string{
		old:                                   old + " closed",
		open:                                  open + " open",
		"19991229T000011Z-etcd_disk-0000":     old + " closed",
		"19991228T235800Z-request_flood-ffff": beside + " closed",
		"19991231T225950Z-storage_slow-0000":  open + " open",
		"19991230T000000Z-etcd_disk-0000":     "404",
		"nonsense":                            "404",
	} {
		synctest.Test(t, func(t *testing.T) {
			f, h := follow(t, nil, followed, true)
			f.known = []diagnosis.Incident{incident(old, 72*time.Hour, time.Minute), incident(beside, 72*time.Hour-10*time.Second, time.Minute), incident(open, time.Hour, time.Hour)}
			reply := get(h, reportPath+"?incident="+asked)
			got := fmt.Sprint(reply.Code)
			if reply.Code == http.StatusOK {
				var r report.Report
				testlog.Must(t, json.Unmarshal(reply.Body.Bytes(), &r))
				got = r.Live.Incident + map[bool]string{true: " open", false: " closed"}[r.Until.IsZero()]
				if r.Verdict.Status != report.StatusProblems || strings.Contains(r.Verdict.Summary, "no record") || get(h, "/?incident="+asked).Code != http.StatusOK {
					t.Errorf("%s has no page, or the verdict %v", asked, r.Verdict)
				}
			}
			if got != want {
				t.Errorf("%s gives %s, want %s", asked, got, want)
			}
			var listed history
			testlog.Must(t, json.Unmarshal(get(h, incidentsPath).Body.Bytes(), &listed))
			if l := listed.Incidents; len(l) != 3 || l[0].ID != open || !l[0].Ongoing || l[2].ID != old || l[2].Ongoing {
				t.Errorf("the list is %+v", l)
			}
		})
	}
}
