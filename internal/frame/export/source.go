package export

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// The kubelet names a static pod after its node.
const podPrefix, memberPrefix = "kube-apiserver-", "etcd-"

// source is who wrote an entry.
type source struct {
	program frame.Program
	// stranger is set if the program has a name that we do not know. Whether
	// that is another program depends on whether the export names the apiserver elsewhere.
	stranger bool
	// pod holds the name of an apiserver's or etcd's pod. Without one, host tells several apart.
	pod, host string
	// cluster is the field that names it, with its value.
	cluster clusterName
}

type clusterName struct{ field, value string }

func (s source) isKnown() bool { return s.program != frame.UnknownProgram }

// inherit takes what an entry does not say from the row around it.
func (s *source) inherit(around source) {
	if !s.isKnown() && (!s.stranger || around.isKnown()) {
		s.program, s.stranger = around.program, around.stranger
	}
	s.pod, s.host, s.cluster = cmp.Or(s.pod, around.pod), cmp.Or(s.host, around.host), cmp.Or(s.cluster, around.cluster)
}

// programs remembers what names stand for, as an export repeats a few for every entry.
type programs map[string]name

type name struct {
	text    string
	program frame.Program
}

func (p programs) lookUp(text []byte) name {
	const longestName, mostNames = 512, 4096
	text = text[:min(len(text), longestName)]
	n, ok := p[string(text)]
	if !ok {
		if len(p) == mostNames {
			clear(p)
		}
		n = name{string(text), programIn(text)}
		p[n.text] = n
	}
	return n
}

// sourceOf lets the most exact field decide that names a program.
func (p programs) sourceOf(row []field) (s source) {
	var decisive, pod *field
	for i := range row {
		f := &row[i]
		if f.role < roleContainer || f.role > roleSource || len(f.value) == 0 {
			continue
		}
		n := p.lookUp(f.value)
		if s.stranger = true; f.role >= rolePod && (n.program != frame.OtherProgram && strings.Contains(n.text, n.program.PodPrefix()) || strings.Contains(n.text, podPrefix)) && f.goesBefore(pod) {
			pod, s.pod = f, n.text
		}
		// The pods of the apiserver and the controllers may have other containers, which are named after them.
		if f.role == roleContainer && (strings.HasPrefix(n.text, podPrefix) || n.program.IsController() && strings.HasPrefix(n.text, n.program.PodPrefix())) {
			n.program = frame.UnknownProgram
		} else if f.role == roleCategory && n.program == frame.UnknownProgram {
			n.program = frame.OtherProgram
		}
		if (n.program != frame.UnknownProgram || f.role == roleContainer) && f.goesBefore(decisive) {
			decisive, s.program = f, n.program
		}
	}
	if host := best(row, roleHost); host != nil {
		s.host = p.lookUp(host.value).text
	}
	if cluster := best(row, roleCluster); cluster != nil && cluster.rank < unranked/2 {
		// A resource or a log group may as well be one machine's. Azure writes its IDs in either case.
		value := strings.ToLower(p.lookUp(cluster.value).text)
		if strings.Contains(cluster.path, "luster") || strings.Contains(value, "/managedclusters/") || strings.Contains(value, "/aws/eks/") {
			s.cluster = clusterName{cluster.path, value}
		}
	}
	s.stranger = s.stranger && !s.isKnown()
	return s
}

func (f *field) goesBefore(other *field) bool {
	return other == nil || cmp.Or(cmp.Compare(f.role, other.role), cmp.Compare(f.rank, other.rank)) < 0
}

var namePart = regexp.MustCompile(`[a-z0-9-]+`)

// programIn finds the first program in a path or a tag. Pods and streams add to its name after a dash.
func programIn(text []byte) frame.Program {
	for _, part := range namePart.FindAll(text, -1) {
		for end := len(part); end > 0; end = bytes.LastIndexByte(part[:end], '-') {
			if program := frame.ProgramOf(part[:end]); program != frame.UnknownProgram {
				return program
			}
		}
	}
	return frame.UnknownProgram
}

func namesProgram(text []byte) bool {
	return len(text) < 256 && !bytes.ContainsAny(text, " \n") && programIn(text) != frame.UnknownProgram
}

// sources is what the whole export shows of who wrote it.
type sources struct {
	namesApiserver bool
	cluster        string
	// hosts are those of what may be an apiserver, and members those of etcd.
	hosts, members hosts
}

type hosts struct {
	latest  string
	several bool
}

func (h *hosts) note(host string) {
	if host != "" {
		h.several, h.latest = h.several || h.latest != "" && h.latest != host, host
	}
}

// note refuses a second cluster, whose trouble would be laid at the first one's door.
func (all *sources) note(e *entry) error {
	s := e.source
	if c := s.cluster; c.value != "" && c.value != all.cluster && s.program != frame.OtherProgram && startsRecord(e.text) {
		if all.cluster != "" {
			return &brokenError{fmt.Sprintf("it holds the logs of several clusters, such as %q and %q, so choose one by the field %q", all.cluster, c.value, c.field)}
		}
		all.cluster = c.value
	}
	all.namesApiserver = all.namesApiserver || s.program == frame.ApiserverProgram
	if s.program == frame.EtcdProgram {
		all.members.note(s.host)
	} else if s.program.MayBeApiserver() && (s.isKnown() || !all.namesApiserver) {
		all.hosts.note(s.host)
	}
	return nil
}

func (all *sources) settle(s source) (program frame.Program, pod string) {
	switch {
	case s.stranger && all.namesApiserver:
		return frame.OtherProgram, ""
	case s.program == frame.EtcdProgram && !strings.Contains(s.pod, memberPrefix) && s.host != "" && all.members.several:
		return s.program, memberPrefix + strings.ToLower(s.host)
	case s.program.IsController() && s.pod == "" && s.host != "":
		return s.program, s.program.PodPrefix() + strings.ToLower(s.host)
	case !s.program.MayBeApiserver():
		return s.program, s.pod
	case s.pod == "" && s.host != "" && all.hosts.several:
		return s.program, podPrefix + strings.ToLower(s.host)
	}
	// EKS gives each apiserver a second stream for its audit log.
	return s.program, strings.Replace(s.pod, podPrefix+"audit-", podPrefix, 1)
}
