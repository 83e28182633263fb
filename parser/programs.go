package parser

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// The other programs of Kubernetes write klog too. k3s and MicroK8s run them in the apiserver's
// process, a journal puts their lines between its own, and a saved log may have any name.

// author is what stands around a record's first line of who wrote it.
type author struct {
	// Named is the program that a title, a prefix or an export gives, and NamedPod a controller's pod.
	Named    frame.Program `json:"named_program,omitempty"`
	NamedPod string        `json:"controller_pod,omitempty"`
	PID      int64         `json:"pid,omitempty"`
	// AllInOne is set behind the prefix of k3s or MicroK8s.
	AllInOne bool `json:"all_in_one,omitempty"`
}

func (p *lineParser) noteAuthor(l *frame.Line) {
	p.author = author{Named: l.Program}
	if l.Program.IsController() {
		p.author.NamedPod = l.ControllerPod()
	} else if prefix := l.Prefix(); len(prefix) > 0 {
		p.author.AllInOne = containsAny(prefix, "k3s", "kubelite")
	}
}

// programOfFile has the files that only one of the other programs logs from. The kubelet and kube-proxy are OtherProgram.
var programOfFile = func() map[string]frame.Program {
	files := map[string]frame.Program{}
	for program, names := range map[frame.Program]string{
		frame.ControllerManagerProgram: `
			controllermanager garbagecollector graph_builder resource_quota_controller resource_quota_monitor namespace_controller
			namespaced_resources_deleter node_lifecycle_controller deployment_controller replica_set daemon_controller stateful_set
			job_controller cronjob_controllerv2 horizontal endpoints_controller endpointslice_controller pv_controller taint_eviction
			taint_manager attach_detach_controller serviceaccounts_controller tokens_controller range_allocator ttlafterfinished_controller`,
		frame.SchedulerProgram: `scheduler schedule_one scheduling_queue default_binder`,
		frame.OtherProgram: `
			kubelet kubelet_node_status kubelet_volumes kubelet_pods pod_workers eviction_manager image_gc_manager cri_stats_provider
			container_manager_linux kuberuntime_manager kuberuntime_container kuberuntime_sandbox kuberuntime_image remote_runtime
			remote_image reconciler_common status_manager prober cpu_manager pod_startup_latency_tracker proxier server_others
			server_linux node_controller`,
	} {
		for name := range strings.FieldsSeq(names) {
			files[name+".go"] = program
		}
	}
	return files
}()

func fileOf(source []byte) []byte {
	if next(source, 0, '/') < len(source) {
		source = source[bytes.LastIndexByte(source, '/')+1:]
	}
	return source[:next(source, 0, ':')]
}

// guessProgram returns who, other than the apiserver, has written a record. It is not sure where several write the same.
func (p *lineParser) guessProgram(r *Record) (program frame.Program, sure bool) {
	file, text := fileOf(r.Source), bytes.TrimPrefix(r.Text, []byte{'"'})
	if program := programOfFile[string(file)]; program != frame.UnknownProgram {
		// From 1.27 only the cloud's controller manager, whose file has the same name, begins so.
		if minor, ok := cutPrefix(text, "Version: v1."); ok && number(minor[:leadingDigits(minor)]) >= 27 {
			return frame.OtherProgram, true
		}
		return program, true
	}
	switch string(file) {
	case "leaderelection.go":
		text = p.withFields(r.Text)
		program = controllerIn(text, "/kube-controller-manager", "/kube-scheduler")
		return cmp.Or(program, frame.OtherProgram), program != frame.UnknownProgram || containsAny(text, "acquire", "failed to renew")
	case "actual_state_of_world.go", "operation_generator.go", "nestedpendingoperations.go":
		// The kubelet has these too.
		program = frame.OtherProgram
	case "reflector.go":
		program, sure = controllerIn(text, "system:kube-controller-manager", "system:kube-scheduler"), true
	case "secure_serving.go":
		return controllerIn(text, ":10257", ":10259"), true
	case "server.go", "run.go":
		switch {
		case containsAny(text, "Starting Kubernetes Scheduler", "Leaderelection lost", "finished without leader elect"):
			return frame.SchedulerProgram, true
		case containsAny(text, "failed to run Kubelet", "Kubelet version"):
			return frame.OtherProgram, true
		case hasPrefix(text, "leaderelection lost"):
			return frame.SchedulerProgram, false
		case contains(text, "unable to load configmap based"):
			// kube-apiserver is the one that writes that ConfigMap, and by default the scheduler starts without it.
			return frame.ControllerManagerProgram, false
		}
	}
	// Each loop of the controller manager has a logger of its own, which it hands to client-go too.
	var logger []byte
	if hasPrefix(r.Text, `"`) {
		logger = after(r.Text, ` logger="`)
	}
	for i := range p.members {
		if string(p.members[i].Key) == "logger" {
			logger = p.members[i].Value.Inner()
		}
	}
	if hasSuffix(logger[:next(logger, 0, '"')], "-controller") {
		return frame.ControllerManagerProgram, true
	}
	return program, sure
}

func controllerIn(text []byte, managers, schedulers string) frame.Program {
	switch {
	case contains(text, managers):
		return frame.ControllerManagerProgram
	case contains(text, schedulers):
		return frame.SchedulerProgram
	}
	return frame.UnknownProgram
}

