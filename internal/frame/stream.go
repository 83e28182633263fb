package frame

import (
	"encoding/json"
	"io"
)

// Stream takes the bytes of one log, which may go on through several rotated
// files. It is all that the readers of files know of what comes after them.
type Stream interface {
	io.Writer
	// Entry takes the place of Write for an export that another package has taken apart.
	Entry(*Entry)
	// NextFile says that the next byte is the first of a rotated file's successor.
	NextFile()
	// Pending reports whether the Stream holds text that Idle may release.
	Pending() bool
	// MidRecord reports whether Idle would cut a record short, such as a trace before its END. A writer that stops there deserves a longer wait.
	MidRecord() bool
	// Idle says that the writer has been silent for some seconds.
	Idle()
	// Flush says that the input has ended, or that some of it is missing.
	Flush()

	// Its JSON form holds the unfinished text, and is part of the state file.
	json.Marshaler
	json.Unmarshaler
}

// Kind is a set of the logs that a control plane writes.
type Kind uint8

// The logs.
const (
	Apiserver Kind = 1 << iota
	Etcd
	Audit
	ControllerManager
	Scheduler
	// Others is the klog of any further program, such as the kubelet. It is read only to tell whose a file is.
	Others

	Controllers = ControllerManager | Scheduler
)

// Controller returns the program of a log that is the controller manager's or the scheduler's alone, or else UnknownProgram.
func (k Kind) Controller() Program {
	return map[Kind]Program{ControllerManager: ControllerManagerProgram, Scheduler: SchedulerProgram}[k]
}
