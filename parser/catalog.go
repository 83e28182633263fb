package parser

import (
	"bytes"
	"slices"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// entry is a message of the catalogue, with the alternatives of each phrase apart.
type entry struct {
	*catalog.Message
	phrases [][][]byte
	// mark is what entrySieve finds in every text that matches.
	mark uint32
}

var entrySieve sieve

// entries are those that can count at each level of one program's log.
type entries [Fatal + 1][]entry

var entriesOf = func() map[catalog.Program]entries {
	all := map[catalog.Program]entries{}
	for i := range catalog.Messages {
		e := entry{Message: &catalog.Messages[i]}
		for _, phrase := range e.Match {
			e.phrases = append(e.phrases, alternatives(phrase))
		}
		// The last phrase tells most. Last words are too rare to be worth the room.
		for _, phrase := range slices.Backward(e.phrases) {
			if e.mark == 0 && !e.LastWords && !slices.ContainsFunc(phrase, func(p []byte) bool { return len(p) < sievedBytes }) {
				e.mark = 1 << (i % 32)
				for _, alternative := range phrase {
					entrySieve.add(alternative, e.mark)
				}
			}
		}
		for _, program := range e.Programs {
			byLevel := all[program]
			for level := range Fatal + 1 {
				if level == Fatal || !e.LastWords && (level > Info || e.AtInfo) {
					byLevel[level] = append(byLevel[level], e)
				}
			}
			all[program] = byLevel
		}
	}
	return all
}()

// klogEntries spare each record a look into the map.
var klogEntries = [...]entries{
	frame.UnknownProgram:           entriesOf[catalog.Apiserver],
	frame.ControllerManagerProgram: entriesOf[catalog.ControllerManager],
	frame.SchedulerProgram:         entriesOf[catalog.Scheduler],
}

// infoInitials are the first bytes of the messages that count at Info, which spare most records every comparison.
var infoInitials = func() (initials [256]bool) {
	for _, byLevel := range klogEntries {
		for _, e := range byLevel[Info] {
			for _, phrase := range e.phrases[0] {
				initials[phrase[0]] = true
			}
		}
	}
	return initials
}()

// MessageIn returns the fault of the first message of the catalogue that a program's text has, or none.
// The level of last words is Fatal, whatever they were logged at.
func MessageIn(program catalog.Program, level Level, text []byte) Fault {
	return firstMatch(entriesOf[program][level], text, level == Info || program == catalog.Audit, level == Fatal)
}

// lookUp gives a record the fault of its message in the catalogue, which says more than any other.
func (p *lineParser) lookUp(r *Record) {
	level, text := r.Level, r.Text
	if r.Kind == KindExit {
		level = Fatal
	}
	if level == Info && (r.Kind != KindOther || len(text) < 2 || !infoInitials[text[0]] && (text[0] != '"' || !infoInitials[text[1]])) || r.Webhook.Name != "" {
		return
	}
	if level > Info && r.Program == frame.UnknownProgram {
		// Most errors are the by-products of a request that timed out or whose client left.
		if r.Kind == KindCanceled || r.Kind == KindRoutine && len(r.Faults) == 0 || len(r.Faults) > 0 && r.Faults[0].Reason == ReasonCutOff {
			return
		}
		text = p.withFields(text)
	}
	if f := firstMatch(klogEntries[r.Program][level], text, level == Info, level == Fatal); f.Kind != "" {
		r.Faults, r.Kind, r.Everyday = []Fault{f}, max(r.Kind, KindRoutine), false
	}
}

// firstMatch trusts all of a text only if it is last words, which quote no client.
func firstMatch(candidates []entry, text []byte, atStart, trusted bool) Fault {
	text, _ = cutPrefix(text, `"`)
	marks := entrySieve.marksIn(text)
	for i := range candidates {
		e := &candidates[i]
		if e.mark&^marks != 0 || atStart && !slices.ContainsFunc(e.phrases[0], func(phrase []byte) bool { return bytes.HasPrefix(text, phrase) }) {
			continue
		}
		first, last := e.find(text)
		if last < 0 || e.Unless != "" && containsAny(text, strings.Split(e.Unless, "|")...) || !trusted && isQuoted(text, first, last) {
			continue
		}
		if subject := subjectIn(withoutEscapes(text), e.Subject); subject != "" || !strings.Contains(e.Summary+e.Next, "{subject}") {
			return Fault{Kind: FaultKind(e.Name), Subject: subject}
		}
	}
	return Fault{}
}

// find returns where the first and the last phrase start. The last is -1 unless all are there.
func (e *entry) find(text []byte) (first, last int) {
	from := 0
	for i, phrase := range e.phrases {
		if last, from = indexAny(text, from, phrase); last < 0 {
			break
		}
		if i == 0 {
			first = last
		}
	}
	return first, last
}

func alternatives(phrase string) [][]byte { return bytes.Split([]byte(phrase), []byte("|")) }

// indexAny returns where the first of the alternatives that the text has starts and ends, or -1.
func indexAny(text []byte, from int, phrases [][]byte) (start, end int) {
	for _, phrase := range phrases {
		if at := bytes.Index(text[from:], phrase); at >= 0 && len(phrase) > 0 {
			return from + at, from + at + len(phrase)
		}
	}
	return -1, -1
}

// isQuoted reports whether a client or a webhook may have chosen the last phrase of a match.
func isQuoted(text []byte, first, last int) bool {
	for i := 0; i < last; i++ {
		if text[i] == '"' {
			i = skipName(text, i)
		}
		if i >= last || i != first && slices.ContainsFunc(phrasesByInitial[text[i]], func(p phrase) bool { return p.quotes && hasPrefix(text[i:], p.text) }) {
			return true
		}
	}
	return false
}

func subjectIn(text []byte, s catalog.Subject) string {
	if _, end := indexAny(text, 0, alternatives(s.After)); end >= 0 {
		return strings.TrimSuffix(upTo(text[end:], s.UpTo+"\n"), ":")
	}
	start, _ := indexAny(text, 0, alternatives(s.Before))
	text = text[:max(start, 0)]
	return upTo(text[bytes.LastIndexAny(text, " \t\"")+1:], "")
}
