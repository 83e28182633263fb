package frame

import (
	"bytes"
	"cmp"
	"regexp"
)

// Program is who wrote a line, as far as a section's title, a prefix or an export tells.
type Program uint8

// The values are saved, so the order stays.
const (
	// UnknownProgram may be any: k3s and MicroK8s run the apiserver and etcd under their own names.
	UnknownProgram Program = iota
	// ApiserverProgram writes the audit log too.
	ApiserverProgram
	EtcdProgram
	OtherProgram
	ControllerManagerProgram
	SchedulerProgram
)

// Kind returns the log that a program writes.
func (p Program) Kind() Kind {
	return [...]Kind{Apiserver, Apiserver, Etcd, Others, ControllerManager, Scheduler}[min(p, SchedulerProgram)]
}

// IsController is true of the controller manager and the scheduler.
func (p Program) IsController() bool { return p >= ControllerManagerProgram }

// PodPrefix is what stands before the node in the name of a program's static pod.
func (p Program) PodPrefix() string {
	return [...]string{podPrefix, podPrefix, "etcd-", "", "kube-controller-manager-", "kube-scheduler-"}[min(p, SchedulerProgram)]
}

// MayBeApiserver is true in doubt.
func (p Program) MayBeApiserver() bool { return p <= ApiserverProgram }

// ProgramOf knows the names of containers, units and a cloud's categories.
func ProgramOf(name []byte) Program {
	switch string(name) {
	case "kube-apiserver", "apiserver", "kube-audit", "kube-audit-admin":
		return ApiserverProgram
	case "etcd", "kine":
		return EtcdProgram
	case "kube-controller-manager":
		return ControllerManagerProgram
	case "kube-scheduler":
		return SchedulerProgram
	case "kubelet", "kube-proxy", "cloud-controller-manager", "coredns", "containerd", "metrics-server", "apiserver-log-exporter":
		return OtherProgram
	}
	return UnknownProgram
}

// programOfContainer takes a stranger for another program, unless the name of its pod says apiserver.
func programOfContainer(container, pod []byte) Program {
	if program := ProgramOf(container); program != UnknownProgram || contains(pod, "apiserver") {
		return program
	}
	return OtherProgram
}

func programOfPrefix(prefix []byte) Program {
	if rest, ok := bytes.CutPrefix(prefix, []byte("[pod/")); ok {
		// kubectl logs --prefix writes [pod/NAME/CONTAINER].
		path, _, _ := bytes.Cut(rest, []byte{']'})
		return programOfContainer(path[bytes.LastIndexByte(path, '/')+1:], path)
	}
	return ProgramOf(lastName(prefix))
}

// lastName returns the program in a prefix: journald ends in "name[pid]: ", and stern in "container " and perhaps a time.
func lastName(prefix []byte) []byte {
	for len(prefix) > 0 {
		space := bytes.LastIndexByte(prefix, ' ')
		word := prefix[space+1:]
		for hasPrefix(word, "\x1b[") {
			_, word, _ = bytes.Cut(word, []byte{'m'})
		}
		if end := bytes.IndexAny(word, "[]:\x1b"); end >= 0 {
			word = word[:end]
		}
		if len(word) > 0 && word[0] >= 'a' && word[0] <= 'z' {
			return word[bytes.LastIndexByte(word, '.')+1:]
		}
		prefix = prefix[:max(space, 0)]
	}
	return nil
}

// programOf takes a stranger for another program once a prefix of the same build has named the apiserver.
func (f *Framer) programOf(prefix []byte) Program {
	program := programOfPrefix(prefix)
	switch {
	case program == ApiserverProgram && f.s.Named == 0 && hasSuffix(prefix, " "):
		f.s.Named = len(bytes.Fields(prefix))
	case program == UnknownProgram && f.s.Named > 0 && len(firstWords(prefix, f.s.Named)) == len(prefix) &&
		len(lastName(prefix)) > 0 && !contains(prefix, "apiserver"):
		return OtherProgram
	}
	return program
}

// journalPrefix is a time, a host and a unit, as journalctl and syslog write them. An export may have taken the time off.
var journalPrefix = regexp.MustCompile(`^(?:\S+ +){0,2}\S*\d\d:\d\d:\d\d\S* (?:[A-Z]+ )?\S+ [^\s\[:]+(?:\[\d+\])?:|^\S+ [^\s\[:]+\[\d+\]:`)

// IsOtherUnits reports whether a line is the journal's own, or of another unit than the latest record.
// It is for what no decoder has taken, as a datastore may run under any name.
func (l *Line) IsOtherUnits() bool {
	if hasPrefix(l.Raw, "-- ") && hasSuffix(l.Raw, " --") {
		return true
	}
	if bytes.IndexByte(l.Raw, ' ') < 0 || l.Raw[0] == '\t' {
		// A stack trace is not worth the pattern's time.
		return false
	}
	prefix := journalPrefix.Find(l.Raw[:min(len(l.Raw), maxPrefixBytes)])
	unit := lastName(prefix)
	return prefix != nil && ProgramOf(unit) != ApiserverProgram && !bytes.Equal(unit, lastName(l.framer.s.Prefix))
}

