package parser

import (
	"bytes"
	"slices"
	"time"
)

const (
	podPrefix = "kube-apiserver-"
	// maxParked is more than a control plane has apiservers.
	maxParked = 8
)

// writer is what the parser knows of the apiserver whose lines it is reading.
// Tools that follow several mix their lines, even within a record.
type writer struct {
	// Pod is empty until the log names one.
	Pod  string       `json:"pod,omitempty"`
	Open []openRecord `json:"open,omitempty"`
	// Owner says what a line without a header belongs to.
	Owner owner `json:"owner,omitempty"`
	// Last is the time of the latest record, and Zoned is set if that came with a zone.
	Last  time.Time `json:"last,omitzero"`
	Zoned bool      `json:"zoned,omitempty"`
}

// notePod looks for an apiserver's pod in text that stands around records: a
// prefix, a section's title, or a member of an export. Pods are named alike
// wherever they run, so one rule serves kubectl, stern, tail and the clouds.
func (p *Parser) notePod(text []byte) {
	const longestName = 253
	at := bytes.Index(text, []byte(podPrefix))
	if at < 0 {
		return
	}
	name := text[at:min(len(text), at+longestName)]
	for i, c := range name {
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '-' && c != '.' {
			name = name[:i]
			break
		}
	}
	if string(name) != p.s.Pod && len(name) > len(podPrefix) && !isFileName(name) {
		p.turnTo(name)
	}
}

// isFileName knows the rotated and previous logs of one apiserver, which are named like pods.
func isFileName(name []byte) bool {
	return hasSuffix(name, ".log") || hasSuffix(name, ".txt") || hasSuffix(name, ".json") || contains(name, ".log.")
}

// turnTo parks the current writer. What came before any name is the first pod's.
func (p *Parser) turnTo(pod []byte) {
	if p.s.Pod == "" {
		p.s.Pod = string(pod)
		return
	}
	p.shrinkOpen()
	if i := slices.IndexFunc(p.s.Parked, func(w writer) bool { return w.Pod == string(pod) }); i >= 0 {
		p.s.writer, p.s.Parked[i] = p.s.Parked[i], p.s.writer
		return
	}
	if len(p.s.Parked) < maxParked {
		p.s.Parked = append(p.s.Parked, p.s.writer)
	} else {
		idlest := slices.MinFunc(p.s.Parked, func(a, b writer) int { return a.Last.Compare(b.Last) })
		p.turnTo([]byte(idlest.Pod))
		p.closeAll()
	}
	p.s.writer = writer{Pod: string(pod), Last: p.s.Last, Zoned: p.s.Zoned}
}

// shrinkOpen keeps each parked writer from holding records or buffers of the largest size.
func (p *Parser) shrinkOpen() {
	for i := range slices.Backward(p.s.Open) {
		if len(p.s.Open[i].Text) > largeRecordBytes {
			p.closeOpen(i)
		}
	}
	slots := p.s.Open[:cap(p.s.Open)]
	for i := range slots {
		if r := &slots[i]; i >= len(p.s.Open) && cap(r.Text) > largeRecordBytes {
			*r = openRecord{}
		} else if cap(r.Text) > 2*largeRecordBytes {
			r.Text, r.breaks = slices.Clone(r.Text), slices.Clone(r.breaks)
		}
	}
}

// closeEveryPod closes the open records of the parked writers too.
func (p *Parser) closeEveryPod() {
	p.closeAll()
	for i := range p.s.Parked {
		p.s.writer, p.s.Parked[i] = p.s.Parked[i], p.s.writer
		p.closeAll()
		p.s.writer, p.s.Parked[i] = p.s.Parked[i], p.s.writer
	}
}

func (p *Parser) hasOpen() bool {
	return len(p.s.Open) > 0 || slices.ContainsFunc(p.s.Parked, func(w writer) bool { return len(w.Open) > 0 })
}

// restore finishes a writer that was saved, and reports whether it makes sense.
func (w *writer) restore() bool {
	for i := range w.Open {
		r := &w.Open[i]
		if r.Marker != len(traceMarker(r.Text)) {
			return false
		}
		r.breaks = findBreaks(nil, r.Text, r.Marker)
	}
	return len(w.Open) <= maxOpenRecords && (w.Owner != ownerOpen || len(w.Open) > 0)
}
