package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

// These rules tell apart the causes that all keep requests waiting for storage.

// forStalls asks a rule about each stall.
func forStalls(v *view, ask func(spell) *candidate) (all []*candidate) {
	for _, s := range v.stalls {
		if c := ask(s); c != nil {
			c.serious, c.trigger.Told = c.serious || s.isSerious(), c.trigger.Told || s.excess >= lostTime
			if c.stall = s.signs; c.times == nil {
				c.times = []span{s.time}
			}
			// A member that only complains of itself has kept no request waiting, and so no webhook either.
			if len(s.of(catalog.SlowSync, catalog.LateHeartbeat)) == len(s.signs) {
				c.leaves = append(c.leaves, webhookFailures...)
			}
			all = append(all, c)
		}
	}
	return all
}

// etcdWasFine reports whether etcd's log is there, and accounts for next to none of the waits. One line of it does not count.
func (v *view) etcdWasFine(s spell) bool {
	return len(v.covering(catalog.Etcd, s.time)) > 0 && s.isNotIn(v.window)
}

func (s spell) isNotIn(etcd signs) bool {
	slow := etcd.during(s.time).of(catalog.SlowInEtcd, catalog.SlowConsensus, catalog.SlowSync)
	return slow.waiting()-slow.total().Longest.Duration() < s.waiting()/5 && slow.total().Longest.Duration() < s.waiting()/2
}

const etcdWasFine = "etcd logged next to nothing slow, so this is not its disk."

// slowStorage is what can be said when the logs do not show why.
func slowStorage(v *view) []*candidate {
	return forStalls(v, func(s spell) *candidate {
		c := &candidate{cause: catalog.StorageSlow, fit: vague, own: s.signs}
		c.missing = []string{v.lacking(catalog.Etcd, s.time, "a slow disk from a slow network, a lost leader and a starved apiserver")}
		c.bars = []bar{{catalog.EtcdCheckFailed, catalog.Bar{Count: 2 * several, Lasting: closeBy}}}
		if s.has(catalog.EtcdCheckFailed, catalog.DatastoreFailed) || s.excess >= lostTime/2 {
			c.trigger.Pause = step
		}
		switch words := &c.trigger.Words; {
		case s.has(catalog.DatastoreFailed) || slices.Contains(s.of(catalog.SlowInEtcd).names(subjectOf), signal.SQLStatement):
			words.Next = "Look at the database behind the apiserver: its disk, its locks, and whether compaction keeps its table small."
			c.missing = []string{"The database's own log and metrics, which tell a slow disk from a lock or a large table."}
		case v.etcdWasFine(s) && s.has(catalog.InStorage):
			c.note(s.total(), etcdWasFine)
			words.Next = "Look at the CPU of the apiserver's node and of etcd's, and at the network between them."
			c.missing = []string{v.lacking(catalog.Audit, s.time, "whether a client's load rose"), "The logs of any other members of etcd, and a later copy of this one's if it was saved too soon."}
		case s.has(catalog.SlowConsensus, catalog.SlowReadIndex):
			words.Next = "Compare etcd_disk_wal_fsync_duration_seconds and etcd_network_peer_round_trip_time_seconds on every member."
			c.missing = []string{"The logs of all members of etcd, from their start."}
		}
		return c.placedBy(v.onlyApiserver(s))
	})
}

// slowDisk: etcd answers a write only once it is on disk, and logs each sync that takes over a second. A disk
// can be slow without that. It then shows as a leader that is late by itself, or as slow consensus with no network to blame.
func slowDisk(v *view) []*candidate {
	const often = 10
	return forStalls(v, func(s spell) *candidate {
		c := &candidate{cause: catalog.EtcdDisk, fit: inferred}
		syncs, late, consensus := s.of(catalog.SlowSync), s.of(catalog.LateHeartbeat), s.of(catalog.SlowConsensus, catalog.SlowReadIndex)
		switch t := syncs.total(); {
		// One line proves no more than its own time.
		case t.Count > 1 && syncs.waiting() >= s.waiting()/20, t.Count == 1 && syncs.waiting() >= s.time.length()/2:
			// A disk that does so every few minutes is heading for harm.
			c.fit, c.own, c.serious, c.trigger.Often = stated, syncs, t.Longest.Duration() >= brief, often
			c.bars, c.trigger.Pause = []bar{{catalog.SlowSync, catalog.Bar{Count: several}}}, step
		// One late heartbeat is also what a leader logs after it was paused.
		case len(late.spans(0)) >= several:
			c.own = late
		case consensus.total().Count >= several && v.logs[consensus[0].Origin].alive.Reason == signal.Alone && consensus.waiting() >= s.waiting()/3:
			c.own = consensus
			c.note(consensus.total(), "It is the only member, so there is no network to blame.")
		default:
			return nil
		}
		if c.fit == inferred {
			c.trigger.Words = catalog.Words{
				Summary: "etcd was slow to commit writes, most likely because of its disk.",
				Missing: "etcd_disk_wal_fsync_duration_seconds, which tells a slow disk from a lack of CPU.",
			}
		}
		for _, member := range c.own.by(logOf) {
			if member.weight() >= c.own.weight()/4 {
				c.at = append(c.at, member...)
			}
		}
		return c
	})
}

