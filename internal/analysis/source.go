package analysis

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Log is the files that one stream reads, oldest first.
type Log struct {
	Origin logfile.Origin
	// Kind is the logs that were asked of it.
	Kind  frame.Kind
	Files []File
	// Bytes is for its reader to set, and counts after decompression.
	Bytes int64

	Sources []*Source
	// Skips are in the order in which each reason first came up.
	Skips []Skip
	// Crowded is set once it has named over MaxApiservers.
	Crowded bool
}

// Unnamed returns an apiserver's log of which nothing else is known. It has no Kind, so that no request waits for its first record.
func Unnamed() *Log { return &Log{Files: []File{{}}} }

// File is one file of a Log. A followed log has one for all its rotations.
type File struct {
	Name string
	// NewRun is set if it is another process's than the file before it, and no rotation.
	NewRun bool
	// Flat is set once two records have shared a line, so that only an offset finds one.
	Flat bool
	// Followed is set if it is still being written. Its places have no line and no offset: reading may
	// have begun anywhere in it, and after the next rotation its name is another file's.
	Followed bool
}

func (f *File) place(t time.Time, s *Source, at parser.Position) Place {
	if f.Followed {
		return Place{Time: t, Source: s, File: f}
	}
	return Place{t, s, f, at.Line, at.Offset}
}

// Skip is the lines that were skipped or cut for one reason.
type Skip struct {
	Reason  parser.UnparsedReason
	Count   int64
	First   Place
	Excerpt string
}

// Source is one writer: an apiserver through all its runs, a member of etcd, an apiserver's audit log, a controller manager or a scheduler.
type Source struct {
	Kind frame.Kind
	// Name is the shortest that no other source of its kind has. It may change as others turn up.
	Name string
	Log  *Log
	// First and Last are the times of the earliest and the latest record.
	First, Last time.Time
	Records     int64

	// The rest is an apiserver's.
	Runs
	// TimeJumps counts the times that its log went back. FirstJump, and WrongZone, have no File until there is one.
	TimeJumps            int64
	FirstJump, WrongZone Place

	// pod is the latest name for it in its log, and firstPod that of its first record.
	pod, firstPod string
	// node was found when nodeFrom was its pod.
	node, nodeFrom string
	// previous is the time of its latest record.
	previous time.Time
	// container is that of its latest record.
	container string
	analyzer  *Analyzer
	clock     clock
	stalls    *Stalls
}

// FirstPod tells it from the other sources of its log. Unlike its Name, it never changes.
func (s *Source) FirstPod() string { return s.firstPod }

// Process returns what is known of the running apiserver.
func (s *Source) Process() Process { return s.analyzer.Apiserver }

// source is the one answer to "whose record is this?". Logs of one origin are one
// writer's, unless they name pods; what came before any name is the first pod's.
func (a *Analysis) source(log *Log, kind frame.Kind, pod string) *Source {
	for _, s := range a.Sources {
		if s.Kind == kind && s.Log.Origin.Log == log.Origin.Log && (s.pod == pod || s.pod == "" || pod == "") {
			if s.pod == "" {
				s.pod = pod
			}
			return s
		}
	}
	s := &Source{Kind: kind, Log: log, pod: pod, firstPod: pod, analyzer: new(Analyzer), stalls: &a.Stalls}
	if a.Apart {
		s.stalls = new(Stalls)
	}
	peers := a.Of(kind)
	if a.Saved {
		peers = slices.DeleteFunc(peers, func(other *Source) bool { return other.Log != log })
	}
	if len(peers) >= MaxApiservers {
		silent := slices.MinFunc(peers, func(a, b *Source) int { return a.Last.Compare(b.Last) })
		isSilent := func(other *Source) bool { return other == silent }
		a.Sources, log.Sources, log.Crowded = slices.DeleteFunc(a.Sources, isSilent), slices.DeleteFunc(log.Sources, isSilent), true
	}
	a.Sources, log.Sources = append(a.Sources, s), append(log.Sources, s)
	a.resume(s)
	a.name()
	return s
}

