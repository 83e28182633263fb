package signal

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/etcdlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// Record implements analysis.Consumer.
func (r *Recorder) Record(f *analysis.Fact) {
	at, s := f.Place(), r.source(f.Source)
	ends, stopping := f.Level == parser.Fatal || f.Kind == parser.KindExit, f.Stage() == analysis.Stopping
	// A webhook's error may hold a line of its own making. If the process did end, its next start will tell.
	quoted := s.afterWebhook && !f.Starting && (ends || len(f.Faults) > 0 && f.Webhook.Name == "" && catalog.MessageNamed(string(f.Faults[0].Kind)) != nil)
	if s.afterWebhook = f.Webhook.Name != "" && !ends; quoted {
		return
	}
	r.followRun(f, s, ends)
	named := false
	for _, fault := range f.Faults {
		message := catalog.MessageNamed(string(fault.Kind))
		switch {
		// Last words without a time take that of the shutdown before them.
		case stopping && (message == nil || !ends):
		// A request is also cut off when its client leaves.
		case fault.Reason == parser.ReasonCutOff && f.Failure == "" && f.Kind == parser.KindError:
		// Of the lines of a webhook's failure, one counts.
		case fault.Kind == parser.FaultAdmissionWebhook:
		case f.Kind == parser.KindTrace:
			r.fault(at, fault, nil)
		default:
			r.fault(at, fault, f.Text)
			named = named || message != nil
		}
	}
	switch unknown := f.Level == parser.Error && len(f.Faults) == 0 && f.MissingNamespace == "" && f.Stage() == analysis.Running; {
	case stopping:
	case ends && !named:
		r.add(at, &note{kind: catalog.Died, text: f.Text})
	case f.Traced != nil:
		r.trace(f)
	case f.Kind == parser.KindWebhookFailure:
		r.webhook(at, f.Webhook, f.Text)
	case f.Lifecycle == parser.LifecycleClusterIPAllocated:
		_, rest, _ := bytes.Cut(f.Text, []byte(` service="`))
		service, _, _ := bytes.Cut(rest, []byte{'"'})
		r.add(at, &note{kind: catalog.NewService, subject: service})
	case f.Kind == parser.KindCanceled:
		s.canceled = f.Time
	case f.Failure == parser.ErrorWatchCache && len(f.Faults) == 0:
		r.add(at, &note{kind: catalog.InternalError, subject: []byte(f.Failure), text: f.Text})
	case unknown && f.Kind == parser.KindOther:
		r.add(at, &note{kind: catalog.UnknownError, subject: f.Record.Source, text: f.Text})
	// A handler outlives its client's leaving by a little.
	case f.Leftover() && f.Time.Sub(s.canceled) > 5*time.Second && f.Stage() == analysis.Running:
		r.add(at, &note{kind: catalog.ByProduct, subject: f.Record.Source, text: f.Text})
	}
}

// followRun notes an apiserver's starts and stops, and that it is alive between them.
func (r *Recorder) followRun(f *analysis.Fact, s *source, ends bool) {
	at, run := f.Place(), f.Source.Current()
	if run != s.run || f.Lifecycle == parser.LifecycleStarted {
		if run.Version != "" || s.run != nil {
			r.add(at, &note{kind: catalog.Started, subject: []byte(run.Version)})
			r.giveUp(at, true)
		}
		// k3s ends its apiserver without a word even when it is asked to stop.
		// Starts within seconds of each other are those of several apiservers.
		if before := s.run; run != before && before != nil && run.IsRestart() && run.Abrupt && !s.died && f.Time.Sub(before.Start.Time) > 5*time.Second && !strings.Contains(before.Version+run.Version, "+k3s") {
			r.add(at, &note{kind: catalog.Killed})
		}
		s.run, s.died = run, false
	} else if f.Starting && run.Version == "" && f.Time.Sub(run.Start.Time) <= analysis.StartUp {
		// The version line is cut off.
		r.add(run.Start, &note{kind: catalog.Started})
	}
	if s.died = ends || s.died && f.Time.Sub(s.ended) < 5*time.Second; run.Shutdown == at && s.stopped != run {
		// Several lines tell of one shutdown.
		s.stopped = run
		r.add(at, &note{kind: catalog.Stopped, subject: []byte(run.Version)})
	}
	if ends {
		s.ended = f.Time
		return
	}
	if run.Version != "" && !run.Served && f.Time.Sub(run.Start.Time) > time.Minute && run.Shutdown.File == nil {
		r.add(at, &note{kind: catalog.NotServing})
	}
	alive := note{kind: catalog.Alive, subject: []byte(run.Version)}
	if run.Traced {
		alive.reason = Traced
	}
	r.add(at, &alive)
}

