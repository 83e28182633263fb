// Package catalog says what each message and each cause means. It is Go literals, with a file for each program, and keeps no state.
package catalog

import (
	"cmp"
	"slices"
	"time"
)

// Program is a part of the control plane that writes a log.
type Program string

// The programs, by the names that operators know. Audit is the apiserver's audit log.
const (
	Apiserver         Program = "kube-apiserver"
	Audit             Program = "audit"
	Etcd              Program = "etcd"
	ControllerManager Program = "kube-controller-manager"
	Scheduler         Program = "kube-scheduler"
)

// Severity is how soon someone should look.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// Audience is who may see a name. The zero value hides it best.
type Audience uint8

// The audiences, from the narrowest.
const (
	// Private names are of people, clients' addresses and objects. Only the reader of the logs sees them.
	Private Audience = iota
	// Site names are of service accounts, namespaces, webhooks, nodes and etcd's members. The port shows them too.
	Site
	// Public names are Kubernetes' own, such as flags, verbs and resources. A redacted report shows them too.
	Public
)

// Message is a failure that one line tells. Its entry also gives its test and its row in the manual.
type Message struct {
	// Name is the kind of the fault that a record with this message has.
	Name     string
	Programs []Program
	// Match is phrases that must all be in the text, in this order, and Unless one that must not. A phrase has no
	// quotes, and may be several with "|" between them. A status message in the audit log must start with the first.
	Match  []string
	Unless string
	// AtInfo lets it count at the level Info too, if the text starts with the first phrase.
	AtInfo bool
	// LastWords restricts it to the error with which the program ends.
	LastWords bool
	// Subject finds the flag, file, member or object that the message is about.
	Subject Subject

	// Cause is empty for what is worth a finding, but no incident.
	Cause    Cause
	Severity Severity
	// Lasting is how long the message has to keep coming before it has that severity. One line is enough if it is 0.
	Lasting time.Duration
	// Summary says what is wrong, and Next the first step. Both may have {subject} and {program}.
	Summary, Next string

	// Example is a message as the first of Programs writes it, without a header. Its subject is ExampleSubject.
	Example, ExampleSubject string
}

// Subject is the text after one phrase, up to the first of some characters or the end, or else the word before one.
// An entry whose words have {subject} matches only where it is found.
type Subject struct {
	After, UpTo, Before string
	Audience            Audience
}

// Messages are tried in this order, so a particular one stands before a general one.
var Messages = slices.Concat(etcdMessages, apiserverRefusals, sharedRefusals, apiserverMessages, controllerMessages)

// alike gives entries the programs, and unless they have their own the cause and severity, of a pattern.
func alike(pattern Message, entries []Message) []Message {
	for i := range entries {
		m := &entries[i]
		if m.Programs == nil {
			m.Programs = pattern.Programs
		}
		m.LastWords, m.Cause, m.Severity = pattern.LastWords, cmp.Or(m.Cause, pattern.Cause), cmp.Or(m.Severity, pattern.Severity)
	}
	return entries
}

// MessageNamed returns nil for a kind of fault that is no entry's.
func MessageNamed(name string) *Message {
	for i := range Messages {
		if Messages[i].Name == name {
			return &Messages[i]
		}
	}
	return nil
}