// slowNetwork: a read waits for the leader to hear from a quorum, which writes nothing to disk. A follower's log alone would not show the leader's disk.
func slowNetwork(v *view) []*candidate {
	return forStalls(v, func(s spell) *candidate {
		reads := s.of(catalog.SlowReadIndex, catalog.SlowConsensus)
		if reads.total().Count < several || reads.waiting() < s.waiting()/3 || len(v.covering(catalog.Etcd, s.time)) < several && v.open.during(s.time).of(catalog.PeerLost).count() < 2 {
			return nil
		}
		c := &candidate{cause: catalog.EtcdNetwork, fit: inferred, own: reads}
		c.note(reads.total(), "No slow sync accounts for those waits, though etcd logs none of under a second.")
		return c.placedBy(v.onlyOne(reads, s.time))
	})
}

// leaderLoss: without a leader etcd serves nothing. That is the cause if it came first. An election that
// comes well into the trouble, or after which the members stay slow, is an effect of their disks or network.
func leaderLoss(v *view) []*candidate {
	// A write that was on its way fails only after etcd's timeout of seven seconds, and a leader that was frozen logs the election only when it wakes.
	const lateBy, staysSlow = 8 * time.Second, 5
	return forStalls(v, func(s spell) *candidate {
		near := v.open.during(s.time.wider(slack, slack))
		elections, failures, dials, waits := near.of(catalog.Election), s.of(catalog.NoLeader), v.open.of(catalog.DialFailed), s.of(catalog.InStorage)
		beganWith := func(these signs) bool {
			return these.total().Count > 1 && s.where(func(c *sign) bool { return c.Began < these[0].Last-lateBy }).weight() <= s.weight()/4
		}
		c := &candidate{cause: catalog.EtcdLeaderLoss, fit: shown, missing: []string{v.lacking(catalog.Etcd, s.time, "whether a slow disk or network cost it the leader")}}
		switch {
		case len(v.cutOff(elections)) > 0:
			return nil
		case beganWith(elections):
			elected := elections.where(func(c *sign) bool { return c.Verb == "leader_changed" })
			if len(elected) > 0 && len(s.of(catalog.SlowReadIndex).during(span{elected[0].Last + slack, v.end}).spans(time.Second/4)) >= 2*staysSlow {
				return nil
			}
			c.fit, c.own, c.serious = stated, elections, s.excess >= lostTime
		case beganWith(failures) && len(elections) == 0:
			c.own = failures
		// To lose a follower stalls nothing, and to lose the only member stalls all until it is back.
		case len(dials) >= several && waits.weight() >= lostTime && (waits.span().from-dials.span().from).Abs() <= slack && dials.span().to-waits.span().to > brief:
			c.own, c.serious = waits, true
		default:
			return nil
		}
		c.noteUnreached(near.of(catalog.DialFailed, catalog.PeerLost))
		return c
	})
}

// defragmentation: a member serves nothing from the start of one to its end.
func defragmentation(v *view) []*candidate {
	return forStalls(v, func(s spell) *candidate {
		for _, own := range v.open.of(catalog.Defragmenting, catalog.Defragmented).by(logOf) {
			locked := own.span()
			if own[len(own)-1].Kind == catalog.Defragmenting {
				locked.to = v.end
			}
			if min(locked.to, s.time.to)-max(locked.from, s.time.from) >= s.time.length()/2 {
				return &candidate{cause: catalog.EtcdDefrag, fit: stated, own: own, at: own, trigger: catalog.Trigger{Ends: true}}
			}
		}
		// One that takes minutes has no line in the windows between.
		for _, r := range v.state.open {
			if r.cause != catalog.EtcdDefrag || len(r.at) == 0 || r.time.to < s.time.from-closeBy || v.logs[r.at[0].Origin].started > r.time.from {
				continue
			}
			if r.own.of(catalog.Defragmenting).span().to > r.own.of(catalog.Defragmented).span().to {
				return &candidate{cause: catalog.EtcdDefrag, fit: stated, at: r.at, times: []span{{r.time.to, s.time.to}}, since: r.time.from}
			}
		}
		return nil
	})
}