func (r *Recorder) trace(f *analysis.Fact) {
	for _, call := range f.Traced.WebhookCalls {
		r.add(f.Place(), &note{kind: catalog.SlowWebhook, subject: call.Webhook, took: call.Duration, auditID: f.Traced.AuditID})
	}
	if f.Trace.Request != nil {
		return
	}
	// The apiserver's own work has no actor.
	n := note{kind: catalog.SlowList, took: f.Trace.Items[0].Duration}
	if len(f.Traced.Waits) > 0 {
		n.kind, n.took = catalog.InStorage, f.Traced.Waits[0].Duration()
	}
	r.add(f.Place(), &n)
}

// KindOf returns the kind of signal that a fault is.
func KindOf(f parser.Fault) catalog.Kind {
	switch {
	case f.Kind == parser.FaultAdmissionWebhook && f.Reason == analysis.FailedOpen:
		return catalog.WebhookOpen
	case f.Kind == parser.FaultAdmissionWebhook && f.Reason == string(parser.WebhookCanceled):
		return catalog.WebhookCanceled
	case f.Kind == parser.FaultAdmissionWebhook:
		return catalog.WebhookClosed
	case f.Kind == parser.FaultHealthCheck && strings.HasPrefix(f.Subject, "etcd"):
		return catalog.EtcdCheckFailed
	}
	return catalog.Kind(f.Kind)
}

func (r *Recorder) fault(at analysis.Place, f parser.Fault, text []byte) {
	r.faultOfKind(at, KindOf(f), f, text)
}

func (r *Recorder) faultOfKind(at analysis.Place, kind catalog.Kind, f parser.Fault, text []byte) {
	n := note{kind: kind, subject: []byte(f.Subject), reason: strings.ReplaceAll(f.Reason, "_", " "), text: text}
	switch f.Kind {
	case parser.FaultHealthCheck:
		// It is the check's own words.
		n.reason, n.text = "", []byte(f.Reason)
	case parser.FaultEtcdDial:
		// gRPC prints its own state before the error.
		if _, why, has := bytes.Cut(text, []byte(" Err: ")); has {
			n.text = why
		}
		if at.Source.Kind == frame.Apiserver && !at.Source.Current().Served {
			n.verb = BeforeServing
		}
	case parser.FaultAdmissionWebhook, parser.FaultConversionWebhook:
		// A Service is called as "https://name.namespace.svc:443/".
		_, url, _ := bytes.Cut(text, []byte("https://"))
		host, _, isService := bytes.Cut(url, []byte(".svc:"))
		if name, namespace, dotted := bytes.Cut(host, []byte{'.'}); isService && dotted {
			n.service = slices.Concat(namespace, []byte{'/'}, name)
		}
	default:
	}
	r.add(at, &n)
}

func (r *Recorder) webhook(at analysis.Place, w parser.Webhook, text []byte) {
	f := parser.Fault{Kind: parser.FaultAdmissionWebhook, Subject: w.Name, Reason: string(w.Reason)}
	if _, why, ok := bytes.Cut(text, []byte("failed to call webhook: ")); ok {
		text = why
	}
	if w.Reason != parser.WebhookCanceled && (w.FailedOpen || w.PolicyUnknown) {
		r.faultOfKind(at, catalog.WebhookOpen, f, text)
	} else {
		r.faultOfKind(at, KindOf(f), f, text)
	}
}

