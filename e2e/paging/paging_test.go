// Package paging breaks real clusters, and reads what Prometheus and Alertmanager then send with the
// shipped rules, routes and intervals. Nothing is sped up.
package paging

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const (
	// What docs/alerts.md promises.
	pagesWithin    = time.Minute
	resolvesWithin = 2 * time.Minute
	// A starved apiserver is named so much later, once large lists are ruled out.
	ruledOutAfter = 15 * time.Second

	// A fault is over for the judge once calmTime has passed.
	calmTime, faultTime = 18 * time.Second, 25 * time.Second
)

// Any notification but those of the faults is a false alarm: for a start, for ordinary traffic, for a busy time or for a rolling restart.
func TestEachFaultPagesOnce(t *testing.T) {
	// On a large machine the same load would harm nobody.
	t.Setenv("GOMAXPROCS", "2")
	first, second, single := newCluster(t, "first", 3), newCluster(t, "second", 3), newCluster(t, "single", 1)
	p := startPager(t, []*cluster{first, second, single})

	// The storm takes the whole machine, and would harm the other clusters too.
	first.start(t)
	first.nodes[0].fillArchive(t)
	time.Sleep(calmTime / 2)
	first.suffer(first.nodes[1].listStorm(t))
	second.start(t)
	single.start(t)

	var together sync.WaitGroup
	together.Go(func() { t.Run("default", slowDiskShowsWithoutTraces) })
	for c, story := range map[*cluster]func(){
		first: func() {
			first.suffer(first.followers()[0].slowDisk(t))
			time.Sleep(calmTime)
			first.suffer(first.followers()[0].lose(t))
			time.Sleep(calmTime / 2)
			first.suffer(first.nodes[2].starve(t))
		},
		second: func() {
			second.suffer(second.slowNetwork())
			time.Sleep(calmTime)
			followers := second.followers()
			second.suffer(followers[0].slowDisk(t), followers[1].starve(t))
			time.Sleep(calmTime)
			for _, n := range second.nodes {
				n.restartInOrder(t)
			}
		},
		single: func() {
			only := single.nodes[0]
			only.limitControllers(t)
			single.suffer(only.loseEtcd(t))
			calm := only.beBusy(t)
			time.Sleep(2 * calmTime)
			calm()
			single.suffer(only.addDeadWebhook(t))
		},
	} {
		together.Go(func() {
			story()
			t.Logf("%s is through at %s", c.name, time.Now().Format(time.TimeOnly))
		})
	}
	together.Wait()
	// An incident stays open if the logs stop before its end has shown.
	time.Sleep(faultTime + ruledOutAfter)
	first.stop()
	second.stop()
	single.suffer(single.nodes[0].flood(t))

	for _, c := range []*cluster{first, second, single} {
		p.awaitResolved(c)
	}
	for _, c := range []*cluster{first, second, single} {
		t.Run(c.name, func(t *testing.T) {
			others := p.about(c.name)
			for _, f := range c.faults {
				t.Run(f.cause, func(t *testing.T) {
					expectOnePage(t, f, slices.DeleteFunc(slices.Clone(others), func(n notification) bool { return !f.isIn(n) }))
				})
				others = slices.DeleteFunc(others, f.isIn)
			}
			if others = append(others, p.about("")...); len(others) > 0 {
				t.Errorf("false alarms: %+v", others)
			}
			expectAgreement(t, c)
		})
	}
}

func (f *fault) isIn(n notification) bool { return n.CommonLabels.Cause == f.cause }

func (p *pager) awaitResolved(c *cluster) {
	for _, f := range c.faults {
		resolved := func(n notification) bool { return f.isIn(n) && n.Status == "resolved" }
		for !slices.ContainsFunc(p.about(c.name), resolved) && time.Since(f.ended) < resolvesWithin {
			time.Sleep(time.Second)
		}
	}
}

// incidents is a report, or the list of an exporter.
type incidents struct {
	Incidents []struct {
		ID, Cause, Culprit, Severity string
		Nodes                        []string
		Changes                      []struct{ User, Verb, Resource, Object string }
	}
}

