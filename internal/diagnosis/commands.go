package diagnosis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

var needsNoQuotes = regexp.MustCompile(`^\w[\w.:/@-]*$`)

// quoted makes text from a log one word of a shell command, and never an option.
func quoted(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(strings.TrimLeft(text, "-"), "'", `'\''`) + "'"
}

// blame names the client whose load a sign is, and says how to stop it.
func (i *Incident) blame(s *sign) {
	i.Culprit, i.CulpritIsUser = s.subject, s.Source.Kind == frame.Audit
	// To stop or confine the cluster's own parts would do more harm than their load.
	own := slices.ContainsFunc([]string{"system:node:", "system:kube-", "system:apiserver", "system:serviceaccount:kube-system:"}, func(prefix string) bool {
		return strings.HasPrefix(i.Culprit, prefix)
	})
	switch {
	case !i.CulpritIsUser:
		i.Next = "Find the workload with that User-Agent, and scale it down."
		i.Missing = append(i.Missing, "The audit log, which tells the user behind that User-Agent.")
	case own:
		i.Next = "It is part of the cluster itself, so read its own log for why it does so before you stop it."
	default:
		i.Next, i.Command = "Stop that client or scale it down, or confine it with this FlowSchema.", advice.Confine(i.Culprit, "")
	}
}

const etcdStatus = "etcdctl endpoint status --cluster --write-out=table"
