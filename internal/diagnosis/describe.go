package diagnosis

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// describe makes an incident of a record. Every figure comes from the record's own signs.
func (s *state) describe(r *record, saved bool) (i Incident, told bool) {
	// A quiet process may show only long after that it has outlived what looked like its last words.
	if !slices.ContainsFunc(r.own, func(c *sign) bool {
		log := s.logs[c.Origin]
		return !isDeath(c) || log.started >= c.Began || log.alive.Last <= c.Last+probed
	}) {
		return i, false
	}
	about, all := r.cause.About(), slices.Concat(r.own, r.symptoms)
	var end signal.Moment
	for _, log := range s.logs {
		end = max(end, log.to)
	}
	// A new apiserver shows within a moment whether etcd has gone too, as when their node has booted.
	if !saved && len(r.own.of(catalog.Killed)) == len(r.own) && end-r.time.from < time.Second {
		return i, false
	}
	i = Incident{
		Cause: r.cause, Culprit: r.culprit, Nodes: s.nodesOf(r.at), Recurrences: r.recurrences, Confidence: Likely, Changes: append([]Change{}, r.changes...),
		Start: signal.Time{Time: signal.TimeOf(r.time.from)}, End: signal.Time{Time: signal.TimeOf(min(r.time.to, max(end, r.time.from)))},
		Unfinished: saved && end-r.time.to <= max(r.rhythm*3/2, brief),
		Inner:      Inner{Quiet: max(min(r.rhythm, comesBack)*3/2, leastQuiet), Weight: all.weight(), Finding: r.trigger.Finding, Down: s.isDown(all)},
	}
	if r.cause == catalog.ApiserverStarved {
		// It shows that much later, and has to show for as long as any other if it is to page.
		i.Quiet += OthersShowWithin
	}
	i.ID = fmt.Sprintf("%s-%s-%04x", i.Start.Format(IDTime), r.cause, uint16(crc32.ChecksumIEEE([]byte(r.culprit))))
	// Of trouble that is all that a log holds, as in an excerpt, the length is unknown. What is serious within seconds then needs one line.
	log := s.logs[r.own[0].Origin]
	excerpt := i.Unfinished && (r.time.from-max(log.from, log.started)).Abs() <= brief && !r.ordinary
	serious := r.isSerious() || excerpt && r.grace < r.time.to && !r.harmless && slices.ContainsFunc(r.bars, func(b bar) bool {
		count := r.own.of(b.kind).count()
		return count > 0 && (count >= b.Count || b.Lasting <= 2*brief)
	})
	comingUp := r.grace >= r.time.to
	if told = serious || excerpt || !comingUp && r.trigger.Told || comingUp && r.serious && i.Unfinished; !told || r.cause == "" && !serious {
		return i, false
	}
	if r.fit >= stated {
		i.Confidence = Certain
	}
	i.Kinds, i.Timeline = kindsOf(all), r.timeline
	s.word(&i, r)
	i.countVictims(all)
	i.Severity = severityOf(r, all.but(func(c *sign) bool { return c.Actor == r.culprit && c.Actor != "" }), serious)
	i.Evidence, i.Effects = evidenceOf(r)
	i.Missing = slices.DeleteFunc(slices.Compact(append(slices.Clone(r.missing), r.trigger.Or(about.Words).Missing)), func(m string) bool { return m == "" })
	if partial := s.nodesHeardInPart(r.time); len(partial) > 0 && i.RequestsHit > 0 {
		i.Missing = append(i.Missing, "The audit log of "+wording.List(partial, len(partial))+" for a part of that time, without which the counts may be too low.")
	}
	if comingUp {
		i.Missing = append(i.Missing, "A later log: this is usual for some minutes while pods come up, and the log ends before then.")
	}
	s.blame(&i, r)
	return i, true
}

// nodesHeardInPart returns those whose audit log has a gap in some time or begins after it does, as a peer's does for an exporter that has just started.
func (s *state) nodesHeardInPart(t span) (nodes []string) {
	logs := s.covering(catalog.Audit, t)
	for _, o := range logs {
		reachesBack := func(other signal.Origin) bool { return other.Node == o.Node && s.logs[other].from <= t.from+brief }
		if o.Node != "" && (!slices.ContainsFunc(logs, reachesBack) || s.missed[o.Node].touches(t)) {
			nodes = append(nodes, o.Node)
		}
	}
	return slices.Compact(nodes)
}

