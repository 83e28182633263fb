package report

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const (
	policyOpen   = "open"
	policyClosed = "closed"
	// maxServices bounds a table whose overflow costs only a remark in the verdict.
	maxServices = 4096
)

// failures answers: what went wrong, other than being slow?
type failures struct {
	webhooks            tally[WebhookFailure]
	denials, errors     tally[NamedOccurrences]
	namespaces, unknown tally[Message]
	unexplained         tally[Message]
	// recovered counts the panics that the apiserver outlived.
	recovered int
	// services holds when each "namespace/name" was last given a cluster IP.
	services map[string]Evidence
}

func newWebhookFailure(k key) *WebhookFailure {
	return &WebhookFailure{Webhook: k.names[0], Policy: k.classes[0], Reason: k.classes[1]}
}

func newNamedOccurrences(k key) *NamedOccurrences { return &NamedOccurrences{Name: k.names[0]} }

func newMessage(k key) *Message { return &Message{Name: k.names[0], Level: k.classes[0]} }

// add goes by time, as the records of several apiservers come in no order.
func (o *Occurrences) add(at Evidence, text []byte) {
	if o.Count++; o.Count == 1 || at.Time.Before(o.First.Time.Time) {
		o.First, o.Text = at, excerpt(text)
	}
	if o.Count == 1 || !at.Time.Before(o.Last.Time.Time) {
		o.Last = at
	}
}

func (o *Occurrences) merge(other Occurrences) {
	if o.Count == 0 || other.First.Time.Before(o.First.Time.Time) {
		o.First, o.Text = other.First, other.Text
	}
	if o.Count == 0 || other.Last.Time.After(o.Last.Time.Time) {
		o.Last = other.Last
	}
	o.Count += other.Count
}

// failure takes the kind of error that the analysis has found in the record, if any.
func (s *source) failure(r *parser.Record, kind parser.ErrorKind) {
	all := &s.b.failures
	if r.Level == parser.Fatal || r.Kind == parser.KindExit {
		s.b.runs.crashes.add(s.evidence(r), r.Text)
		if r.Error == parser.ErrorPanic && kind == "" {
			// It is the panic just before that has ended the process.
			all.recovered = max(all.recovered-1, 0)
		}
	} else if kind == parser.ErrorPanic {
		all.recovered++
	}
	if r.MissingNamespace != "" {
		s.message(all.namespaces.row(named([]byte(r.MissingNamespace)), newMessage), r)
	}
	switch {
	case kind != "":
		at := s.evidence(r)
		all.errors.row(named([]byte(kind)), newNamedOccurrences).add(at, r.Text)
		s.b.marks.add(markError, r.Time, 0, mark{what: string(kind), who: s.about.Name, where: at})
	case r.Kind == parser.KindWebhookFailure:
		s.webhookFailure(r)
	case r.Kind == parser.KindWebhookDenial:
		all.denials.row(named([]byte(r.Webhook.Name)), newNamedOccurrences).add(s.evidence(r), denialOf(r.Text))
	case r.Kind == parser.KindOther && r.Level > parser.Info && r.MissingNamespace == "":
		s.message(all.unknown.row(&rawKey{[3][]byte{r.Source}, [2]string{r.Level.String()}}, newMessage), r)
	}
}

func isEtcdError(kind string) bool { return strings.HasPrefix(kind, "etcd_") }

func (s *source) message(m *Message, r *parser.Record) {
	at, text := s.evidence(r), r.Text
	if r.Kind == parser.KindTrace {
		// Of a whole trace, only its client is news here.
		if text = nil; r.Trace.Request != nil {
			at = at.of(r.Trace.Request.AuditID)
			if m.Count == 0 || r.Time.Before(m.First.Time.Time) {
				text = append([]byte("in a slow request of "), r.Trace.Request.UserAgent...)
			}
		}
	}
	m.addIn(s.run.phaseAt(r.Time), at, text)
}

func (m *Message) addIn(p phase, at Evidence, text []byte) {
	m.add(at, text)
	switch p {
	case phaseShutdown:
		m.AtShutdown++
	case phaseStartUp:
		m.AtStartUp++
	}
}

