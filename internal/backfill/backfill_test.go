package backfill

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func feed(h parser.Handler, log string) {
	p := parser.New(h, parser.Options{Written: testlog.Written})
	_, _ = p.Write([]byte(log))
	p.Flush()
}

func newHistory(t *testing.T, step time.Duration, labels ...string) *History {
	t.Helper()
	h, err := New(Options{Step: step, Labels: labels})
	testlog.Must(t, err)
	t.Cleanup(h.Close)
	return h
}

func run(h *History, logs ...string) (string, error) {
	part := h.NewPart()
	for i, log := range logs {
		feed(part.Analysis().Open(&analysis.Log{Origin: logfile.OriginOf(string(rune('a' + i))), Files: []analysis.File{{}}}), log)
	}
	var out strings.Builder
	_, err := h.Finish(nil)
	if err == nil {
		err = h.Write(&out)
	}
	return out.String(), err
}

type sample struct{ value, time float64 }

// parse checks the order that OpenMetrics and promtool ask for, and returns the samples of each series.
func parse(t *testing.T, text string) map[string][]sample {
	t.Helper()
	body, ended := strings.CutSuffix(text, "# EOF\n")
	if !ended {
		t.Fatal("no # EOF")
	}
	all, families := map[string][]sample{}, []string{}
	var kind string
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, "#") {
			if words := strings.Fields(line); words[1] == "TYPE" {
				if slices.Contains(families, words[2]) {
					t.Errorf("family %s comes twice", words[2])
				}
				families, kind = append(families, words[2]), words[3]
			}
			continue
		}
		end := strings.LastIndexByte(line, '}') + 1
		name, numbers := line[:end], strings.Fields(line[end:])
		value, _ := strconv.ParseFloat(numbers[0], 64)
		at, err := strconv.ParseFloat(numbers[1], 64)
		testlog.Must(t, err)
		before := all[name]
		switch last := len(before) - 1; {
		case !strings.HasPrefix(name, families[len(families)-1]):
			t.Fatalf("outside its family: %s", line)
		case last < 0 && kind != "gauge" && value != 0:
			t.Fatalf("does not start at 0: %s", line)
		case last >= 0 && (at <= before[last].time || kind != "gauge" && value < before[last].value):
			t.Fatalf("goes back from %v: %s", before[last], line)
		}
		all[name] = append(before, sample{value, at})
	}
	return all
}

func TestEachSeriesEndsAtItsTotal(t *testing.T) {
	wholeBound := regexp.MustCompile(`le="(\d+)"`)
	for _, name := range testlog.Names(t) {
		t.Run(name, func(t *testing.T) {
			// The second copy takes time back.
			log := strings.Repeat(string(testlog.Read(t, name))+"\n", 2)
			text, err := run(newHistory(t, 15*time.Second), log)
			testlog.Must(t, err)
			got := parse(t, text)

			c := collector.New(collector.Options{})
			feed(c.Analysis().Open(analysis.Unnamed()), log)
			for line := range strings.Lines(string(testlog.Gather(t, c).Totals())) {
				space := strings.LastIndexByte(line, ' ')
				want, _ := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
				metric, labels, labelled := strings.Cut(wholeBound.ReplaceAllString(line[:space], `le="$1.0"`), "{")
				if labels = "," + labels; !labelled {
					labels = "}"
				}
				samples := got[metric+`{instance="a",job="apiserver-log-exporter"`+labels]
				if len(samples) == 0 || samples[len(samples)-1].value != want {
					t.Errorf("%s has the samples %v", strings.TrimSpace(line), samples)
				}
			}
		})
	}
}

func record(clock, text string) string {
	return "I0408 " + clock + ".000000       1 file.go:1] " + text + "\n"
}

func TestSamplesHaveTheLogsTimes(t *testing.T) {
	denial := `rejected by webhook "h": no`
	text, err := run(newHistory(t, time.Minute, "job=old", `cluster=c"i`),
		"skipped\n"+record("12:00:00", "Version: v1.30.0")+record("12:01:10", denial)+record("12:02:00", denial)+record("12:03:01", "Version: v1.31.0"))
	testlog.Must(t, err)
	got := parse(t, text)
	noon := float64(time.Date(2026, time.April, 8, 12, 0, 0, 0, time.UTC).Unix())
	const labels = `{job="old",cluster="c\"i",instance="a"`
	for name, want := range map[string]string{
		"apiserverlog_webhook_denials_total" + labels + `,webhook="h"}`:       "-1:0 0:0 1:0 2:2 3:2 4:2",
		"apiserverlog_unparsed_lines_total" + labels + `,reason="no_header"}`: "-1:0 0:1 1:1 2:1 3:1 4:1",
		"apiserverlog_apiserver_info" + labels + `,version="v1.30.0"}`:        "0:1 1:1 2:1 3:1",
		"apiserverlog_apiserver_info" + labels + `,version="v1.31.0"}`:        "4:1",
		"apiserverlog_traces_confirmed" + labels + "}":                        "-1:0 0:1 1:1 2:1 3:1 4:0",
		"apiserverlog_source_up" + labels + "}":                               "-1:1 0:1 1:1 2:1 3:1 4:1",
		"up" + labels + "}":                                                   "-1:1 0:1 1:1 2:1 3:1 4:1",
	} {
		var minutes []string
		for _, s := range got[name] {
			minutes = append(minutes, fmt.Sprintf("%v:%v", (s.time-noon)/60, s.value))
		}
		if strings.Join(minutes, " ") != want {
			t.Errorf("%s by minute = %v, want %s", name, minutes, want)
		}
	}
}

