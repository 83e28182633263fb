// Package paging breaks real clusters, and reads what Prometheus and Alertmanager then send with the
// shipped rules, routes and intervals. Nothing is sped up.
package paging

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	// What docs/alerts.md promises.
	pagesWithin    = time.Minute
	resolvesWithin = 2 * time.Minute

	ordinaryTime = 12 * time.Second
	faultTime    = 30 * time.Second
)

// Each cluster has one fault, so any other notification on it is a false alarm: for its start, for
// its ordinary traffic, or for the busy time and the restart that the last one goes through.
func TestEachFaultPagesOnce(t *testing.T) {
	// On a large machine the same load would harm nobody.
	t.Setenv("GOMAXPROCS", "2")
	disk, lost, dead := newCluster(t, "slow-disk", 3), newCluster(t, "lost-etcd", 1), newCluster(t, "dead-webhook", 1)
	flood, storm := newCluster(t, "request-flood", 1), newCluster(t, "list-storm", 1)
	clusters := []*cluster{disk, lost, dead, flood, storm}
	p := startPager(t, clusters)
	for _, c := range clusters {
		c.start(t)
	}
	flood.limitControllers(t)
	storm.fillArchive(t)
	for _, c := range clusters {
		c.startTraffic(t)
	}
	calm := storm.beBusy(t)
	time.Sleep(ordinaryTime)

	// These faults take no processor, so they can share the time.
	over := time.After(faultTime)
	mendDisk, mendEtcd, mendWebhook := disk.slowDisk(t), lost.loseEtcd(t), dead.killWebhook(t)
	time.Sleep(ordinaryTime)
	calm()
	storm.restartInOrder(t)
	<-over
	mendEtcd()
	mendWebhook()

	mendFlood := flood.flood(t)
	time.Sleep(faultTime)
	mendFlood()

	harness.Eventually(t, time.Minute, "the alert on etcd's latency fires while the disk is slow", func() error {
		_, err := p.QueryValue(t, `group(ALERTS{alertname="APIServerLogEtcdSlow", alertstate="firing", cluster="slow-disk"})`)
		return err
	})
	t.Logf("APIServerLogEtcdSlow fired within %s", time.Since(disk.fault.began).Round(time.Second))
	mendDisk()

	// The storm takes the whole machine, and would harm the other clusters too.
	for _, c := range []*cluster{lost, dead, flood, disk} {
		c.stop()
	}
	mendStorm := storm.listStorm(t)
	time.Sleep(faultTime)
	mendStorm()

	for _, c := range clusters {
		p.awaitResolved(c)
	}
	for _, c := range clusters {
		t.Run(c.name, func(t *testing.T) { expectOnePage(t, c.fault, p.about(c.name)) })
	}
	if others := p.about(""); len(others) > 0 {
		t.Errorf("notifications on no cluster: %+v", others)
	}
}

func (p *pager) awaitResolved(c *cluster) {
	resolved := func(n notification) bool { return n.Status == "resolved" }
	for !slices.ContainsFunc(p.about(c.name), resolved) && time.Since(c.fault.ended) < resolvesWithin {
		time.Sleep(time.Second)
	}
}

func expectOnePage(t *testing.T, f fault, sent []notification) {
	t.Helper()
	var got []string
	for _, n := range sent {
		for _, a := range n.Alerts {
			got = append(got, fmt.Sprintf("%s %s %s %s by %q", n.Status, a.Labels.Severity, a.Labels.Alertname, a.Labels.Cause, a.Labels.Culprit))
			t.Logf("%s after the fault began: %s", n.received.Sub(f.began).Round(time.Second), got[len(got)-1])
		}
	}
	incident := fmt.Sprintf("critical APIServerLogIncident %s by %q", f.cause, f.culprit)
	if want := []string{"firing " + incident, "resolved " + incident}; !slices.Equal(got, want) {
		t.Fatalf("got the notifications %q, want %q", got, want)
	}
	if took := sent[0].received.Sub(f.began); took < 0 || took > pagesWithin {
		t.Errorf("the page came %s after the fault began", took)
	}
	took := sent[1].received.Sub(f.ended)
	if t.Logf("resolved %s after the fault ended", took.Round(time.Second)); took < 0 || took > resolvesWithin {
		t.Errorf("that is not within %s", resolvesWithin)
	}

	text := sent[0].Alerts[0].Annotations
	if !strings.Contains(text.Description, f.cause) || !strings.Contains(text.Description, f.culprit) {
		t.Errorf("the description is %q", text.Description)
	}
	_, anchor, _ := strings.Cut(text.RunbookURL, "/docs/causes.md#")
	if heading := regexp.MustCompile("(?m)^#+ `?" + anchor + "`?$"); anchor != f.cause || !heading.MatchString(harness.ReadFile(t, harness.RepoPath("docs", "causes.md"))) {
		t.Errorf("%s does not lead to the cause's entry", text.RunbookURL)
	}
	link, err := url.Parse(text.ReportURL)
	if err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`Requests slow or failed so far: [1-9]`).MatchString(text.Summary) || strings.HasPrefix(text.Summary, "An incident of") {
		t.Errorf("the summary lacks its title or its count: %q", text.Summary)
	}
	id := link.Query().Get("incident")
	for _, address := range []string{link.String(), "http://" + link.Host + "/api/v1/incidents"} {
		if page, err := harness.Get(harness.Client, address); err != nil || id == "" || !strings.Contains(page, f.cause) || !strings.Contains(page, id) {
			t.Errorf("%s does not show the incident %q: %v", address, id, err)
		}
	}
}
