package harness

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// Prometheus is a running Prometheus server.
type Prometheus struct {
	*Process
	URL string
}

// StartPrometheus runs Prometheus with the given configuration text and an empty database.
func StartPrometheus(t testing.TB, config string, flags ...string) *Prometheus {
	t.Helper()
	return StartPrometheusOn(t, t.TempDir(), config, flags...)
}

// StartPrometheusOn is StartPrometheus on an existing data directory, such as a backfilled one.
func StartPrometheusOn(t testing.TB, dataDir, config string, flags ...string) *Prometheus {
	t.Helper()
	address := FreeAddress(t)
	args := append([]string{
		"--config.file=" + WriteFile(t, filepath.Join(t.TempDir(), "prometheus.yaml"), config),
		"--storage.tsdb.path=" + dataDir,
		"--web.listen-address=" + address,
	}, flags...)
	p := &Prometheus{Process: Start(t, exec.Command(Tool(t, "prometheus"), args...)), URL: "http://" + address}
	p.WaitReady(t, Client, p.URL+"/-/ready")
	return p
}

// Labels are a series' label values by name.
type Labels map[string]string

// Sample is one element of an instant query's result.
type Sample struct {
	Labels Labels `json:"metric"`
	Value  Value  `json:"value"`
}

// Value is a sample's value, which the API sends as [time, "value"].
type Value float64

// UnmarshalJSON implements [json.Unmarshaler].
func (v *Value) UnmarshalJSON(data []byte) error {
	var pair [2]json.RawMessage
	if err := json.Unmarshal(data, &pair); err != nil {
		return err
	}
	var text string
	if err := json.Unmarshal(pair[1], &text); err != nil {
		return err
	}
	value, err := strconv.ParseFloat(text, 64)
	*v = Value(value)
	return err
}

// Query evaluates an expression now. An invalid one fails the test.
func (p *Prometheus) Query(t testing.TB, expr string) []Sample {
	t.Helper()
	return PrometheusAPI[struct{ Result []Sample }](t, p, "query", url.Values{"query": {expr}}).Result
}

// QueryValue evaluates an expression that should have exactly one result.
func (p *Prometheus) QueryValue(t testing.TB, expr string) (float64, error) {
	t.Helper()
	samples := p.Query(t, expr)
	if len(samples) != 1 {
		return 0, fmt.Errorf("%s: want one result, got %v", expr, samples)
	}
	return float64(samples[0].Value), nil
}

// PrometheusAPI calls /api/v1/<endpoint> and decodes the data of its answer.
func PrometheusAPI[Data any](t testing.TB, p *Prometheus, endpoint string, params url.Values) Data {
	t.Helper()
	body, err := Get(Client, p.URL+"/api/v1/"+endpoint+"?"+params.Encode())
	if err != nil {
		t.Fatalf("%v\nparameters: %v", err, params)
	}
	var answer struct{ Data Data }
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		t.Fatalf("decode the answer to %s %v: %v", endpoint, params, err)
	}
	return answer.Data
}
