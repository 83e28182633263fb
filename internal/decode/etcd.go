package decode

import (
	"bytes"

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
}

func (e *etcdLines) Decode(l *frame.Line) bool {
	if l.Program != frame.UnknownProgram && l.Program != frame.EtcdProgram || isKlog(l) {
		return false
	}
	text := etcdText(l)
	if text == nil && l.Form == frame.JSON && (e.alone || l.Program == frame.EtcdProgram) {
		// Its libraries log through it, under callers of their own.
		text = l.Text
	}
	if text == nil {
		// etcd 3.4 writes these past its logger. An old apiserver's gRPC writes the second too.
		return bytes.Contains(l.Raw, []byte("[WARNING] Deprecated '--logger=capnslog'")) ||
			(e.alone || l.Program == frame.EtcdProgram) && bytes.Contains(l.Raw, []byte(" grpc: "))
	}
	at, _ := l.Time()
	r, err := e.decoder.Decode(text, at)
	if err != nil {
		return false
	}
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
