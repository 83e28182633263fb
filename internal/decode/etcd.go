package decode

import (
	"bytes"
	"cmp"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// etcdLines takes the lines of etcd, kine and k8s-dqlite.
type etcdLines struct {
	handler Handler
	// alone is set if the log was given as etcd's and no other's.
	alone   bool
	decoder etcdlog.Decoder
	pod     string

	// written is the file's time, and last that of etcd's latest record.
	written, last time.Time
	// line is the latest that was offered. klog's are not, so shared is set once one has been left out.
	line   int64
	shared bool
	// died is set while the stack or the usage text after etcd's last words goes on.
	died bool
}

func (e *etcdLines) Decode(l *frame.Line) bool {
	if l.Program != frame.UnknownProgram && l.Program != frame.EtcdProgram || isKlog(l) {
		return false
	}
	if l.Position.Line > e.line+1 {
		e.shared, e.died = true, false
	}
	e.line = l.Position.Line
	own := e.alone || l.Program == frame.EtcdProgram
	text := etcdText(l)
	switch {
	case text != nil:
	case l.Form == frame.JSON && (own || etcdlog.MayBe(l.Text) && e.sharesProcess(l)):
		text = l.Text
	case e.died && l.Form == frame.Plain:
		// A fatal line's panic repeats it.
		return true
	default:
		if text = e.lastWords(l, own); text == nil {
			// etcd 3.4 writes these past its logger. An old apiserver's gRPC writes the second too.
			return bytes.Contains(l.Raw, []byte("[WARNING] Deprecated '--logger=capnslog'")) || own && bytes.Contains(l.Raw, []byte(" grpc: "))
		}
	}
	at, dated := l.Time()
	if !dated && etcdlog.IsLastWords(text) {
		at = cmp.Or(e.last, e.written)
	}
	r, err := e.decoder.Decode(text, at)
	if err != nil {
		return false
	}
	e.last, e.died = r.Time, r.Kind == etcdlog.Died
	pod := memberPod(l.Raw[:len(l.Raw)-len(text)])
	if pod == nil {
		pod = memberPod([]byte(l.Member))
	}
	if string(pod) != e.pod {
		e.pod = string(pod)
	}
	r.Position, r.Pod, r.Container = parser.Position(l.Position), e.pod, l.Container()
	e.handler.Etcd(r)
	return true
}

// sharesProcess reports whether a line is of k3s, which has etcd within it, or follows etcd's in a log that names no programs.
func (e *etcdLines) sharesProcess(l *frame.Line) bool {
	prefix := l.Prefix()
	return bytes.Contains(prefix, []byte(" k3s")) || bytes.Contains(prefix, []byte("etcd")) || len(prefix) == 0 && !e.last.IsZero()
}

// lastWords returns etcd's panic or its error of a flag, or nil. In a log that has klog too, only their words can tell whose they are.
func (e *etcdLines) lastWords(l *frame.Line, own bool) []byte {
	text := afterPrefix(l.Raw, etcdlog.IsLastWords)
	if text == nil || own || !e.shared && !e.last.IsZero() {
		return text
	}
	m := catalog.MessageNamed(string(parser.MessageIn(catalog.Etcd, parser.Fatal, text).Kind))
	// Kubernetes' programs have other words for a wrong flag.
	if m != nil && (m.Cause == catalog.EtcdCorrupt || l.Position.Line == 1 && !parser.IsPanic(text)) {
		return text
	}
	return nil
}

// etcdText returns the datastore's part of a line, or nil.
func etcdText(l *frame.Line) []byte {
	if l.Form == frame.JSON && etcdlog.Is(l.Text) {
		return l.Text
	}
	return afterPrefix(l.Raw, etcdlog.Is)
}

// memberPod finds the name of a static pod of etcd in what kubectl or stern put before a line.
func memberPod(prefix []byte) []byte {
	at := bytes.Index(prefix, []byte("etcd-"))
	if at < 0 {
		return nil
	}
	name := prefix[at:]
	if end := bytes.IndexAny(name, " /]_["); end >= 0 {
		return name[:end]
	}
	return name
}
