package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// view is what the rules see of one step. They change nothing in it.
type view struct {
	*state
	// open is the trouble that no answer has taken, and context the rest of the window.
	open, context signs
	// stalls are the spells in which storage kept someone waiting, and harms what others than each client suffered beyond the usual.
	stalls []spell
	harms  map[string]signs
	// histories are kept by their kinds, as the rules ask for the same about each client and each spell.
	histories map[string]signs
}

func newView(s *state) *view {
	v := &view{state: s, context: s.window.but(isTrouble), histories: map[string]signs{}}
	v.open = s.window.where(isTrouble).but(v.isRefuted)
	return v
}

// isRefuted knows the signs that another log, or a later line, shows to be untrue.
func (v *view) isRefuted(s *sign) bool {
	switch {
	case s.Reason == signal.Doubtful:
		return len(v.context.from(s.Origin).during(span{s.Last, s.Last + time.Second}).where(isAudited)) > 0
	case s.Kind == catalog.LeaseSilent:
		return slices.Contains(v.history(catalog.LeaseCall).during(span{s.Last - closeBy, s.Last}).names(subjectOf), s.Subject)
	case isDeath(s):
		return v.isOutlived(s)
	case s.Kind == catalog.Silence:
		// An apiserver that was held up has a backlog. Without one, its clients had only gone quiet.
		return v.context.from(s.Origin).during(span{s.Last, s.Last + time.Second}).where(isAudited).total().Count < floodRate
	case s.Kind == catalog.Killed:
		return v.nodeRestarted(s)
	}
	return false
}

// isDeath reports whether a sign is an apiserver's last words.
func isDeath(s *sign) bool {
	triggers := catalog.Triggers[s.Kind]
	return s.Program == catalog.Apiserver && len(triggers) > 0 && triggers[0].Ends && s.Kind != catalog.Killed
}

func isAudited(s *sign) bool { return s.Kind == catalog.Alive && s.Program == catalog.Audit }

// isOutlived reports whether a process went on after words that look like its last, as a webhook's error may hold. A process dies only once.
func (v *view) isOutlived(death *sign) bool {
	first := death
	own := v.window.where(func(s *sign) bool { return s.Origin == death.Origin })
	for _, s := range own.where(isDeath) {
		if s.Last < first.Last && !own.during(span{s.Last, death.Last}).has(catalog.Started) {
			first = s
		}
	}
	for _, s := range own.where(func(s *sign) bool { return s.Last > first.Began }) {
		if s.Kind == catalog.Started {
			return false
		}
		// A start writes some lines before the one with its version.
		if s.Kind == catalog.Alive && s.Last > first.Began+time.Second && !own.during(span{s.Began, s.Last + brief}).has(catalog.Started) {
			return true
		}
	}
	return false
}

// nodeRestarted reports whether each etcd that may share an apiserver's node stopped or started with it, as at a boot.
func (v *view) nodeRestarted(kill *sign) (restarted bool) {
	// An etcd that answered to the last, and is not there for the new process, has gone down with it and has yet to say so.
	dials := v.history(catalog.DialFailed).where(func(s *sign) bool { return s.Origin == kill.Origin }).during(span{kill.Began - usualPause, kill.Began + brief})
	if len(dials) > 0 && dials.span().from >= kill.Began-slack {
		return true
	}
	since := kill.Began - usualPause/2
	for _, s := range v.history(catalog.Alive).during(span{since, kill.Began}) {
		if s.Origin == kill.Origin && s.Last < kill.Began-slack {
			since = max(since, s.Last-slack)
		}
	}
	events := slices.Concat(v.history(catalog.Started).during(span{since, v.end}), v.history(catalog.Stopped).during(span{kill.Began - compaction, v.end}))
	for _, member := range v.covering(catalog.Etcd, span{kill.Began, v.end}) {
		if sameNode(member, kill.Origin) {
			if restarted = slices.ContainsFunc(events, func(s *sign) bool { return s.Origin == member }); !restarted {
				return false
			}
		}
	}
	return restarted
}

// history returns the signs of some kinds in the past minutes and in the window.
func (v *view) history(kinds ...catalog.Kind) signs {
	return v.remembered(fmt.Sprint(kinds), func() signs {
		parts := make([]signs, 0, len(v.past)+1)
		for _, m := range v.past {
			parts = append(parts, m.of(kinds...))
		}
		return slices.Concat(append(parts, v.window.of(kinds...))...)
	})
}

func (v *view) remembered(key string, find func() signs) signs {
	if _, known := v.histories[key]; !known {
		v.histories[key] = slices.Clip(find())
	}
	return v.histories[key]
}