func TestTheTemporaryFileChangesNothing(t *testing.T) {
	logs := []string{string(testlog.Read(t, testlog.Stalls)), string(testlog.Read(t, testlog.Faults))}
	want, err := run(newHistory(t, 5*time.Second), logs...)
	testlog.Must(t, err)
	parse(t, want)

	small := newHistory(t, 5*time.Second)
	small.changes.limit = 4096
	got, err := run(small, logs...)
	if err != nil || got != want || small.changes.file == nil {
		t.Errorf("error %v, file %v, equal: %v", err, small.changes.file, got == want)
	}

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	small = newHistory(t, 5*time.Second)
	small.changes.limit = 4096
	if _, err := run(small, logs...); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("without a directory the error is %v", err)
	}
}

func TestTooManySamplesAreRefusedWithAStepThatFits(t *testing.T) {
	log := string(testlog.Read(t, testlog.Stalls))
	h := newHistory(t, time.Second)
	h.maxSamples = 50_000
	_, err := run(h, log)
	advice := regexp.MustCompile(`give --step=(\S+)`).FindStringSubmatch(fmt.Sprint(err))
	if advice == nil {
		t.Fatalf("error %v does not advise a step", err)
	}
	step, err := time.ParseDuration(advice[1])
	testlog.Must(t, err)
	h = newHistory(t, step)
	h.maxSamples = 50_000
	text, err := run(h, log)
	if lines := strings.Count(text, "} "); err != nil || lines > 50_000 || lines < 25_000 {
		t.Errorf("--step=%s gives %d samples and the error %v", step, lines, err)
	}
}

func TestASeriesOfOneOfManyApiserversTakesLittleMemory(t *testing.T) {
	const apiservers, resources, mostBytes = 63, 200, 1600
	var log strings.Builder
	for n := range apiservers * resources {
		prefix := fmt.Sprintf("[pod/kube-apiserver-n%d/kube-apiserver] ", n%apiservers)
		log.WriteString(prefix + record("12:00:01", fmt.Sprintf(`Trace[1]: "Get" accept:,audit-id:%036d,client:a,protocol:HTTP/2.0,resource:r%d,scope:resource,`+
			`url:/apis/g/v1/r%[2]d/x,user-agent:a,verb:GET `+
			"(08-Apr-2026 12:00:00.400) (total time: 600ms):", n, n/apiservers)) + prefix + "Trace[1]: [600ms] [600ms] END\n")
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	h, before := newHistory(t, time.Minute), heap()
	part := h.NewPart()
	feed(part.Analysis().Open(analysis.Unnamed()), log.String())
	if each := (heap() - before) / (apiservers * resources); each > mostBytes || len(h.open) != apiservers {
		t.Errorf("a series takes %d bytes, with %d apiservers", each, len(h.open))
	}
	runtime.KeepAlive(part)
	runtime.KeepAlive(log.String())
}

func TestRefusals(t *testing.T) {
	log := record("12:00:00", "Hello")
	for _, c := range []struct {
		step   time.Duration
		labels []string
		logs   []string
		want   string
	}{
		{step: 0, want: "--step must be"},
		{step: 1500 * time.Microsecond, want: "--step must be"},
		{step: time.Second, labels: []string{"cluster"}, want: "give a name and a value"},
		{step: time.Second, labels: []string{"my-cluster=a"}, want: "letters, digits"},
		{step: time.Second, labels: []string{"__name__=a"}, want: "letters, digits"},
		{step: time.Second, labels: []string{"a=1", "a=2"}, want: "twice"},
		{step: time.Second, labels: []string{"le=1"}, want: "have a label of that name"},
		{step: time.Second, labels: []string{"level=1"}, logs: []string{log}, want: "have a label of that name"},
		{step: time.Second, labels: []string{"instance=x"}, logs: []string{log, log}, want: `both be instance "x"`},
		{step: time.Second, labels: []string{"instance=x"}, logs: []string{log, log}, want: "awk 1 OLDER NEWER"},
		{step: time.Second, logs: []string{log + strings.Replace(log, "I0408", "I0808", 1)}, want: "give --step="},
	} {
		h, err := New(Options{Step: c.step, Labels: c.labels})
		if err == nil {
			_, err = run(h, c.logs...)
			h.Close()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("step %s, labels %v: error %v, want %q", c.step, c.labels, err, c.want)
		}
	}
}