// withFields adds the keys and values of a JSON record to its text, as klog's text has them.
func (p *lineParser) withFields(text []byte) []byte {
	for _, m := range p.members {
		switch string(m.Key) {
		case "ts", "caller", "msg", "v", "err":
		default:
			text = append(append(append(append(text, ' '), m.Key...), '='), m.Value...)
		}
	}
	return text
}

// attribute says whose a record is: by what stands around it, or else by its text, or else as was presumed.
func (p *lineParser) attribute(r *Record, a *author) {
	if a.Named.IsController() {
		r.Program, r.Pod = a.Named, a.NamedPod
		return
	}
	presumed := p.opts.Presumed
	if p.s.Shown || a.Named == frame.ApiserverProgram {
		presumed = frame.UnknownProgram
	}
	if a.Named != frame.ApiserverProgram && r.Kind != KindTrace && r.RequestLine == nil {
		if program, sure := p.guessProgram(r); program != frame.UnknownProgram && (sure || !presumed.IsController()) {
			r.Program, r.Guessed = program, true
			return
		}
	}
	if presumed.IsController() && r.ShowsAPI() || presumed == frame.OtherProgram && r.ShowsServer() {
		p.s.Shown, presumed = true, frame.UnknownProgram
	}
	if r.Program = presumed; presumed == frame.UnknownProgram && a.PID != p.s.PID && (r.Lifecycle == LifecycleStarted || r.ShowsServer()) {
		p.s.PID = a.PID
	}
}

// report hands on the record of the current line.
func (p *lineParser) report() { p.reportOf(&p.author) }

func (p *lineParser) reportOf(a *author) {
	r := &p.record
	r.Container, p.s.Headless, p.s.Quoting = p.s.Container, false, r.Webhook.Name != ""
	if p.attribute(r, a); r.Program == frame.UnknownProgram {
		p.lookUp(r)
		p.deliver(r)
		return
	}
	// Within the apiserver's process, another program's death is the apiserver's too.
	shared := a.PID != 0 && a.PID == p.s.PID || a.AllInOne && r.Program != frame.OtherProgram
	if shared && !a.Named.IsController() && (r.Level == Fatal || r.Kind == KindExit) {
		own := *r
		own.Program, own.Guessed = frame.UnknownProgram, false
		p.lookUp(&own)
		defer p.deliver(&own)
	}
	// Its errors may be those of any server, such as a storage driver's gRPC.
	r.Text, r.Faults = p.withFields(r.Text), nil
	r.addFault(faultIn(r.Text, false))
	p.lookUp(r)
	p.deliver(r)
}

func (p *lineParser) deliver(r *Record) {
	if r.Program.Kind()&p.opts.Kinds == 0 {
		p.reject(UnparsedOtherProgram, r.Text, r.Position)
		return
	}
	p.handler.Record(r)
}

// pids reads the process ID of a klog header. It remembers the latest, as nearly every line has the same.
type pids struct {
	columns [len(" 1234567 ")]byte
	latest  int64
}

func (p *pids) of(line []byte) int64 {
	rest := line[frame.StampBytes:]
	if len(rest) < len(p.columns) || rest[len(p.columns)-1] != ' ' || !isDigit(rest[len(p.columns)-2]) {
		return pidOf(line)
	}
	if columns := [len(p.columns)]byte(rest); columns != p.columns {
		p.columns, p.latest = columns, pidOf(line)
	}
	return p.latest
}

func pidOf(line []byte) (pid int64) {
	for _, c := range line[frame.StampBytes:] {
		if isDigit(c) {
			pid = pid*10 + int64(c-'0')
		} else if pid != 0 || c > ' ' {
			break
		}
	}
	return pid
}

// ShowsAPI reports whether a record is one of the apiserver's that neither the controller manager nor the scheduler writes.
func (r *Record) ShowsAPI() bool {
	switch r.Kind {
	case KindTrace:
		return r.Trace.Request != nil || contains(r.Trace.Items[0].Name, "etcd3")
	case KindLifecycle:
		if r.Lifecycle == LifecycleStarted {
			return string(fileOf(r.Source)) == "server.go"
		}
		return r.Lifecycle != LifecycleServing && (r.Lifecycle != LifecycleCacheSynced || r.Starting)
	case KindWebhookFailure, KindWebhookDenial, KindWebhookEcho:
		return string(fileOf(r.Source)) == "dispatcher.go"
	case KindExit:
		// k3s names the program that has ended it.
		return r.Source == nil && contains(r.Text, "apiserver ")
	default:
		return r.Starting || r.Error == ErrorWatchCache || contains(r.Source, "retry_interceptor")
	}
}

// ShowsServer reports whether it is one that no program of a worker writes. The kubelet and kube-proxy have begun
// with the apiserver's words, but only a controller may write what it does of a failed request.
func (r *Record) ShowsServer() bool {
	switch r.Error {
	case "", ErrorPanic, ErrorConversionWebhook:
		return r.Kind == KindCanceled || r.Webhook.Name != "" || r.RequestLine != nil || r.ShowsAPI() && r.Lifecycle != LifecycleStarted
	case ErrorAuthentication:
		// The kubelet has the same words in server.go.
		return string(fileOf(r.Source)) != "server.go"
	default:
		return true
	}
}