// word fills in the sentences of the catalogue.
func (s *state) word(i *Incident, r *record) {
	words, main := r.trigger.Or(r.cause.About().Words), r.own.by(subjectOf)
	subject, first := cmp.Or(r.culprit, r.own.heaviest(subjectOf)), r.own[0]
	if r.trigger.Each == catalog.MainSubject && len(main) > 0 {
		subject, first = cmp.Or(r.own.heaviest(subjectOf), subject), main[0][0]
	}
	fill := strings.NewReplacer("{subject}", subject, "{program}", programName(first), "{reason}", r.own.heaviest(reasonOf))
	i.Summary, i.Next = tidy(fill.Replace(words.Summary)), tidy(fill.Replace(words.Next))
	if subject != "" || !strings.Contains(words.Command, "{subject}") {
		i.Command = strings.ReplaceAll(words.Command, "{subject}", advice.Quoted(subject))
	}
}

func programName(s *sign) string {
	if s.Program == catalog.Audit {
		return string(catalog.Apiserver)
	}
	return string(s.Program)
}

// tidy mends a sentence whose subject is not known.
var tidy = strings.NewReplacer(" ()", "", " (certificate )", "", " at  ", " ", " of  ", " ", "  ", " ").Replace

// isDown reports whether a program's end is the last that its log has.
func (s *state) isDown(all signs) bool {
	return slices.ContainsFunc(all, func(c *sign) bool {
		triggers := catalog.Triggers[c.Kind]
		return len(triggers) > 0 && triggers[0].Ends && c.Kind != catalog.Killed && s.logs[c.Origin].alive.Last <= c.Last+time.Second
	})
}

// severityOf is critical if requests failed, if a leader would have lost its lease, if very many were slow, or if
// storage kept being very slow for a known cause. The alert on that is critical, and would page beside a warning.
func severityOf(r *record, harm signs, serious bool) catalog.Severity {
	requests := harm.where(isRequest)
	failures := max(requests.where(isRefused).but(func(s *sign) bool { return s.Kind == catalog.Unauthorized || s.Kind == catalog.Forbidden }).total().Count,
		harm.of(catalog.EtcdTimedOut, catalog.DatastoreFailed, catalog.WebhookClosed).count())
	switch slow := requests.but(isRefused).total(); {
	case !serious || r.cause == "" || r.trigger.Severity == catalog.Info:
		return catalog.Info
	// What is chronic fails ever more requests, and is no worse for it.
	case slices.Contains([]catalog.Cause{catalog.AggregatedAPI, catalog.ConversionWebhook, catalog.ClientCredentials, catalog.WriteLoop}, r.cause) && r.trigger.Severity == "":
		return catalog.Warning
	case r.trigger.Severity == catalog.Critical, failures >= manyFailed, slow.Count >= manySlow, requests.total().Longest.Duration() >= renewDeadline,
		r.verySlow && !r.cause.About().Vague,
		harm.has(catalog.Died), r.symptoms.has(catalog.Killed, catalog.LostLease), harm.of(catalog.Killed).count() >= several:
		return catalog.Critical
	}
	return catalog.Warning
}

