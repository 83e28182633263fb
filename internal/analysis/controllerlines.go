package analysis

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// leaseExit is the last line of a process that has lost its lease.
const leaseExit ControllerEvent = "lease_exit"

// controllerRows know a message, in its plain form, by how it starts. The first that fits counts.
var controllerRows = []struct {
	start, with string
	event       ControllerEvent
	subject     *regexp.Regexp
}{
	{start: "starting version=", event: ControllerStarted, subject: versionInText},
	{start: "starting kubernetes scheduler", event: ControllerStarted, subject: versionInText},
	{start: "version: v1.", event: ControllerStarted, subject: versionInText},
	{start: "requested to terminate", event: ControllerStopped},
	{start: "command failed", with: "finished without leader elect", event: ControllerStopped},

	{start: "successfully acquired lease", event: LeaseAcquired},
	// A stop cancels the renewal, and from 1.36 ends in the words of a loss.
	{start: "failed to renew lease", with: "context canceled"},
	{start: "leaderelection lost/stopped"},
	{start: "failed to renew lease", event: LeaseLost},
	{start: "leaderelection lost", event: leaseExit},
	{start: "failed to update lock", event: LeaseCallFailed},
	{start: "failed to update lease", event: LeaseCallFailed},
	{start: "error retrieving resource lock", event: LeaseCallFailed},
	{start: "error retrieving lease lock", event: LeaseCallFailed},
	{start: "error initially creating le", event: LeaseCallFailed},

	{start: "waited ", with: "client-side throttling", event: Throttled},
	{start: "throttling request took ", event: Throttled},
	{start: "deletion of namespace ", event: NamespaceHangs, subject: regexp.MustCompile(`^deletion of namespace (\S+) failed|(?s:.*) namespace=(\S+)`)},
	{start: "controller detected that all nodes are not-ready", event: NodesNotReady},
	{start: "controller detected that zone", with: "disruption", event: NodesNotReady},
	{start: "deleting pod", with: "taint-eviction-controller", event: PodEvicted, subject: objectInText},
	{start: "noexecutetaintmanager is deleting pod", event: PodEvicted, subject: objectInText},
	// An event repeats what another record has said.
	{start: "event occurred"},
	{start: "event("},
	{start: "flag: "},
}

// answers are tried in this order. Those that are called need a URL of the API, as a controller also calls clouds and drivers.
var answers = []struct {
	answer  Answer
	called  bool
	phrases []string
}{
	{"", false, []string{"denied the request", "denied request"}},
	{AnswerDenied, false, []string{"exceeded quota", "failed quota", "violates podsecurity"}},
	{AnswerConflict, false, []string{"operation cannot be fulfilled"}},
	{AnswerForbidden, false, []string{"forbidden: user "}},
	{AnswerError, false, []string{"internal error occurred", "an error on the server"}},
	{AnswerUnauthorized, false, []string{": unauthorized", "err=unauthorized", "asked for the client to provide credentials"}},
	{AnswerUnreachable, true, []string{"dial tcp", "connection reset", "connection lost", ": eof", "unexpected eof", "goaway"}},
	{AnswerTimeout, true, []string{"deadline exceeded", "client.timeout", "handshake timeout", "i/o timeout"}},
	{AnswerTimeout, false, []string{"rate limiter wait returned", "request did not complete within", "unable to return a response in the time"}},
	{AnswerError, true, []string{"x509: ", "tls: "}},
}

var (
	versionInText = regexp.MustCompile(`\b(v\d+\.\d+\S*)`)
	waitInText    = regexp.MustCompile(`(?:^waited for | took | delay=)([0-9.hms]+)`)
	hostInText    = regexp.MustCompile(`https?://([^/ ]+)/(?:apis?|healthz|version)\b`)
	// objectInText is a queue's key, a reference in text or in JSON, or else the name in a conflict.
	objectInText = regexp.MustCompile(`(?:^sync |^error syncing \w+ |deleting pod: | (?:deployment|replicaset|pod|job|key)=)([a-z0-9-]+/[a-z0-9.-]+)|` +
		` (?:deployment|replicaset|pod|job)=\{name:([^,]+),namespace:([^}]+)\}`)
	nameInConflict = regexp.MustCompile(`cannot be fulfilled on \S+ ([a-z0-9.-]+)`)
	undiscovered   = regexp.MustCompile(`([a-z0-9-]+(?:\.[a-z0-9-]+)+)/(v\d\w*): ?(?:stale groupversion|the server is currently unable)`)
)

// plainText is the same for a message as text and as JSON, and in the versions before and after it was structured.
func plainText(text []byte) string {
	const longest = 4 << 10
	plain := slices.DeleteFunc(bytes.ToLower(text[:min(len(text), longest)]), func(c byte) bool { return c == '"' || c == '\\' })
	return string(bytes.TrimLeft(bytes.TrimPrefix(plain, []byte("unhandled error err=")), "<\n\t "))
}

// read fills in what a record means.
func (f *ControllerFact) read(r *parser.Record) {
	text := plainText(r.Text)
	for _, row := range controllerRows {
		if !strings.HasPrefix(text, row.start) || !strings.Contains(text, row.with) {
			continue
		}
		if f.Event = row.event; row.subject != nil {
			f.Subject = subjectIn(text, row.subject)
		}
		if f.Event == Throttled {
			f.Waited, _ = time.ParseDuration(subjectIn(text, waitInText))
		}
		if f.Event != LeaseCallFailed && f.Event != NamespaceHangs {
			return
		}
		break
	}
	if strings.Contains(text, "stale groupversion") || strings.Contains(text, "currently unable") {
		for _, m := range undiscovered.FindAllStringSubmatch(text, -1) {
			f.Faults = append(f.Faults, parser.Fault{Kind: parser.FaultAggregatedAPI, Subject: m[2] + "." + m[1], Reason: "service unavailable"})
		}
	}
	f.Answer = answerIn(text, len(f.Faults) > 0)
	switch {
	case f.Subject != "":
	case f.Answer == AnswerUnreachable:
		f.Subject = subjectIn(text, hostInText)
	case f.Answer == AnswerConflict, f.Answer == AnswerDenied:
		if f.Subject = subjectIn(text, objectInText); f.Subject == "" {
			f.Subject = subjectIn(text, nameInConflict)
		}
	}
	switch {
	case f.Event != "":
	case r.Level == parser.Fatal, r.Kind == parser.KindExit:
		f.Event = ControllerDied
	case f.Answer != "":
		f.Event = CallFailed
	}
}

func answerIn(text string, hasFault bool) Answer {
	if hasFault {
		// The API has answered, and whatever was refused or timed out lies behind it.
		return AnswerError
	}
	for _, a := range answers {
		if slices.ContainsFunc(a.phrases, func(phrase string) bool { return strings.Contains(text, phrase) }) && (!a.called || hostInText.MatchString(text)) {
			return a.answer
		}
	}
	return ""
}

// subjectIn returns the group that matched. Two are a name and its namespace.
func subjectIn(text string, pattern *regexp.Regexp) string {
	groups := pattern.FindStringSubmatch(text)
	groups = slices.DeleteFunc(groups[min(len(groups), 1):], func(group string) bool { return group == "" })
	slices.Reverse(groups)
	subject := strings.Join(groups, "/")
	return strings.Clone(subject[:min(len(subject), maxNameBytes)])
}
