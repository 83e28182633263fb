package tables

import (
	"bytes"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// The policies of a webhook that failed.
const (
	PolicyOpen    = "open"
	PolicyClosed  = "closed"
	PolicyUnknown = "unknown"
)

// StageNames are those that tallies have for an analysis.Stage.
var StageNames = [...]string{analysis.Running: "", analysis.Starting: "start-up", analysis.Stopping: "shutdown"}

// note counts a record, and keeps the text of the first as it is: cleaning can wait for the few that are shown.
func (s *Summary) note(f *analysis.Fact, text []byte, topic Topic, names ...[]byte) *Tally {
	t := s.tally(f.Place(), topic, names...)
	if t.add(PlaceOf(f.Place()), 0, nil) {
		t.Text = s.Policy.Keep(text)
	}
	return t
}

func (s *Summary) fault(at analysis.Place, fault parser.Fault, stage analysis.Stage, text []byte) {
	s.sign(at.Time)
	if fault.Kind == parser.FaultHealthCheck {
		// Its reason is the check's own words.
		fault.Reason = privacy.Quote(s.Policy.Keep([]byte(fault.Reason)))
	}
	t := s.tally(at, Faults, []byte(s.Policy.Show(signal.KindOf(fault).Meaning().Subject, signal.Clean(fault.Subject))), []byte(fault.Reason), []byte(fault.Kind), []byte(StageNames[stage]))
	if t.add(PlaceOf(at), 0, nil) {
		t.Text = s.Policy.Keep(text)
	}
}

// faultText leaves out a trace, which is long and mostly the client's.
func faultText(f *analysis.Fact) []byte {
	if f.Kind == parser.KindTrace {
		return nil
	}
	return f.Text
}

func (s *Summary) event(f *analysis.Fact) {
	var event string
	switch {
	case f.Lifecycle == parser.LifecycleStarted:
		event = eventStartUp
		s.sign(f.Time)
	case f.Lifecycle == parser.LifecycleShutdown:
		event = eventShutdown
	// The built-in groups are registered before the apiserver serves.
	case f.Lifecycle == parser.LifecycleAPIRegistered && (f.Source.Current().Served || f.Source.Current().Version == ""):
		event = eventAPIRegistered
	case IsEtcdError(string(f.Failure)):
		event = eventEtcdError
	default:
		return
	}
	s.note(f, nil, Events, []byte(event))
}

// IsEtcdError takes a parser.ErrorKind.
func IsEtcdError(kind string) bool { return strings.HasPrefix(kind, "etcd_") }

func (s *Summary) message(f *analysis.Fact) {
	stage := func() []byte { return []byte(StageNames[f.Stage()]) }
	if f.Level == parser.Fatal || f.Kind == parser.KindExit {
		s.sign(f.Time)
		s.note(f, f.Text, Deaths, []byte(f.Error), stage())
	}
	if f.MissingNamespace != "" {
		s.missingNamespace(f, stage())
	}
	switch {
	case f.Failure != "":
		s.sign(f.Time)
		s.note(f, f.Text, Errors, []byte(f.Failure))
	case f.Kind == parser.KindWebhookFailure:
		s.sign(f.Time)
		s.webhookFailure(f)
	case f.Kind == parser.KindWebhookDenial:
		s.note(f, nil, WebhookDenials, []byte(f.Webhook.Name))
	case f.Kind == parser.KindCanceled:
		s.note(f, nil, Canceled, nil)
	case f.Kind == parser.KindOther && f.Level > parser.Info && f.MissingNamespace == "":
		s.note(f, f.Text, Unknown, f.Record.Source, []byte(f.Level.String()), stage())
	case f.Leftover():
		s.note(f, f.Text, Leftovers, f.Record.Source, stage())
	}
}

func (s *Summary) missingNamespace(f *analysis.Fact, stage []byte) {
	text := f.Text
	if f.Kind == parser.KindTrace {
		// Of a whole trace, only its client is news here.
		if text = nil; f.Trace.Request != nil {
			text = append([]byte("in a slow request of "), f.Trace.Request.UserAgent...)
		}
	}
	if t := s.note(f, text, MissingNamespaces, []byte(f.MissingNamespace), stage); t.Count == 1 && f.Traced != nil {
		t.AuditID = signal.Clean(f.Traced.AuditID)
	}
}

func (s *Summary) webhookFailure(f *analysis.Fact) {
	// The line says three times that it failed, and twice the name, before it says why.
	cause := f.Text
	if _, rest, ok := bytes.Cut(cause, []byte(`": `)); ok {
		cause = bytes.TrimPrefix(rest, []byte("failed to call webhook: "))
	}
	s.note(f, cause, WebhookFailures, []byte(f.Webhook.Name), []byte(f.Webhook.Policy()), []byte(f.Webhook.Reason))
}
