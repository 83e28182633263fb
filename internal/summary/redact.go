package summary

import (
	"slices"
	"strings"
	"unicode"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Redacted returns a copy with stand-ins for people, addresses and the names of objects, and without quoted text.
// What is judged from the copy cannot give any of them away. Like a Cut, it is only for reading, until the next fact.
func (s *Summary) Redacted() *Summary {
	r := redactor{sources: map[*analysis.Source]*analysis.Source{}, logs: map[*analysis.Log]*analysis.Log{}, files: map[*analysis.File]*analysis.File{}, keys: map[key]key{}}
	c, a := *s, *s.analysis
	a.Sources = mapped(a.Sources, r.source)
	c.analysis, c.latest, c.Slices, c.folded = &a, nil, mapped(s.Slices, r.slice), *r.slice(&s.folded)
	c.slowest.requests = mapped(s.slowest.requests, r.request)
	c.marks.all = mapped(s.marks.all, func(m Mark) Mark {
		m.At.File, m.Source = r.file(m.At.File), r.source(m.Source)
		return m
	})
	c.stalls.waiting = mapped(s.stalls.waiting, func(w wait) wait {
		w.longest.at = r.place(w.longest.at)
		return w
	})
	c.stalls.hits = mapped(s.stalls.hits, func(old *hit) *hit {
		h := *old
		h.longest.at, h.apiservers = r.place(h.longest.at), mapped(h.apiservers, r.source)
		return &h
	})
	return &c
}

func mapped[T any](all []T, change func(T) T) []T {
	changed := make([]T, len(all))
	for i, item := range all {
		changed[i] = change(item)
	}
	return changed
}

// redactor remembers its copies, so that what was the same stays the same.
type redactor struct {
	sources map[*analysis.Source]*analysis.Source
	logs    map[*analysis.Log]*analysis.Log
	files   map[*analysis.File]*analysis.File
	keys    map[key]key
}

func (r redactor) slice(old *Slice) *Slice {
	s := *old
	s.tallies, s.rows, s.named = make(map[key]*Tally, len(old.tallies)), [topicCount]int32{}, [topicCount]int32{}
	for _, tally := range old.tallies {
		t := *tally
		t.key, t.First.File, t.Last.File, t.Slowest.File = r.key(t.key), r.file(t.First.File), r.file(t.Last.File), r.file(t.Slowest.File)
		t.Text = ""
		switch same := s.tallies[t.key]; {
		case same != nil:
			sum := &Tally{key: t.key}
			sum.Add(same)
			sum.Add(&t)
			s.tallies[t.key] = sum
		case t.key == tally.key && t.Text == tally.Text && t.First == tally.First && t.Last == tally.Last && t.Slowest == tally.Slowest:
			// Most of a full summary is the audit log's tallies of service accounts, which need no copy.
			s.put(tally)
		default:
			s.put(new(t))
		}
	}
	return &s
}

func (r redactor) key(old key) key {
	if k, known := r.keys[old]; known {
		return k
	}
	names := strings.Split(old.names, separator)
	switch old.Topic {
	case Users, Calls, Rewrites, Deprecated:
		// Request lines have the client in place of the user.
		if old.Source.Kind == frame.Audit {
			names[0] = userStandIn(names[0])
		}
		if old.Topic == Rewrites {
			names[2] = objectStandIn(names[2])
		}
	case Leases, MissingNamespaces, Services:
		names[0] = objectStandIn(names[0])
	case WebhookServices:
		names[1] = objectStandIn(names[1])
	case EtcdEvents:
		names[0] = addressStandIn(names[0])
	case Faults:
		names[0], names[1] = redactFault(parser.FaultKind(names[2]), names[0], names[1])
	}
	r.keys[old] = key{r.source(old.Source), strings.Join(names, separator), old.Topic}
	return r.keys[old]
}

// redactFault takes the subject of a kind that it does not know for an address.
func redactFault(kind parser.FaultKind, subject, reason string) (string, string) {
	switch kind {
	case parser.FaultAdmissionWebhook, parser.FaultConversionWebhook, parser.FaultAggregatedAPI, parser.FaultTimeout:
		return subject, reason
	case parser.FaultHealthCheck:
		return subject, ""
	case parser.FaultCredentials:
		return standIn("serial", subject), reason
	case parser.FaultEncryption:
		return standIn("key", subject), reason
	}
	return addressStandIn(subject), reason
}

func (r redactor) request(old *slowRequest) *slowRequest {
	q := *old
	q.at, q.Namespace, q.Name, q.User = r.place(q.at), objectStandIn(q.Namespace), objectStandIn(q.Name), userStandIn(q.User)
	q.UserAgent = leading(q.UserAgent, "-_.")
	q.Steps = mapped(q.Steps, func(step Step) Step {
		// Some versions put a path or a key after the name. A span's detail is its webhook, and a step's an error.
		if step.Name = strings.TrimSpace(leading(step.Name, " -_()=,")); !step.IsSpan {
			step.Detail = ""
		}
		return step
	})
	return &q
}

// leading returns the text before the first character that is no letter, no digit and none of some others.
func leading(text, others string) string {
	if end := strings.IndexFunc(text, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(others, c)
	}); end >= 0 {
		return text[:end]
	}
	return text
}

func (r redactor) place(p analysis.Place) analysis.Place {
	p.Source, p.File = r.source(p.Source), r.file(p.File)
	return p
}

func (r redactor) file(old *analysis.File) *analysis.File {
	if old == nil || r.files[old] != nil {
		return r.files[old]
	}
	f := *old
	if f.Name, r.files[old] = RedactPath(f.Name), &f; f == *old {
		r.files[old] = old
	}
	return r.files[old]
}

func (r redactor) source(old *analysis.Source) *analysis.Source {
	if old == nil || r.sources[old] != nil {
		return r.sources[old]
	}
	s := *old
	r.sources[old] = &s
	// A source is named after its file, or else after its node.
	if s.Name == "stdin" || strings.HasSuffix(s.Log.Origin.Log, s.Name) {
		s.Name = RedactPath(s.Name)
	} else {
		s.Name = standIn("node", s.Name)
	}
	if s.Kind != frame.Apiserver && s.Name == old.Name && isHarmless(s.Log) {
		r.sources[old] = old
		return old
	}
	s.Log, s.FirstJump, s.WrongZone = r.log(s.Log), r.place(s.FirstJump), r.place(s.WrongZone)
	s.All = mapped(s.All, func(old *analysis.Run) *analysis.Run {
		run := *old
		run.Start, run.Shutdown = r.place(run.Start), r.place(run.Shutdown)
		return &run
	})
	return &s
}

func isHarmless(l *analysis.Log) bool {
	return len(l.Sources) == 1 && len(l.Skips) == 0 && !slices.ContainsFunc(l.Files, func(f analysis.File) bool { return RedactPath(f.Name) != f.Name })
}

func (r redactor) log(old *analysis.Log) *analysis.Log {
	if r.logs[old] != nil {
		return r.logs[old]
	}
	l := *old
	r.logs[old] = &l
	l.Sources, l.Files = mapped(l.Sources, r.source), slices.Clone(l.Files)
	for i := range l.Files {
		l.Files[i] = *r.file(&old.Files[i])
	}
	l.Skips = mapped(l.Skips, func(skip analysis.Skip) analysis.Skip {
		skip.First, skip.Excerpt = r.place(skip.First), ""
		return skip
	})
	return &l
}
