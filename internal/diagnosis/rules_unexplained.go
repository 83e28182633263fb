package diagnosis

import (
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// unexplained: clients suffered, and no other cause fits. Saying so is better than a guess.
func unexplained(v *view) (all []*candidate) {
	left := v.open.of(catalog.InQueue, catalog.InAuthentication, catalog.InAuthorization, catalog.BeforeAuthorization, catalog.Computing, catalog.Elsewhere,
		catalog.Throttled, catalog.Failed, catalog.TimedOut, catalog.CheckFailed)
	// A request is also cut off when its client leaves.
	left = left.where(func(s *sign) bool {
		return s.Reason != parser.ReasonCutOff && (s.Quotes == "" || s.Quotes == catalog.TimedOut)
	})
	for _, s := range v.spells(left) {
		requests, failures := s.where(isRequest), s.where(func(c *sign) bool { return c.Seconds == 0 || isRefused(c) })
		// One client's few slow requests may be of its own making.
		widespread := len(requests.by(clientOf)) > 1 || requests.total().Count >= 2*manyFailed
		c := &candidate{cause: catalog.Unexplained, fit: vague, own: s.signs, times: []span{s.time}}
		c.serious = s.isSerious() && (requests.but(isRefused).weight() >= lostTime && widespread || failures.weight() >= 4*manyFailed)
		if resource := requests.common(resourceOf, 0.9); resource != "" {
			c.culprit = resource
		}
		var shared []string
		for _, part := range []struct {
			what string
			name func(*sign) string
		}{{"the verb ", func(c *sign) string { return c.Verb }}, {"the resource ", resourceOf}, {"the client ", clientOf}} {
			if name := requests.common(part.name, 0.9); name != "" {
				shared = append(shared, part.what+name)
			}
		}
		if len(shared) > 0 {
			c.note(requests.total(), "Nearly all of them have "+wording.List(shared, len(shared))+".")
		}
		c.missing = []string{v.lacking(catalog.Audit, s.time, "who was hit, and in which phase"), v.lacking(catalog.Apiserver, s.time, "where requests waited"), v.lacking(catalog.Etcd, s.time, "whether it was slow")}
		if s.of(catalog.Elsewhere).weight() > s.weight()/2 && c.missing[0] == "" {
			c.missing = append(c.missing, "Request lines (-v=3), which measure authentication, authorization and queueing where this version's audit log does not.")
		}
		all = append(all, c)
	}
	for _, own := range v.open.of(catalog.SlowList, catalog.HeavyList).where(func(s *sign) bool { return s.Longest >= listObjective }).split(step) {
		all = append(all, &candidate{
			cause: catalog.Unexplained, culprit: own.heaviest(resourceOf), fit: vague, own: own, serious: true,
			trigger: catalog.Trigger{Words: catalog.Words{
				Summary: "A list took longer than Kubernetes means even its largest to take.", Next: "See how many such objects there are and how large, and have the client use a limit.",
			}},
		})
	}
	return append(all, v.newErrors()...)
}

// newErrors: an error of unknown meaning that begins, and then keeps coming, is news. One that has always been there is not.
func (v *view) newErrors() (all []*candidate) {
	for _, own := range v.open.of(catalog.UnknownError).each(subjectOf) {
		log := v.logs[own[0].Origin]
		before := v.history(catalog.UnknownError).where(func(s *sign) bool { return s.Subject == own[0].Subject && s.Last < own[0].Began })
		goesOn := slices.ContainsFunc(v.state.open, func(r *record) bool { return r.culprit == own[0].Subject })
		if goesOn || len(before) == 0 && own[0].Began-max(log.from, log.started) > step {
			for _, s := range own.split(closeBy) {
				file, _, _ := strings.Cut(own[0].Subject, ":")
				all = append(all, &candidate{
					cause: catalog.Unexplained, culprit: own[0].Subject, fit: vague, own: s, at: s,
					bars: []bar{{catalog.UnknownError, catalog.Bar{Count: 6 * manyFailed, Lasting: 2 * time.Minute}}},
					trigger: catalog.Trigger{Words: catalog.Words{
						Summary: "The apiserver began to log an error of unknown meaning, and kept doing so.",
						Next:    "Read the cited line, and search Kubernetes' issues for its words and for " + file + ".",
					}},
				})
			}
		}
	}
	return all
}
