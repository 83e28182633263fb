package backfill

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

// DefaultJob is the job that the alerts and dashboards expect.
const DefaultJob = "apiserver-log-exporter"

type label struct{ name, value string }

func find(labels []label, name string) int {
	return slices.IndexFunc(labels, func(l label) bool { return l.name == name })
}

func parseLabels(pairs []string) ([]label, error) {
	var labels []label
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case value == "" || !utf8.ValidString(value):
			return nil, fmt.Errorf("--label %q: give a name and a value, such as cluster=ci", pair)
		case !model.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, model.ReservedLabelPrefix):
			return nil, fmt.Errorf("--label %q: a name is letters, digits and _, and starts with neither a digit nor __", pair)
		case name == model.BucketLabel:
			return nil, clash(name)
		case find(labels, name) >= 0:
			return nil, fmt.Errorf("--label %s is given twice", name)
		}
		labels = append(labels, label{name, value})
	}
	return labels, nil
}

func clash(name string) error {
	return fmt.Errorf("--label %s: the metrics have a label of that name themselves; choose another", name)
}

// withDefaults adds the labels that a scrape would.
func withDefaults(given []label, instance string) []label {
	labels := slices.Clone(given)
	for _, l := range []label{{model.InstanceLabel, series.Clean(instance, len(instance)*utf8.UTFMax)}, {model.JobLabel, DefaultJob}} {
		if find(labels, l.name) < 0 {
			labels = append(labels, l)
		}
	}
	return labels
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (l label) String() string { return l.name + `="` + escaper.Replace(l.value) + `"` }
