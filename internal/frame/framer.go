// Package frame turns the bytes of any log into lines with their time and origin,
// and hands them to decoders. It knows how a record starts, but not what one means.
// The lines do not depend on how the input is cut into writes.
//
//	encoding.go        byte-order marks and UTF-16
//	holes.go           NULs in place of text
//	layout.go          whether the log is in lines
//	lines.go, flat.go  lines, or the records of a log that has lost its newlines
//	paste.go           lines that a terminal has wrapped or a console shows twice
//	form.go            where in a line its record starts
//	envelope.go        prefixes, with cri.go, json.go and logrus.go for the envelopes
//	programs.go        whose line it is
//	bodies.go          what an unfinished audit event must not keep
package frame

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/jsonscan"
)

// MaxLineBytes bounds a Framer's memory whatever it reads.
const MaxLineBytes = 1 << 20

// Options add further logs to a Framer.
type Options struct {
	// Decoders are asked in turn about each line that is not klog's.
	Decoders []Decoder
	// StripBodies, if set, shortens an unfinished line in place, before it is saved or gets too long.
	StripBodies func([]byte) []byte
	// Saved says that the whole log is at hand, so that a line may wait for those after it. Such a Framer's state is not for saving.
	Saved bool
}

// Framer is the Stream of one log. It is not safe for concurrent use.
type Framer struct {
	main MainDecoder
	opts Options
	s    state

	// scanned is how much of s.Partial is known to hold no boundary.
	scanned int
	clock   Clock
	paste   *paste
	// unquoting is set while the lines of unquoted are being read.
	unquoting bool

	// Everything below is reused, so that no line costs an allocation.
	current   Line
	members   []jsonscan.Member
	whole     bool
	decoded   []byte // UTF-16 as UTF-8
	unwrapped []byte // the line inside a JSON envelope
	unquoted  []byte // the line inside one of logrus
}

