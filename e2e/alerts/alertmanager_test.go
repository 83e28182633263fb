package alerts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

// matchers are in Alertmanager's spelling, and read from the operator's as well.
type matchers []string

func (m *matchers) UnmarshalYAML(node *yaml.Node) error {
	for _, item := range node.Content {
		var parts struct {
			Name, Value string
			MatchType   string `yaml:"matchType"`
		}
		if item.Kind == yaml.ScalarNode {
			*m = append(*m, item.Value)
		} else if err := item.Decode(&parts); err != nil {
			return err
		} else {
			*m = append(*m, fmt.Sprintf("%s%s%q", parts.Name, parts.MatchType, parts.Value))
		}
	}
	return nil
}

type route struct {
	Matchers matchers `yaml:",omitempty"`
	Receiver string
	Routes   []route `yaml:",omitempty"`
}

type inhibitRule struct {
	Source matchers `yaml:"source_matchers"`
	Target matchers `yaml:"target_matchers"`
	Equal  []string
}

// routing is a configuration whose receivers send nothing.
type routing struct {
	Route        route
	Receivers    []struct{ Name string }
	InhibitRules []inhibitRule `yaml:"inhibit_rules"`
}

// asTheOperatorWritesIt adds the object's namespace to its route and to both sides of each inhibit rule, as
// pkg/alertmanager/amcfg.go does by default, under a main route that drops everything.
func asTheOperatorWritesIt(t *testing.T, path string) routing {
	t.Helper()
	object := readYAML[struct {
		Metadata struct{ Namespace string }
		Spec     struct {
			Route        route
			Receivers    []struct{ Name string }
			InhibitRules []struct {
				Source matchers `yaml:"sourceMatch"`
				Target matchers `yaml:"targetMatch"`
				Equal  []string
			} `yaml:"inhibitRules"`
		}
	}](t, path)
	spec, own := object.Spec, "namespace="+object.Metadata.Namespace
	spec.Route.Matchers = append(spec.Route.Matchers, own)
	config := routing{Route: route{Receiver: "nobody", Routes: []route{spec.Route}}, Receivers: spec.Receivers}
	for _, r := range spec.InhibitRules {
		config.InhibitRules = append(config.InhibitRules, inhibitRule{append(r.Source, own), append(r.Target, own), r.Equal})
	}
	return config
}

func TestAlertmanagerRoutesAndInhibitsInBothForms(t *testing.T) {
	plain := harness.RepoPath("deploy", "alertmanager", "alertmanager.yaml")
	harness.Run(t, "amtool", "check-config", plain)
	for name, config := range map[string]routing{
		"alertmanager.yaml":  readYAML[routing](t, plain),
		"AlertmanagerConfig": asTheOperatorWritesIt(t, harness.RepoPath("deploy", "alertmanager", "alertmanagerconfig.yaml")),
	} {
		t.Run(name, func(t *testing.T) {
			text, err := yaml.Marshal(config)
			if err != nil {
				t.Fatal(err)
			}
			path := harness.WriteFile(t, filepath.Join(t.TempDir(), "alertmanager.yaml"), string(text))
			expectRoutes(t, path)
			expectInhibitions(t, path)
		})
	}
}

func expectRoutes(t *testing.T, config string) {
	t.Helper()
	for alert, receiver := range map[string]string{
		"Incident critical": "people", "Incident warning": "people", "EtcdSlow warning": "people", "ExporterDown warning": "people",
		"EtcdFillingUp warning": "tickets", "RemovedAPIInUse info": "tickets", "Restarted info": "nobody",
	} {
		name, severity, _ := strings.Cut(alert, " ")
		harness.Run(t, "amtool", "config", "routes", "test", "--config.file="+config, "--verify.receivers="+receiver,
			"alertname="+alertPrefix+name, "severity="+severity, "namespace=kube-system")
	}
}

// expectInhibitions gives each cause, at each severity, a cluster in which both latency alerts fire too.
func expectInhibitions(t *testing.T, config string) {
	t.Helper()
	address := harness.FreeAddress(t)
	harness.Start(t, exec.Command(harness.Tool(t, "prometheus-alertmanager"),
		"--config.file="+config, "--storage.path="+t.TempDir(), "--web.listen-address="+address, "--cluster.listen-address=",
	)).WaitReady(t, harness.Client, "http://"+address+"/-/ready")

	type alert struct {
		Labels harness.Labels `json:"labels"`
	}
	var alerts []alert
	want := map[string]bool{}
	for cause, explained := range explains {
		for _, severity := range []string{"warning", "critical"} {
			cluster, slow := cause+"/"+severity, strings.Contains(explained, "EtcdSlow")
			add := func(name, severity, cause string, inhibited bool) {
				alerts = append(alerts, alert{harness.Labels{"alertname": alertPrefix + name, "severity": severity, "cause": cause, "cluster": cluster, "namespace": "kube-system"}})
				if inhibited {
					want[cluster+" "+alertPrefix+name] = true
				}
			}
			add("Incident", severity, cause, false)
			add("EtcdSlow", "warning", "", slow)
			add("EtcdVerySlow", "critical", "", slow && severity == "critical")
		}
	}
	body, err := json.Marshal(alerts)
	if err != nil {
		t.Fatal(err)
	}
	response, err := harness.Client.Post("http://"+address+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("post the alerts: %v, %v", response, err)
	}
	harness.Eventually(t, 20*time.Second, "what an incident explains is inhibited, and nothing else", func() error {
		var inhibited []alert
		if err := json.Unmarshal([]byte(harness.Run(t, "amtool", "alert", "query", "--inhibited", "--output=json", "--alertmanager.url=http://"+address)), &inhibited); err != nil {
			return err
		}
		got := map[string]bool{}
		for _, a := range inhibited {
			got[a.Labels["cluster"]+" "+a.Labels["alertname"]] = true
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
}