// covering returns the logs of a program whose silence in some time means something.
func (s *state) covering(program catalog.Program, t span) (logs []signal.Origin) {
	// A healthy apiserver may log nothing for hours.
	quiet := map[catalog.Program]time.Duration{catalog.Etcd: compaction, catalog.Audit: step, catalog.Apiserver: 24 * time.Hour}[program]
	for o, p := range s.logs {
		if o.Program == program && p.from < t.to && t.from-p.to < quiet {
			logs = append(logs, o)
		}
	}
	slices.SortFunc(logs, func(a, b signal.Origin) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Log, b.Log)) })
	return logs
}

// wentOnTo reports whether an incident that rests on some kind of sign has gone on up to a time. A window may begin too late to show its cause anew.
func (v *view) wentOnTo(cause catalog.Cause, kind catalog.Kind, t signal.Moment) bool {
	return slices.ContainsFunc(v.state.open, func(r *record) bool { return r.cause == cause && r.own.has(kind) && r.time.to >= t })
}

// lacking names a log, if none covers some time, and what it would settle.
func (v *view) lacking(program catalog.Program, t span, settles string) string {
	logs := v.covering(program, t)
	switch {
	case program == catalog.Apiserver && !slices.ContainsFunc(logs, func(o signal.Origin) bool { return v.logs[o].alive.Reason == signal.Traced }):
		return "The apiserver's log with traces on, which tells " + settles + "."
	case len(logs) > 0:
		return ""
	case program == catalog.Audit:
		return "The audit log, which tells " + settles + "."
	}
	return "etcd's log, which tells " + settles + "."
}

// graceUntil returns until when a failure is ordinary, as what it needs is coming up with its node or behind a new Service. "" stands for any Service.
func (v *view) graceUntil(own signs, service string, afterStart, afterService time.Duration) (until signal.Moment) {
	t := own.span()
	for _, s := range v.history(catalog.Started, catalog.NewService) {
		// What calls a Service is often applied a little before it.
		if s.Kind == catalog.Started && s.Program == catalog.Apiserver && s.Began <= t.from+slack && len(own.from(s.Origin)) > 0 {
			until = max(until, s.Began+afterStart)
		} else if s.Kind == catalog.NewService && (service == "" || s.Subject == service) && s.Began <= t.from+step && afterService > 0 {
			until = max(until, s.Last+afterService)
		}
	}
	return until
}

// surge is what one client did in some time, beside what it did before. The busiest client is not the culprit: the one that changed is.
type surge struct {
	// load is that of the time itself.
	load signs
	// rate and usual are requests a second, and known is set if the logs reach back far enough to tell what is usual.
	rate, usual float64
	known       bool
}

// isSharp is false of a few requests that came together by chance.
func (s surge) isSharp() bool {
	return s.known && s.rate >= sharply*s.usual && float64(s.load.total().Count)*(1-sharply*s.usual/s.rate) >= several
}

var loadKinds = []catalog.Kind{catalog.Reads, catalog.Lists, catalog.Watches, catalog.Writes}

// surgeOf takes the history of a client's load.
func (v *view) surgeOf(own signs, t span, creeping bool) surge {
	// Load begins a little before its harm does.
	until := t.from - slack
	s := surge{load: own.where(func(s *sign) bool { return s.Began >= until && s.Began <= t.to })}
	s.rate = float64(s.load.total().Count) / t.seconds()
	counted := v.history(catalog.Alive).where(func(s *sign) bool { return isAudited(s) || s.Reason == signal.Requests })
	// A load that creeps up shows only beside an earlier time.
	for _, before := range []span{{until - usualTime, until}, {until - memory, until - memory/4}} {
		isBefore := func(s *sign) bool { return s.Last < before.to && s.Last >= before.from }
		if covered := counted.where(isBefore); len(covered) > 0 && before.to-covered.span().from >= brief {
			earlier := own.where(isBefore).total()
			if usual := float64(earlier.Count) / max(before.to-earlier.Began, brief).Seconds(); !s.known || creeping && !s.isSharp() {
				s.usual, s.known = usual, true
			}
		}
	}
	return s
}

func (v *view) loadOf(client string, kinds ...catalog.Kind) signs {
	return v.remembered(fmt.Sprint(kinds, client), func() signs { return v.history(kinds...).where(func(s *sign) bool { return s.Actor == client }) })
}

func isSiteClient(s *sign) bool { return !users.IsBuiltIn(s.Actor) }