func (s *source) webhookFailure(r *parser.Record) {
	policy, kind := policyClosed, markFailedClosed
	if r.Webhook.FailedOpen {
		policy, kind = policyOpen, markFailedOpen
	}
	at := s.evidence(r)
	row := s.b.failures.webhooks.row(&rawKey{[3][]byte{[]byte(r.Webhook.Name)}, [2]string{policy, string(r.Webhook.Reason)}}, newWebhookFailure)
	// The line says three times that it failed, and twice the name, before it says why.
	cause := r.Text
	if _, rest, ok := bytes.Cut(cause, []byte(`": `)); ok {
		cause = bytes.TrimPrefix(rest, []byte("failed to call webhook: "))
	}
	row.add(at, cause)
	s.b.marks.add(kind, r.Time, 0, mark{what: row.Webhook, who: row.Reason, where: at})
}

// denialOf returns a denial's message out of the Go syntax around it, or else all the text.
func denialOf(text []byte) []byte {
	i := bytes.Index(text, []byte("denied the request"))
	if i < 0 {
		return text
	}
	message, _, _ := bytes.Cut(text[i:], []byte(`", Reason:`))
	return message
}

// noteService reads `"allocated clusterIPs" service="namespace/name" ...`.
func (f *failures) noteService(text []byte, at Evidence) {
	_, rest, _ := bytes.Cut(text, []byte(` service="`))
	if name, _, ok := bytes.Cut(rest, []byte{'"'}); ok && len(f.services) < maxServices {
		if f.services == nil {
			f.services = map[string]Evidence{}
		}
		f.services[clean(name)] = at
	}
}

// serviceOf returns the "namespace/name" in an error's "https://name.namespace.svc:443/", or "".
func serviceOf(errorText string) string {
	_, url, _ := strings.Cut(errorText, "https://")
	host, _, ok := strings.Cut(url, ".svc:")
	name, namespace, dotted := strings.Cut(host, ".")
	if !ok || !dotted {
		return ""
	}
	return namespace + "/" + name
}

func (f *failures) fill(r *Report) {
	often := func(o *NamedOccurrences) float64 { return float64(o.Count) }
	oftenSaid := func(m *Message) float64 { return float64(m.Count) }
	r.WebhookDenials, r.Errors = f.denials.sorted(often), f.errors.sorted(often)
	r.MissingNamespaces, r.UnexplainedErrors = f.namespaces.sorted(oftenSaid), f.unexplained.sorted(oftenSaid)

	// What matters most goes first, so that --top cannot hide it behind what is frequent.
	r.WebhookFailures = f.webhooks.sorted(func(w *WebhookFailure) float64 { return float64(w.Count) })
	slices.SortStableFunc(r.WebhookFailures, func(a, b WebhookFailure) int { return cmp.Compare(a.rank(), b.rank()) })
	r.UnknownMessages = f.unknown.sorted(oftenSaid)
	levels := []string{parser.Fatal.String(), parser.Error.String(), parser.Warning.String()}
	slices.SortStableFunc(r.UnknownMessages, func(a, b Message) int {
		return cmp.Compare(slices.Index(levels, a.Level), slices.Index(levels, b.Level))
	})

	r.noteOverflow(f.webhooks.overflowed, "kinds of webhook failure")
	r.noteOverflow(f.denials.overflowed, "webhooks that denied requests")
	r.noteOverflow(f.namespaces.overflowed, "missing namespaces")
	r.noteOverflow(f.unexplained.overflowed, "sources of errors without a logged cause")
	r.noteOverflow(f.unknown.overflowed, "sources of unknown messages")
}

// canceled means that the client left, which is not the webhook's fault.
func (w *WebhookFailure) canceled() bool { return w.Reason == string(parser.WebhookCanceled) }

func (w *WebhookFailure) rank() int {
	switch {
	case w.canceled():
		return 2
	case w.Policy == policyOpen:
		return 1
	}
	return 0
}
