package decode

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// faultCounter counts each "kind subject" of a fault, and what was not understood.
type faultCounter struct {
	transcript
	counts map[string]int
}

func (c *faultCounter) count(faults ...parser.Fault) {
	for _, f := range faults {
		if f.Kind != "" {
			c.counts[strings.TrimSpace(string(f.Kind)+" "+f.Subject)]++
		}
	}
}

func (c *faultCounter) Record(r *parser.Record) {
	if c.count(r.Faults...); r.Kind == parser.KindOther && r.Level > parser.Info && r.Level < parser.Fatal {
		c.counts["unknown"]++
	}
}

func (c *faultCounter) Etcd(r *etcdlog.Record) {
	if c.count(r.Fault); r.Kind == etcdlog.SpaceAlarm {
		c.counts["space alarm"]++
	} else if r.Kind == etcdlog.SlowRequest && r.Took > time.Second {
		c.counts[fmt.Sprintf("slow %s %s", r.Request.Operation, r.Request.Resource)]++
	}
}

func (c *faultCounter) Unparsed(*parser.Unparsed) { c.counts["unparsed"]++ }

func faultsOf(log string) map[string]int {
	c := &faultCounter{counts: map[string]int{}}
	stream := New(c, Options{Kinds: everyKind | frame.ControllerManagerProgram.Kind() | frame.SchedulerProgram.Kind(), Written: testlog.Written})
	_, _ = stream.Write([]byte(log))
	stream.Flush()
	return c.counts
}

// logOf puts an entry's example behind its program's header, at the lowest level at which it must count.
func logOf(m *catalog.Message) string {
	letter, level := "E", "warn"
	switch {
	case strings.HasPrefix(m.Example, "Error: "), strings.HasPrefix(m.Example, "panic: "):
		return m.Example + "\n"
	case m.LastWords && !strings.HasPrefix(m.Example, `"command failed"`):
		letter, level = "F", "fatal"
	case m.AtInfo:
		letter, level = "I", "info"
	}
	if m.Programs[0] == catalog.Etcd {
		return `{"level":"` + level + `","ts":"2026-06-10T09:00:00Z","caller":"etcdserver/server.go:1",` + m.Example + "}\n"
	}
	return map[catalog.Program]string{catalog.ControllerManager: "n1 kube-controller-manager[8]: ", catalog.Scheduler: "n1 kube-scheduler[8]: "}[m.Programs[0]] +
		letter + "0610 09:00:00.000000       1 file.go:1] " + m.Example + "\n"
}

func TestEachExampleGivesItsEntry(t *testing.T) {
	for i := range catalog.Messages {
		m := &catalog.Messages[i]
		got := faultsOf(logOf(m))
		if want := strings.TrimSpace(m.Name + " " + m.ExampleSubject); len(got) != 1 || got[want] != 1 {
			t.Errorf("got %v, want %s", got, want)
		}
		if catalog.MessageNamed(m.Name) != m || m.Summary == "" || m.Next == "" || m.Severity == "" {
			t.Errorf("%s has another's name, or lacks a summary, a next step or a severity", m.Name)
		}
	}
}

func TestNobodyElseCanWriteAMessage(t *testing.T) {
	const header = "E0610 09:00:00.000000       1 file.go:1] "
	for _, m := range catalog.Messages {
		words := strings.ReplaceAll(m.Example, `"`, "")
		denial := `admission webhook "w" denied the request: ` + words
		counts := &faultCounter{counts: faultsOf(header + "write failed: " + denial + "\n" + header + `roles "` + words + `" not found` + "\n")}
		counts.count(parser.FaultsIn([]byte(denial), nil)...)
		counts.count(parser.FaultsIn([]byte("pods is forbidden: "+words), nil)...)
		for fault := range counts.counts {
			if name, _, _ := strings.Cut(fault, " "); catalog.MessageNamed(name) != nil {
				t.Errorf("quoting %s gives %s", m.Name, fault)
			}
		}
	}
}

func TestStatusMessagesOfTheAuditLog(t *testing.T) {
	for message, want := range map[string]parser.Fault{
		"Internal error occurred: failed to allocate a serviceIP: range is full":              {Kind: "service_ips_exhausted"},
		"Internal error occurred: failed to allocate a nodePort: range is full":               {Kind: "node_ports_exhausted"},
		"rpc error: code = Unknown desc = database or disk is full":                           {Kind: "datastore_disk_full"},
		"error dialing backend: remote error: tls: internal error":                            {Kind: "kubelet_without_certificate"},
		`Get "https://10.0.0.5:10250/containerLogs/a/b/c": remote error: tls: internal error`: {Kind: "kubelet_without_certificate", Subject: "10.0.0.5:10250"},
	} {
		if got := parser.FaultsIn([]byte(message), nil); !slices.Equal(got, []parser.Fault{want}) {
			t.Errorf("%s: got %v, want %v", message, got, want)
		}
	}
}

func TestTheManualListsTheMessages(t *testing.T) {
	const marker = "<!-- `make generate` writes the rest of this page from internal/catalog. -->\n"
	page, err := os.ReadFile(testlog.Root(t, "docs", "messages.md"))
	testlog.Must(t, err)
	prose, _, _ := strings.Cut(string(page), marker)
	var table strings.Builder
	table.WriteString("\n| Name | The line says | Gives | Meaning and first step |\n|---|---|---|---|\n")
	for _, m := range catalog.Messages {
		var phrases []string
		for _, phrase := range m.Match {
			first, _, _ := strings.Cut(phrase, "|")
			phrases = append(phrases, strings.TrimSpace(first))
		}
		gives, program := "a finding", "the program"
		if m.Cause != "" {
			gives = fmt.Sprintf("`%s`, %s", m.Cause, m.Severity)
		}
		if m.Lasting > 0 {
			gives += fmt.Sprintf(", after %.0f s", m.Lasting.Seconds())
		}
		words := strings.NewReplacer("{program}", program, "{subject}", "`"+cmp.Or(m.ExampleSubject, "NAME")+"`").Replace(m.Summary + " " + m.Next)
		fmt.Fprintf(&table, "| `%s` | `%s` | %s | %s |\n", m.Name, strings.Join(phrases, " ... "), gives, strings.ToUpper(words[:1])+words[1:])
	}
	testlog.Golden(t, "docs/messages.md", []byte(prose+marker+table.String()))
}