// frozenEtcd: a slow etcd complains twice a second. One that says nothing while no write gets through, though
// the apiserver goes on answering from its cache, does not run or is cut off.
func frozenEtcd(v *view) []*candidate {
	return forStalls(v, func(s spell) *candidate {
		waits := s.of(catalog.InStorage)
		longest := waits.total()
		if longest.Longest.Duration() < brief {
			return nil
		}
		// The longer it was away, the longer it takes to serve all who waited.
		inside := span{longest.At.Time - longest.Longest.Duration(), longest.At.Time}.wider(-time.Second/2, -longest.Longest.Duration()/10)
		here := waits.by(logOf)[0][0].Origin
		meanwhile := v.context.from(here).where(func(c *sign) bool { return c.Began >= inside.from && c.Last <= inside.to })
		answered := meanwhile.where(isAudited).total()
		// An apiserver that hardly runs finishes no quick write either, but some of its requests get etcd's answer in the end.
		gotThrough := slices.ContainsFunc(waits.from(here), func(c *sign) bool {
			return c.Program == catalog.Audit && !isRefused(c) && c.Late > 0 && c.Last >= inside.from && c.Last <= inside.to
		})
		ran := answered.Count > 0 && v.open.of(catalog.Silence).during(inside).waiting() <= inside.length()/2 || v.wentOnTo(catalog.EtcdUnavailable, catalog.InStorage, s.time.from)
		if len(v.covering(catalog.Etcd, s.time)) == 0 || !ran || gotThrough || meanwhile.has(catalog.Writes) || meanwhile.where(isEtcds).total().Count > 1 {
			return nil
		}
		c := &candidate{cause: catalog.EtcdUnavailable, fit: shown, own: waits}
		c.trigger.Words = catalog.Words{
			Summary: "etcd did not answer at all: it was frozen, or cut off from the apiserver.",
			Next:    "Check that etcd's process runs and is not paused or swapped out, and that the apiserver's node can reach it.",
			Missing: "The kernel's and the container runtime's log on etcd's node, and a later copy of etcd's if it was saved too soon.",
		}
		c.explains = []catalog.Kind{catalog.LateHeartbeat, catalog.SlowSync}
		c.note(longest, fmt.Sprintf("While one request waited %s, no write succeeded and etcd was silent. A slow disk would have made it complain.", longest.Longest))
		if answered.Count > 0 {
			c.note(answered, "The apiserver itself ran: it answered or timed out "+wording.Count(answered.Count, "request")+" meanwhile.")
		}
		if v.hasMember(here, s.time) {
			c.placedBy(v.onlyApiserver(s))
		}
		return c
	})
}

func (v *view) onlyApiserver(s spell) *candidate {
	return v.onlyOne(s.where(func(c *sign) bool { return c.Program == catalog.Audit && isRequest(c) }), s.time)
}

// onlyOne returns evidence if one log has all of some waits, while an apiserver elsewhere wrote at full speed.
func (v *view) onlyOne(waits signs, t span) *candidate {
	if waits.common(logOf, 0.9) == "" {
		return nil
	}
	slow := waits.by(logOf)[0]
	for _, other := range v.context.of(catalog.Writes).during(t).where(func(c *sign) bool { return c.Program == catalog.Audit && !sameNode(c.Origin, slow[0].Origin) }).by(logOf) {
		if writes := other.total(); float64(writes.Count) >= max(t.seconds()/2, 2*several) && (writes.Late == 0 || float64(writes.Seconds) <= slowWeight*float64(writes.Count)) {
			c := &candidate{at: slow}
			c.note(writes, "Meanwhile another apiserver made "+wording.Count(writes.Count, "write")+" at full speed.")
			return c
		}
	}
	return nil
}

// placedBy takes the node and the evidence, if there are any.
func (c *candidate) placedBy(alone *candidate) *candidate {
	if alone != nil {
		c.at, c.notes = alone.at, append(c.notes, alone.notes...)
	}
	return c
}