// firstWords returns so many words with the blank after each, or nil if there are fewer.
func firstWords(line []byte, words int) []byte {
	for i := 1; i < min(len(line), maxPrefixBytes); i++ {
		if line[i] == ' ' && line[i-1] != ' ' {
			if words--; words == 0 {
				return line[:i+1]
			}
		}
	}
	return nil
}

func programOfTitle(name []byte) Program {
	switch {
	case !bytes.ContainsAny(name, "/."):
		return programOfContainer(name, name)
	// tail names files, and only the kubelet's paths tell whose they are.
	case !contains(name, "/pods/") && !contains(name, "/containers/") || contains(name, "kube-apiserver"):
		return UnknownProgram
	case contains(name, "/etcd/") || contains(name, "/etcd-"):
		return EtcdProgram
	case contains(name, "/kube-controller-manager/") || contains(name, "_kube-system_kube-controller-manager-"):
		return ControllerManagerProgram
	case contains(name, "/kube-scheduler/") || contains(name, "_kube-system_kube-scheduler-"):
		return SchedulerProgram
	}
	return OtherProgram
}

// section reads the title lines with which `minikube logs`, `kubectl
// cluster-info dump` and `tail` separate programs, and reports whether the line is one.
func (f *Framer) section(line []byte) bool {
	if string(bytes.TrimRight(line, " ")) == "*" {
		// minikube's empty line.
		return true
	}
	if hasPrefix(line, "* ") || hasPrefix(line, "> ") {
		line = line[2:]
	}
	const start, end, title = "==== START logs for container ", "==== END logs for container ", "==> "
	const longestID = 64
	var program Program
	var container []byte
	switch {
	case hasPrefix(line, start):
		name, _, _ := bytes.Cut(line[len(start):], []byte{' '})
		program = programOfContainer(name, nil)
	case hasPrefix(line, title) && hasSuffix(line, " <=="):
		name, rest, _ := bytes.Cut(line[len(title):], []byte{' '})
		if program = programOfTitle(name); hasPrefix(rest, "[") {
			container = rest[:min(len(rest), longestID)]
		}
	case hasPrefix(line, end):
		line = nil
	default:
		return false
	}
	f.main.Flush()
	f.s.Container = string(bytes.Trim(container, `["] <=`))
	f.s.Foreign, f.s.Etcd, f.s.Controller, f.s.ControllerPod = !program.MayBeApiserver(), program == EtcdProgram, UnknownProgram, ""
	if program.IsController() {
		f.s.Controller, f.s.ControllerPod = program, string(podIn(line, program))
	} else if !f.s.Foreign {
		f.notePod(line)
	}
	return true
}

func (f *Framer) sectionProgram() Program {
	switch {
	case !f.s.Foreign:
		return UnknownProgram
	case f.s.Etcd:
		return EtcdProgram
	}
	return cmp.Or(f.s.Controller, OtherProgram)
}

const podPrefix = "kube-apiserver-"

// notePod looks for an apiserver's pod in text that stands around records: a
// prefix, a section's title, or a member of an export. Pods are named alike
// wherever they run, so one rule serves kubectl, stern, tail and the clouds.
func (f *Framer) notePod(text []byte) {
	if name := podIn(text, ApiserverProgram); name != nil && string(name) != f.s.Pod {
		f.s.Pod = string(name)
		f.current.Pod = f.s.Pod
	}
}

// ControllerPod returns the pod of a line whose Program is a controller, or "".
func (l *Line) ControllerPod() string {
	return cmp.Or(string(podIn([]byte(l.Member), l.Program)), string(podIn(l.Prefix(), l.Program)), l.framer.s.ControllerPod)
}

// podIn returns the first name of a program's pod in a text, or nil.
func podIn(text []byte, program Program) []byte {
	const longestName = 253
	at := bytes.Index(text, []byte(program.PodPrefix()))
	if at < 0 {
		return nil
	}
	name := text[at:min(len(text), at+longestName)]
	for i, c := range name {
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '-' && c != '.' {
			name = name[:i]
			break
		}
	}
	if len(name) == len(program.PodPrefix()) || isFileName(name) {
		return nil
	}
	return name
}

// isFileName knows the rotated and previous logs of one apiserver, which are named like pods.
func isFileName(name []byte) bool {
	return hasSuffix(name, ".log") || hasSuffix(name, ".txt") || hasSuffix(name, ".json") || contains(name, ".log.")
}