// state is all that a Framer carries from one write to the next. Its JSON form
// is part of the state file: add fields, but never rename or reuse one.
type state struct {
	// Next is where Partial starts.
	Next Position `json:"next"`
	// Files counts the calls of NextFile.
	Files int `json:"files,omitempty"`
	// Begun is set once the first bytes of the current file have been looked at; until then they wait in Lead.
	Begun    bool   `json:"begun,omitempty"`
	Lead     []byte `json:"lead,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	// HalfRune is the end of a write that stopped inside a character.
	HalfRune []byte `json:"half_rune,omitempty"`
	// Zeros counts the NULs with which the text ends so far, and AtStart is set while the file has had nothing else.
	Zeros   int64 `json:"zeros,omitempty"`
	AtStart bool  `json:"at_start,omitempty"`

	Layout layout `json:"layout,omitempty"`
	// Returns is set in a file whose lines end in a carriage return alone.
	Returns bool   `json:"returns,omitempty"`
	Sample  sample `json:"sample,omitzero"`
	// Partial is text whose end has not been seen.
	Partial []byte `json:"partial,omitempty"`
	// Dropped counts the bytes thrown away of a line that is too long.
	Dropped int64 `json:"dropped,omitempty"`
	// Stripped counts the bytes of bodies that Partial has lost.
	Stripped int64 `json:"stripped,omitempty"`

	Stdout pieces `json:"stdout,omitzero"`
	Stderr pieces `json:"stderr,omitzero"`
	// Foreign is set inside a section of a dump that is not the apiserver's, and Etcd if it is etcd's.
	Foreign bool   `json:"foreign,omitempty"`
	Etcd    bool   `json:"etcd,omitempty"`
	Pod     string `json:"named_pod,omitempty"`
	// Controller and ControllerPod are set inside a section of the controller manager or the scheduler.
	Controller    Program `json:"titled_controller,omitempty"`
	ControllerPod string  `json:"titled_controller_pod,omitempty"`
	// Container is the ID in the title of a section of `minikube logs`.
	Container string `json:"titled_container,omitempty"`
	// Prefix is what stood before the latest record that had one.
	Prefix []byte `json:"prefix,omitempty"`
	// Named is the number of words in a prefix that has named the apiserver as its program.
	Named int `json:"named,omitempty"`
	// Date is the first that any line was stamped with.
	Date time.Time `json:"date,omitzero"`
}

// New returns a Framer at the start of a log.
func New(main MainDecoder, opts Options) *Framer {
	f := &Framer{main: main, opts: opts, s: state{Next: Position{Line: 1}}}
	f.current.framer = f
	return f
}

// Write takes the next bytes of the log, and never fails.
func (f *Framer) Write(b []byte) (int, error) {
	n := len(b)
	if !f.s.Begun {
		take := min(n, leadBytes-len(f.s.Lead))
		f.s.Lead, b = append(f.s.Lead, b[:take]...), b[take:]
		if len(f.s.Lead) < leadBytes {
			return n, nil
		}
		f.beginFile()
	}
	f.splitHoles(f.decode(b))
	return n, nil
}

// NextFile carries a partial line over to the next file.
func (f *Framer) NextFile() {
	f.beginFile()
	if f.opts.Saved {
		f.settleLayout()
	}
	f.s.Begun, f.s.Zeros = false, 0
	f.s.Files++
}

// Pending reports whether Idle may release anything.
func (f *Framer) Pending() bool {
	if len(f.s.Partial) == 0 {
		return len(f.s.Lead) > 0 || f.main.Pending()
	}
	return f.s.Layout != layoutLines || standsAlone(f.s.Partial)
}

// MidRecord reports whether the text so far ends within a record that has said that more will follow.
func (f *Framer) MidRecord() bool {
	at, _ := findStart(f.s.Partial)
	line := bytes.TrimSpace(f.s.Partial[at:])
	return !hasSuffix(line, "] END") && (ownMarker(line) != nil || f.main.MidRecord())
}

// Idle takes a bare line without its newline as it is. A container runtime always finishes its lines, so half of one still waits.
func (f *Framer) Idle() {
	f.beginFile()
	f.settleLayout()
	if len(f.s.Partial) > 0 && (f.s.Layout == layoutFlat || standsAlone(f.s.Partial)) {
		f.endPartial()
	}
	if len(f.s.Partial) == 0 && !f.s.Stdout.waiting() && !f.s.Stderr.waiting() {
		f.main.Idle()
	}
}

// Flush takes whatever is unfinished as it is.
func (f *Framer) Flush() {
	f.beginFile()
	f.s.HalfRune = nil
	f.endZeros()
	f.endLines()
	f.main.Flush()
}

func (f *Framer) endLines() {
	f.settleLayout()
	f.endPartial()
	f.releasePaste()
	f.endPieces(&f.s.Stdout)
	f.endPieces(&f.s.Stderr)
}

// MarshalJSON saves the Framer and its MainDecoder in one object.
func (f *Framer) MarshalJSON() ([]byte, error) {
	s := f.s
	if f.opts.StripBodies != nil {
		s = s.withoutBodies(f.opts.StripBodies)
	}
	own, err := json.Marshal(s)
	decoder, decoderErr := f.main.MarshalJSON()
	if err = errors.Join(err, decoderErr); err != nil || string(decoder) == "{}" {
		return own, err
	}
	return slices.Concat(own[:len(own)-1], []byte{','}, decoder[1:]), nil
}

// UnmarshalJSON puts a new Framer where the one that was saved had stopped.
func (f *Framer) UnmarshalJSON(data []byte) error {
	var s struct {
		state
		// FirstPod is where the first release kept Pod.
		FirstPod string `json:"pod"`
	}
	err := json.Unmarshal(data, &s)
	if err == nil && (len(s.Lead) >= leadBytes || s.Sample.Bytes < 0 || s.Sample.Bytes > sampleBytes) {
		err = ErrContradiction
	}
	if err == nil {
		err = f.main.UnmarshalJSON(data)
	}
	if err != nil {
		return fmt.Errorf("restoring the parser: %w", err)
	}
	s.Pod = cmp.Or(s.Pod, s.FirstPod)
	f.s, f.current.Pod = s.state, s.Pod
	return nil
}

// ErrContradiction is about a saved state that no log can lead to.
var ErrContradiction = errors.New("the saved state contradicts itself")
