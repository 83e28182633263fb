package tables

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
)

// Only narrows the tables to one client's requests, or to one request. The zero value keeps all.
type Only struct {
	// User is a user's name, the last part of a service account's, or the product name in a User-Agent.
	User    string
	AuditID string
}

func (o Only) keeps(auditID []byte, names ...[]byte) bool {
	return (o.AuditID == "" || o.AuditID == string(auditID)) && (o.User == "" || slices.ContainsFunc(names, func(name []byte) bool {
		return string(name) == o.User || string(name[bytes.LastIndexByte(name, ':')+1:]) == o.User
	}))
}

// Match is what one log says of a request that was asked for.
type Match struct {
	// Log is one of LogKinds.
	Log     string  `json:"log"`
	Seconds Seconds `json:"seconds"`
	Text    string  `json:"text"`
	Evidence
}

type match struct {
	at            analysis.Place
	took          time.Duration
	text, auditID string
	failed        bool
	// key is that of a call of etcd.
	key string
}

// matches keeps the failed and the slowest, and the latest slow calls of etcd, which knows no audit IDs.
type matches struct{ kept, etcd []match }

func (m *matches) add(found match) {
	if m.kept = append(m.kept, found); len(m.kept) >= 2*maxRows {
		m.kept = m.worst(maxRows)
	}
}

func (m *matches) worst(n int) []match {
	rank := func(m match) time.Duration { return m.took + map[bool]time.Duration{true: time.Hour}[m.failed] }
	sorted := slices.SortedStableFunc(slices.Values(m.kept), func(a, b match) int { return cmp.Compare(rank(b), rank(a)) })
	return sorted[:min(n, len(sorted))]
}

func (s *Summary) matchRequest(q *analysis.Request, who, resource []byte) {
	sort, object := Users.sortOf(0, q.Source.Kind), bytes.Trim(slices.Concat(q.Namespace, []byte{'/'}, q.Name), "/")
	text := fmt.Sprintf("%s %s %s by %s: %d", q.Verb, signal.Clean(resource), s.Policy.Show(catalog.Object, signal.Clean(object)), s.Policy.Show(sort, signal.Clean(who)), q.Code)
	if most := slices.Max(q.Phases[:]); most > 0 {
		text += fmt.Sprintf(", with %s in the phase %s", signal.SecondsOf(most), analysis.Phase(slices.Index(q.Phases[:], most)))
	}
	// What refuses an object may quote it.
	if (q.Code >= http.StatusInternalServerError || outcomeOf(q) == Forbidden) && string(q.Resource) != "secrets" {
		text += " " + s.Policy.Keep(q.Message)
	}
	s.matches.add(match{at: q.Place, took: q.Duration * map[bool]time.Duration{false: 1}[q.Stream], text: text, auditID: string(q.AuditID), failed: q.Code >= http.StatusBadRequest})
	for _, call := range s.matches.etcd {
		if len(q.Name) > 0 && strings.HasSuffix(call.key, "/"+string(object)) && call.at.Time.After(q.Time.Add(-q.Duration)) && call.at.Time.Add(-call.took).Before(q.Time) {
			s.matches.add(call)
		}
	}
}

func (s *Summary) matchEtcd(f *analysis.EtcdFact) {
	const latest = 1024
	call := match{at: f.Place, took: f.Took, text: f.Request.Operation + " of the same object at that time", key: string(f.Request.Key)}
	s.matches.etcd = append(s.matches.etcd[max(len(s.matches.etcd)-latest, 0):], call)
}

func (s *Summary) fillMatches(t *Tables, top int) {
	if s.Only == (Only{}) {
		return
	}
	t.Matches = []Match{}
	for _, m := range s.matches.worst(top) {
		t.Matches = append(t.Matches, Match{LogKinds[m.at.Source.Kind], signal.SecondsOf(m.took), privacy.Quote(m.text), t.Evidence(PlaceOf(m.at), m.auditID)})
	}
	slices.SortStableFunc(t.Matches, func(a, b Match) int { return a.Time.Compare(b.Time.Time) })
}