// evidenceOf says what an incident's own signs are, what its rule has noted, and what followed.
func evidenceOf(r *record) (evidence []Reason, effects []Effect) {
	const most, quotes = 4, " It says: "
	say := func(same signs) Reason {
		t, count := same.total(), same.count()
		text := strings.NewReplacer("{times}", wording.Times(count), "{requests}", wording.Count(count, "request"), "{lists}", wording.Count(count, "list"), "{longest}", t.Longest.String(), "{program}", programName(same[0]),
			"{subject}", wording.List(same.subjects(), 2)).Replace(t.Kind.Meaning().Says)
		if reasons := same.but(isRequest).but(func(s *sign) bool { return s.Kind == catalog.Stopped }).names(reasonOf); len(reasons) > 0 {
			text += ": " + wording.List(reasons, several)
		}
		if text = tidy(text) + "."; t.Text != "" {
			text += quotes + privacy.Quote(t.Text)
		}
		return Reason{text, t.At.Evidence()}
	}
	isTold := func(s *sign) bool { return s.Kind.Meaning().Says != "" && !isAgain(s) }
	for _, same := range r.own.where(isTold).by(kindOf) {
		evidence = append(evidence, say(same))
	}
	evidence = append(evidence[:min(len(evidence), most)], r.notes...)
	if waits := r.symptoms.of(catalog.InStorage, catalog.SlowInEtcd, catalog.DialFailed, catalog.EtcdTimedOut).by(kindOf); len(waits) > 0 && !r.cause.About().ByUser && !r.own.has(waits[0][0].Kind) {
		evidence = append(evidence, say(waits[0]))
	}
	effects = []Effect{}
	for _, same := range r.symptoms.where(func(s *sign) bool { return s.Kind.Meaning().Effect }).by(func(s *sign) string { return kindOf(s) + programOf(s) }) {
		e := Effect{same[0].Kind, same.count(), say(same)}
		// Only last words are worth their room here.
		if e.Kind != catalog.Died && e.Kind != catalog.EtcdDied {
			e.Text, _, _ = strings.Cut(e.Text, quotes)
		}
		effects = append(effects, e)
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return a.Time.Compare(b.Time.Time) })
	return evidence, effects
}

// nodesOf names the nodes of some signs. Where a log does not tell its node, it is named by its path, unless it is the only one.
func (s *state) nodesOf(at signs) []string {
	nodes := at.names(func(c *sign) string {
		var others []string
		for o := range s.logs {
			if o.Program == c.Program && o != c.Origin {
				others = append(others, path.Base(o.Log))
			}
		}
		switch {
		case c.Node != "" || len(others) == 0:
			return c.Node
		case slices.Contains(others, path.Base(c.Log)):
			return path.Base(path.Dir(c.Log))
		}
		return path.Base(c.Log)
	})
	slices.Sort(nodes)
	return append([]string{}, nodes...)
}

// maxVictims are named. The sentence counts them all.
const maxVictims = 100

func (i *Incident) countVictims(all signs) {
	requests := all.where(func(s *sign) bool {
		return isRequest(s) && (clientOf(s) != i.Culprit || i.Cause == catalog.ClientForbidden)
	})
	var names, harms []string
	i.Victims = []Victim{}
	for _, own := range requests.by(func(s *sign) string { return s.Actor }) {
		refused := own.where(isRefused).total().Count
		i.Victims = append(i.Victims, Victim{own[0].Actor, own.total().Count - refused, refused, own.total().Longest})
	}
	if i.RequestsHit = requests.total().Count; i.RequestsHit == 0 {
		return
	}
	slices.SortStableFunc(i.Victims, func(a, b Victim) int { return cmp.Compare(b.Slow+b.Refused, a.Slow+a.Refused) })
	for _, v := range i.Victims {
		names = append(names, wording.Counted(v.Name, v.Slow+v.Refused))
	}
	if slow := requests.but(isRefused).total(); slow.Count > 0 {
		harms = append(harms, fmt.Sprintf("%s took from 0.5 s to %s", wording.Count(slow.Count, "request"), slow.Longest))
	}
	if failed := requests.where(isRefused).total(); failed.Longest.Duration() >= signal.Objective {
		harms = append(harms, fmt.Sprintf("%s failed after up to %s", wording.Count(failed.Count, "request"), failed.Longest))
	} else if failed.Count > 0 {
		harms = append(harms, wording.Count(failed.Count, "request")+" failed")
	}
	if i.Hit = strings.Join(harms, " and "); slices.ContainsFunc(requests, func(s *sign) bool { return strings.HasPrefix(s.Resource, "leases.") }) {
		i.Hit += ", lease calls among them"
	}
	i.Hit, i.Victims = i.Hit+". They came from "+wording.List(names, 2)+".", i.Victims[:min(len(i.Victims), maxVictims)]
}