// Etcd implements analysis.Consumer.
func (r *Recorder) Etcd(f *analysis.EtcdFact) {
	const large, long = 1 << 20, 500 * time.Millisecond
	s, n := r.source(f.Place.Source), note{kind: catalog.Kind(f.Kind), took: f.Took}
	switch f.Kind {
	case etcdlog.SlowRequest:
		n.kind, n.subject = catalog.SlowInEtcd, []byte("request")
		switch {
		case f.SQL:
			n.subject = []byte(SQLStatement)
		case f.Request.Many && f.Request.Bytes >= large:
			n.kind, n.subject, n.resource = catalog.LargeRead, nil, Qualified(nil, f.Request.Resource, f.Request.Group, nil)
		case f.Took < long:
			n.kind = ""
		}
	case etcdlog.Started:
		if s.started && !s.died {
			r.add(f.Place, &note{kind: catalog.EtcdKilled})
		}
		n.kind, s.started, s.hasPeers, s.died = catalog.Started, true, false, false
	case etcdlog.Stopping, etcdlog.LeaderTransfer:
		// Only a signal tells it to stop. It also closes its server when a start has failed.
		if n.kind = catalog.Stopped; f.Repeated || !bytes.HasPrefix(f.Text, []byte("received")) {
			n.reason = Again
		}
	case etcdlog.Election, etcdlog.LeaderLost, etcdlog.LeaderChanged:
		n.kind, n.verb = catalog.Election, string(f.Kind)
	case etcdlog.PeerLost:
		// Only some lines have its address, and a culprit that changed its name would page again.
		n.subject, n.service = f.Peer, f.Address
	case etcdlog.Died:
		n.kind, n.text = catalog.EtcdDied, f.Text
	case etcdlog.SpaceAlarm:
		n.kind = catalog.NoSpace
	case etcdlog.DatabaseFailed:
		n.kind, n.text = catalog.DatastoreFailed, f.Text
	case etcdlog.CertificateRejected:
		n.text = f.Text
	case etcdlog.SlowFsync, etcdlog.SlowConsensus, etcdlog.SlowReadIndex, etcdlog.LateHeartbeat, etcdlog.Defragmenting, etcdlog.Defragmented:
	default:
		if n.kind = ""; f.Starting {
			n.kind = catalog.Started
		}
	}
	s.died = s.died || f.Kind == etcdlog.Stopping || f.Kind == etcdlog.Died
	if f.Fault.Kind != "" {
		r.fault(f.Place, f.Fault, f.Text)
	} else if n.kind != "" && !f.Ordinary {
		r.add(f.Place, &n)
	}
	s.hasPeers = s.hasPeers || f.Kind == etcdlog.PeerLost || f.Kind == etcdlog.LateHeartbeat ||
		bytes.Contains(f.Text, []byte("remote peer")) || bytes.Contains(f.Text, []byte("with peer"))
	alive := note{kind: catalog.Alive}
	if s.started && !s.hasPeers {
		alive.reason = Alone
	}
	r.add(f.Place, &alive)
}

// Controller implements analysis.Consumer.
func (r *Recorder) Controller(f *analysis.ControllerFact) {
	// A leader has tried for so long when it gives up.
	const renewDeadline = 10 * time.Second
	r.add(f.Place, &note{kind: catalog.Alive})
	n := note{subject: []byte(f.Subject), reason: string(f.Answer), text: f.Text}
	named := false
	for _, fault := range f.Faults {
		// The apiserver's own account of its storage and its webhooks is the one to count, but there may be none.
		if fault.Kind != parser.FaultTimeout {
			r.fault(f.Place, fault, f.Text)
		}
		named = named || catalog.MessageNamed(string(fault.Kind)) != nil
	}
	switch {
	case f.Event == analysis.LeaseLost:
		n.kind, n.subject, n.took = catalog.LostLease, nil, renewDeadline
	case f.Event == analysis.ControllerDied && !named:
		n.kind, n.subject = catalog.ControllerDied, nil
	case f.Event == analysis.ControllerStopped:
		n = note{kind: catalog.Stopped, reason: Again}
	case f.Event == analysis.NamespaceHangs:
		n.kind = catalog.NamespaceHangs
	case f.Event == analysis.NodesNotReady:
		n.kind = catalog.NodesNotReady
	case f.Answer == analysis.AnswerUnreachable:
		n.kind, n.reason = catalog.Unreachable, ""
	case f.Answer == analysis.AnswerUnauthorized, f.Answer == analysis.AnswerForbidden && f.Event == analysis.LeaseCallFailed:
		n.kind, n.subject = catalog.LockedOut, []byte(f.Program)
	case f.Answer == analysis.AnswerDenied:
		// A ReplicaSet has its Deployment's name, and a hash.
		if dash := strings.LastIndexByte(f.Subject, '-'); dash > 0 && bytes.Contains(f.Text, []byte(f.Subject[dash:]+"-")) && len(f.Subject)-dash > 8 {
			n.subject = n.subject[:dash]
		}
		r.denied(f.Place, n.subject, f.Text)
	}
	if n.kind != "" {
		r.add(f.Place, &n)
	}
}