// name gives each source the shortest name that no other of its kind has.
func (a *Analysis) name() {
	type name struct {
		kind frame.Kind
		text string
	}
	logs, seen := map[name]int{}, map[name]bool{}
	for _, s := range a.Sources {
		if whole := (name{s.Kind, s.Log.Origin.Log}); !seen[whole] {
			seen[whole] = true
			logs[name{s.Kind, s.Log.shortName()}]++
		}
	}
	for _, s := range a.Sources {
		short, node := s.Log.shortName(), name{s.Kind, nodeOf(s.firstPod)}
		if s.Name = short; logs[name{s.Kind, short}] > 1 {
			s.Name = s.Log.Origin.Log
		}
		switch {
		case node.text == "", node.text == short:
		case logs[node] > 0:
			s.Name += "/" + node.text
		default:
			s.Name, logs[node] = node.text, 1
		}
	}
}

func (l *Log) shortName() string {
	switch {
	case l.Origin.Pod != "":
		return nodeOf(l.Origin.Pod)
	case l.Origin.Log == "-":
		return "stdin"
	}
	return filepath.Base(l.Origin.Log)
}

// nodeOf relies on the kubelet, which names a static pod after its node.
func nodeOf(pod string) string {
	for _, program := range []frame.Program{frame.ApiserverProgram, frame.ControllerManagerProgram, frame.SchedulerProgram} {
		if node, ok := strings.CutPrefix(pod, program.PodPrefix()); ok {
			return node
		}
	}
	return pod
}

var (
	// nodeInPath is a static pod, as a name or a folder, or a bundle's folder for one node.
	nodeInPath = regexp.MustCompile(`(?:^(?:kube-apiserver|kube-controller-manager|kube-scheduler|etcd(?:-manager-(?:main|events))?)-|` +
		`/kube-system/(?:kube-apiserver|kube-controller-manager|kube-scheduler|etcd(?:-manager-(?:main|events))?)-|/(?:nodes|hosts)/)([a-z0-9][a-z0-9.-]*)/`)
	// notANode ends the name of a Deployment's pod, or of one of EKS's streams.
	notANode = regexp.MustCompile(`(?:^|-)(?:[b-df-hj-np-tv-xz24-9]{8,10}-[b-df-hj-np-tv-xz24-9]{5}|[0-9a-f]{32})$`)
)

// Node returns the node that the source's log shows it to run on, or "".
func (s *Source) Node() string {
	if of := s.pod + "/"; of != s.nodeFrom {
		s.node, s.nodeFrom = "", of
		for _, text := range []string{of, s.Log.Origin.Pod + "/", "/" + filepath.ToSlash(s.Log.Origin.Log)} {
			if m := nodeInPath.FindStringSubmatch(text); s.node == "" && m != nil && !notANode.MatchString(m[1]) {
				s.node = m[1]
			}
		}
	}
	return s.node
}

// wild is how far from its neighbours a stamp must be to be taken for wrong. A wrong zone is closer, and so is the silence of a healthy log.
const wild = 30 * 24 * time.Hour

// count leaves out of First and Last a stamp far from all others, until the next record bears it out.
func (s *Source) count(t time.Time) {
	if since := t.Unix() - s.previous.Unix(); s.Records > 3 && 0 <= since && since < 60*60 && s.previous.Equal(s.Last) && t.After(s.Last) {
		// Nearly every record comes soon after the one before.
		s.Records, s.Last, s.previous = s.Records+1, t, t
		return
	}
	lone := t.Sub(s.previous).Abs() > wild && (t.Sub(s.Last) > wild || s.First.Sub(t) > wild)
	if s.Records++; s.Records == 1 || s.Records == 3 && s.Last.Equal(s.First) && t.Sub(s.Last).Abs() > wild && !lone {
		s.First, s.Last, lone = t, t, false
	}
	for _, at := range [...]time.Time{t, s.previous} {
		if !lone && at.After(s.Last) && at.Sub(t) <= wild {
			s.Last = at
		} else if !lone && at.Before(s.First) && t.Sub(at) <= wild {
			s.First = at
		}
	}
	s.previous = t
}
