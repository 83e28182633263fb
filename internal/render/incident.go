package render

import (
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// whereOf says on which nodes an incident's cause is, and what is behind its culprit.
func whereOf(i *diagnosis.Incident) string {
	var sentences, instances []string
	if len(i.Nodes) > 0 {
		sentences = append(sentences, "The cause is on "+wording.List(i.Nodes, 3)+".")
	}
	for _, in := range i.Instances {
		switch {
		case in.Pod != "" && in.Node != "":
			instances = append(instances, "pod "+in.Pod+" on "+in.Node)
		case in.Pod != "":
			instances = append(instances, "pod "+in.Pod)
		case in.Address != "":
			instances = append(instances, in.Address)
		}
	}
	if len(instances) > 0 {
		sentences = append(sentences, "The requests came from "+wording.List(instances, 3)+".")
	}
	return strings.Join(sentences, " ")
}

func changesOf(i *diagnosis.Incident) (all []diagnosis.Reason) {
	for _, c := range i.Changes {
		c.Text = "Suspect: " + c.Text
		all = append(all, c.Reason)
	}
	return all
}

func effectsOf(i *diagnosis.Incident) (all []diagnosis.Reason) {
	for _, e := range i.Effects {
		all = append(all, e.Reason)
	}
	return all
}
