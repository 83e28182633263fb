package report_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// The limits that the manual states.
const maxRows, maxStalls, maxMarks, maxSteps = 1000, 1000, 20_000, 40

// allNew is a second of log in which every name is new, and a stall.
func allNew(i int) string {
	at, name := float64(i), fmt.Sprint("name", i)
	return trace(at, 0.5+float64(i%200)/1000, "Get", "GET", "/apis/"+name+"/v1/things/x", name, "About to write a response") +
		webhookRefused(at, "closed", name) +
		strings.Replace(line("E", at, "Odd"), "file.go", name+".go", 1) +
		line("E", at, `namespaces "`+name+`" not found`) +
		line("I", at, `"allocated clusterIPs" service="a/`+name+`"`)
}

func TestSumsStayRightWhenTablesAreFull(t *testing.T) {
	const n = maxRows + 700
	r := build(options{}, repeat(n, allNew))
	wantEqual(t, "stalls", r.Totals.Stalls, n)
	wantEqual(t, "stalls kept", len(r.Stalls), maxStalls)
	wantEqual(t, "clients", len(r.Clients), maxRows+1)
	wantEqual(t, "the rest of the clients", r.Clients[0].Name+fmt.Sprint(r.Clients[0].Count), series.Other+"700")
	rest := r.WebhookFailures[0]
	wantEqual(t, "the rest of the webhooks", fmt.Sprint(rest.Webhook, rest.Policy, rest.Count), series.Other+"closed700")
	// 800 stalls take 600 ms or more, and nine take each length below that: the 1,000th longest takes 577 ms.
	wantEqual(t, "shortest stall kept", slices.MinFunc(r.Stalls, func(a, b tables.Stall) int { return int(1e6 * (a.Seconds - b.Seconds)) }).Seconds, 0.577)
	wantEqual(t, "slowest request", r.SlowestRequests[0].Seconds, 0.699)
	wantEqual(t, "cuts", len(r.Cuts), 7)
	if text := textOf(t, r); !strings.Contains(text, "longest of 1,700 stalls") {
		t.Errorf("the report does not say what was cut:\n%s", text)
	}
}

func TestMemoryDoesNotGrowWithTheLog(t *testing.T) {
	p := parser.New(open(newSummary(options{Timeline: true}), "a"), parser.Options{Written: testlog.Written})
	seconds := 0
	heapAfter := func(more int) int64 {
		for end := seconds + more; seconds < end; seconds++ {
			_, _ = p.Write([]byte(allNew(seconds)))
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	// The heap rises until tallies are merged and incidents are closed, so peaks are compared. A leak of 250 bytes for each second would show.
	peak := func() (most int64) {
		for range 20 {
			most = max(most, heapAfter(2000))
		}
		return most
	}
	if full, later := peak(), peak(); later-full > 8<<20 {
		t.Errorf("the heap grew from %d to %d bytes", full, later)
	}
	runtime.KeepAlive(p)
}

func TestThinningKeepsTheRareAndTheSlow(t *testing.T) {
	r := build(options{Timeline: true}, repeat(maxMarks+100, func(i int) string {
		if i == 77 {
			return slowList(1, 30, "slow")
		}
		return slowList(float64(i)/1000, 0.6, "common")
	}))
	kept := map[string]int{}
	for _, m := range r.Summary.SlowMarks() {
		kept[m.Client]++
	}
	if kept["slow"] != 1 || kept["common"] == 0 || kept["common"] > maxMarks/2+200 {
		t.Errorf("marks kept: %v", kept)
	}
}

func TestALongTraceKeepsItsLongestSteps(t *testing.T) {
	head, tail, _ := strings.Cut(slowList(0, 2, "x"), "\n")
	r := build(options{}, head+"\n"+strings.Repeat("Trace[1]: ---\"Quick\" 0ms (12:00:00.000)\n", 100)+tail)
	q := r.SlowestRequests[0]
	wantEqual(t, "steps omitted", q.StepsOmitted, 101-maxSteps)
	wantEqual(t, "last step", q.Steps[maxSteps-1].Name, "Listing from storage done")
}

// Compare the report with the metrics: go test ./internal/diagnosis -run '^$' -bench Read
func BenchmarkRead(b *testing.B) {
	for _, input := range []struct{ name, text string }{
		{"cluster", strings.Repeat(string(testlog.Read(b, testlog.Stalls))+"\n", 100)},
		{"faults", strings.Repeat(string(testlog.Read(b, testlog.Faults)), 20)},
		{"one-stall", repeat(20_000, func(i int) string { return slowGet(float64(i)/100, 0.6, "x") })},
		{"many-stalls", repeat(20_000, func(i int) string { return slowGet(float64(i), 0.6, "x") })},
	} {
		for _, reader := range []struct {
			name string
			read func()
		}{
			{"metrics", func() { feed(collector.New(collector.Options{}).Analysis().Open(analysis.Unnamed()), input.text) }},
			{"report", func() { build(options{}, input.text) }},
			{"html", func() { build(options{Timeline: true}, input.text) }},
		} {
			b.Run("log="+input.name+"/for="+reader.name, func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(input.text)))
				for b.Loop() {
					reader.read()
				}
			})
		}
	}
}

// Each failing webhook or API is compared with all else of its time, which must not cost the square of their number.
func TestJudgingGrowsNoFasterThanTheNamesThatFailAtOnce(t *testing.T) {
	for what, failure := range map[string]func(at float64, name string) string{
		"webhooks": func(at float64, name string) string {
			return line("W", at, "Failed calling webhook, failing closed "+name+": EOF")
		},
		"APIs": func(at float64, name string) string {
			return line("E", at, "v1."+name+` failed with: failing or missing response from https://192.0.2.1:443/apis/`+name+`/v1: context deadline exceeded`)
		},
	} {
		t.Run(what, func(t *testing.T) {
			cost := func(names int) float64 {
				const rounds, pause = 4, 50
				s := newSummary(options{})
				feed(open(s, "a"), repeat(rounds*names, func(i int) string {
					return failure(float64(i/names*pause), fmt.Sprintf("name%d.example.com", i%names))
				}))
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				found := s.Incidents()
				runtime.ReadMemStats(&after)
				if len(found) == 0 {
					t.Fatalf("no incident with %d names", names)
				}
				return float64(after.TotalAlloc - before.TotalAlloc)
			}
			if ratio := cost(1600) / cost(400); ratio > 6 {
				t.Errorf("four times the names take %.1f times the memory to judge", ratio)
			}
		})
	}
}

func TestAWebhookThatRejectsWritesIsNamedAmongManyThatFailedMoreOften(t *testing.T) {
	const harmless, pause = 150, 600
	r := build(options{}, repeat(harmless, func(i int) string {
		return strings.Repeat(line("W", float64(i*pause), fmt.Sprintf("Failed calling webhook, failing open name%d.example.com: EOF", i)), 20)
	})+strings.Repeat(line("W", harmless*pause, "Failed calling webhook, failing closed policy.example.com: EOF"), 12))
	if got := alarms(r); len(got) != 1 || got[0].Culprit != "policy.example.com" {
		t.Errorf("alarms = %v, want one for policy.example.com", got)
	}
}