func parseIncidents(t *testing.T, text string, err error) (found incidents) {
	t.Helper()
	if err != nil || json.Unmarshal([]byte(text), &found) != nil {
		t.Fatalf("%v: %.300s", err, text)
	}
	return found
}

// expectAgreement holds each exporter's page, and the report on the saved logs of all nodes, against the faults.
func expectAgreement(t *testing.T, c *cluster) {
	t.Helper()
	var want []string
	for _, f := range c.faults {
		want = append(want, f.cause+" on "+f.node)
	}
	slices.Sort(want)
	expect := func(who string, found incidents) {
		var got []string
		for _, i := range found.Incidents {
			if i.Severity != "info" {
				got = append(got, i.Cause+" on "+strings.Join(i.Nodes, ","))
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", who, got, want)
		}
	}
	for _, n := range c.nodes {
		text, err := harness.Get(harness.Client, "http://"+n.address+"/api/v1/report")
		expect("the page of "+n.name, parseIncidents(t, text, err))
	}
	saved := harness.Run(t, harness.ExporterBinary(t), "report", "--format=json", "--source.timezone="+time.Local.String(), c.saveLogs(t, t.TempDir()))
	expect("report", parseIncidents(t, saved, nil))
}

func expectOnePage(t *testing.T, f *fault, sent []notification) {
	t.Helper()
	t.Logf("it lasted from %s to %s", f.began.Format(time.TimeOnly), f.ended.Format(time.TimeOnly))
	var got []string
	for _, n := range sent {
		for _, a := range n.Alerts {
			got = append(got, fmt.Sprintf("%s %s on %q by %s", n.Status, a.Labels.Alertname, a.Labels.Node, a.Labels.Culprit))
			t.Logf("%s after the fault began: %s, %s", n.received.Sub(f.began).Round(time.Second), got[len(got)-1], a.Labels.Severity)
		}
	}
	incident := fmt.Sprintf("APIServerLogIncident on %q by (%s)", f.node, f.culprit)
	if want := "^firing " + incident + ";resolved " + incident + "$"; !regexp.MustCompile(want).MatchString(strings.Join(got, ";")) {
		t.Fatalf("got the notifications %q, want %s", got, want)
	}
	limit := pagesWithin
	if f.cause == "apiserver_starved" {
		limit += ruledOutAfter
	}
	if took := sent[0].received.Sub(f.began); took < 0 || took > limit {
		t.Errorf("the page came %s after the fault began", took)
	}
	took := sent[1].received.Sub(f.ended)
	if t.Logf("resolved %s after the fault ended", took.Round(time.Second)); took < 0 || took > resolvesWithin {
		t.Errorf("that is not within %s", resolvesWithin)
	}

	text := sent[0].Alerts[0].Annotations
	if !strings.Contains(text.Description, f.cause) || !strings.Contains(text.Description, sent[0].Alerts[0].Labels.Culprit) {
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
	// A member that is lost harms no request, and an apiserver that is paused starts a request's clock only when it wakes.
	counted := regexp.MustCompile(`Requests slow or failed so far: [1-9]`).MatchString(text.Summary) || f.cause == "etcd_unavailable" && f.node != "" || f.cause == "apiserver_starved"
	if !counted || !strings.Contains(text.Summary, f.node) || strings.HasPrefix(text.Summary, "An incident of") {
		t.Errorf("the summary lacks its title, its node or its count: %q", text.Summary)
	}
	id := link.Query().Get("incident")
	if page, err := harness.Get(harness.Client, link.String()); err != nil || id == "" || !strings.Contains(page, f.cause) {
		t.Errorf("%s does not show the incident: %v", link, err)
	}
	listed, err := harness.Get(harness.Client, "http://"+link.Host+"/api/v1/incidents")
	for _, i := range parseIncidents(t, listed, err).Incidents {
		if i.ID == id {
			if want := "{" + f.changedBy + " create validatingwebhookconfigurations.admissionregistration.k8s.io images}"; f.changedBy != "" && !strings.Contains(fmt.Sprint(i.Changes), want) {
				t.Errorf("the changes are %v, want %s among them", i.Changes, want)
			}
			return
		}
	}
	t.Errorf("%s does not list %s", link.Host, id)
}
