package parser

import "bytes"

// One timed-out request writes six records or more. Each kind of failure has
// one chosen record here, and its by-products are routine.
var errorRules = []rule{
	{prefix: "post-timeout activity", read: failure(ErrorRequestTimeout)},
	{prefix: "Post-timeout activity", read: failure(ErrorRequestTimeout)},
	{prefix: "FinishRequest: post-timeout activity", read: routine},
	{prefix: "timeout or abort while handling", read: routine},
	{prefix: "Timeout or abort while handling", read: routine},
	{prefix: "apiserver was unable to write a ", read: readWriteFailure},
	{prefix: "apiserver received an error that is not an metav1.Status", read: readNonStatus},

	{prefix: "grpc: addrConn.createTransport failed", read: readDialFailure},
	{prefix: "[core] ", read: readGRPC},

	{prefix: "Unable to authenticate the request", read: readAuthentication},

	{prefix: "error resolving ", read: failure(ErrorAggregatedAPI)},
	{prefix: "loading OpenAPI spec for ", read: echo(ErrorAggregatedAPI), continues: true},
	{prefix: "Error updating APIService ", read: routine, continues: true},
	{prefix: "no RequestInfo found in the context", read: routine},

	{prefix: "cacher (", read: readCacheRestart},
	{prefix: "unexpected ListAndWatch error", read: readCacheRestart},
	{prefix: "Cache consistency check failed", read: failure(ErrorWatchCache)},
	// This follows every change to a CRD.
	{prefix: "Terminating all watchers from cacher", read: routine},

	{prefix: "Error in audit plugin", read: failure(ErrorAudit), continues: true},

	{prefix: "Observed a panic", read: failure(ErrorPanic), continues: true},
	{prefix: "apiserver panic'd", read: routine, continues: true},
	{prefix: "command failed", read: readExit},
}

func failure(kind ErrorKind) func(*Record, []byte) {
	return func(r *Record, _ []byte) { r.Kind, r.Error = KindError, kind }
}

func echo(kind ErrorKind) func(*Record, []byte) {
	return func(r *Record, _ []byte) { r.Kind, r.Error = KindErrorEcho, kind }
}

func readExit(r *Record, rest []byte) {
	if r.Level >= Error && (hasPrefix(rest, `" err=`) || hasPrefix(rest, ": ")) {
		r.Kind = KindExit
	}
}

// readUnprefixed knows the messages that start with a name, and reports whether more lines may follow.
func readUnprefixed(r *Record, text []byte) (continues bool) {
	if space := bytes.IndexByte(text, ' '); space > 0 && hasPrefix(text[space:], " check failed: ") {
		readHealthCheck(r, text[:space])
		return true
	}
	switch {
	case r.Level < Error:
	case isConversionFailure(text):
		r.Kind, r.Error = KindError, ErrorConversionWebhook
	case hasPrefix(text[len(firstWord(text)):], " failed with: "):
		// "v1beta1.metrics.k8s.io failed with: failing or missing response from ..."
		r.Kind = KindRoutine
		if !contains(text, "Operation cannot be fulfilled") {
			r.Kind, r.Error = KindError, ErrorAggregatedAPI
		}
	}
	return false
}

func isConversionFailure(text []byte) bool {
	return containsAny(after(text, "conversion webhook for "), " failed", " returned ")
}

func readHealthCheck(r *Record, checks []byte) {
	r.Kind = KindRoutine
	for check := range bytes.SplitSeq(checks, []byte{','}) {
		switch {
		case string(check) == "shutdown":
		case string(check) == "informer-sync", string(check) == "autoregister-completion", hasPrefix(check, "poststarthook/"):
			r.Kind = KindNotReady
		default:
			r.Kind, r.Error = KindError, ErrorHealthCheck
			return
		}
	}
}

func readWriteFailure(r *Record, rest []byte) {
	r.Kind = KindRoutine
	if !hasPrefix(rest, "fallback") && !containsAny(rest, "http: Handler timeout", "context canceled") {
		r.Kind, r.Error = KindError, ErrorResponseWrite
	}
}

func readAuthentication(r *Record, rest []byte) {
	r.Kind = KindRoutine
	if !contains(rest, "context canceled") {
		r.Kind, r.Error = KindError, ErrorAuthentication
	}
}

func readCacheRestart(r *Record, _ []byte) {
	switch {
	case isConversionFailure(r.Text):
		r.Kind, r.Error = KindErrorEcho, ErrorConversionWebhook
	case contains(r.Text, "unexpected ListAndWatch error"):
		r.Kind, r.Error = KindError, ErrorWatchCache
	}
}

// readNonStatus reads the catch-all line. It repeats what the etcd client has
// logged, but some builds keep that client silent.
func readNonStatus(r *Record, rest []byte) {
	switch kind := etcdError(rest); {
	case isConversionFailure(rest):
		r.Kind, r.Error = KindError, ErrorConversionWebhook
	case kind != "":
		r.Kind, r.Error = KindErrorEcho, kind
	case contains(rest, "context canceled"):
		r.Kind = KindCanceled
	case containsAny(rest, "http: Handler timeout", "deadlineExceededError", "context deadline exceeded",
		"http2: stream closed", "client disconnected"):
		r.Kind = KindRoutine
	}
}

// etcdError knows the errors that only etcd returns.
func etcdError(text []byte) ErrorKind {
	switch {
	case contains(text, "etcdserver: request timed out"):
		return ErrorEtcdTimeout
	case containsAny(text, "etcdserver: leader changed", "etcdserver: no leader"):
		return ErrorEtcdLeaderChange
	case contains(text, "mvcc: database space exceeded"):
		return ErrorEtcdNoSpace
	case containsAny(text, "etcdserver: request is too large", "message larger than max"):
		return ErrorEtcdTooLarge
	case contains(text, "etcdserver: too many requests"):
		return ErrorEtcdUnavailable
	}
	return ""
}

// readEtcdCall reads a failed attempt of the etcd client. A read is tried up to
// a hundred times, so only the first attempt stands for a call.
func readEtcdCall(r *Record, firstAttempt bool) {
	kind := etcdError(r.Text)
	switch {
	case !firstAttempt, containsAny(r.Text, "code = Canceled", "has been compacted"):
		r.Kind = KindRoutine
		return
	case kind != "":
	case containsAny(r.Text, "code = Unavailable", "latest balancer error", "latest connection error"):
		kind = ErrorEtcdUnavailable
	case contains(r.Text, "code = DeadlineExceeded"):
		kind = ErrorEtcdTimeout
	default:
		return
	}
	r.Kind, r.Error = KindError, kind
}

func readGRPC(r *Record, rest []byte) {
	if dial := after(rest, "addrConn.createTransport failed"); dial != nil {
		readDialFailure(r, dial)
	}
}

func readDialFailure(r *Record, rest []byte) {
	switch {
	case containsAny(rest, "operation was canceled", "use of closed network connection", "context canceled"):
		// A healthy apiserver abandons dozens of its own dials as it starts.
		r.Kind = KindRoutine
	case containsAny(rest, "dial unix") && !containsAny(rest, "kine", "etcd"), containsAny(rest, ":4317", ":8131"):
		// KMS plugins, the tracing collector and konnectivity are reached by gRPC too.
	default:
		r.Kind, r.Error = KindError, ErrorEtcdUnavailable
	}
}
