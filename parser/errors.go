package parser

import "cmp"

// Each kind of failure has one chosen record, and its by-products are routine.
var errorRules = []rule{
	{prefix: "apiserver was unable to write a ", read: readWriteFailure},
	{prefix: "apiserver received an error that is not an metav1.Status", read: readNonStatus},

	{prefix: "cacher (", read: readCacheRestart},
	{prefix: "unexpected ListAndWatch error", read: readCacheRestart},
	{prefix: "Cache consistency check failed", read: failure(ErrorWatchCache)},
	// The check could not run, so nothing was found to differ.
	{prefix: "Cache consistency check error", read: everydayUnlessFault},

	{prefix: "failed to decrypt data", read: readEncryptionFailure},
	{prefix: "failed to encrypt data", read: readEncryptionFailure},

	{prefix: "Error in audit plugin", read: failure(ErrorAudit), continues: true},

	{prefix: "Observed a panic", read: readPanic, continues: true},
	{prefix: "command failed", read: readExit},

	// The apiserver's own loops try again. Some write warnings, which in JSON have no level to show for it.
	{prefix: "storage/cacher.go:", read: readRetry},
	{prefix: "etcd: endpoint (", read: readRetry},
	{prefix: "watch chan error", read: readRetry},
	{prefix: "Warning: watch ended with error", read: readRetry},
	{prefix: "Failed to ensure lease exists", read: readRetry},
	{prefix: "Failed to update lease", read: readRetry},
	{prefix: "unable to sync kubernetes service", read: readRetry},
	{prefix: "while syncing ConfigMap", read: readRetry},
	{prefix: "Error while syncing ConfigMap", read: readRetry},
}

// everydayRules are the warnings and errors of a healthy cluster.
var everydayRules = []rule{
	// This follows every change to a CRD.
	{prefix: "Terminating all watchers from cacher", read: everyday},
	{prefix: "Controller writing Condition ", read: everyday, continues: true},
	// An exec, a port-forward or a watch has lost its client.
	{prefix: "Error on socket receive", read: everyday},
	{prefix: "Error proxying data from ", read: everyday},
	{prefix: "unable to encode watch object", read: everyday},
	{prefix: "Failed to encode watch event", read: everyday},
	{prefix: "Failed to flush watch response", read: everyday},
	{prefix: "Failed to close watch response writer", read: everyday},
	// A manifest repeats a key. The object is stored all the same.
	{prefix: "[SHOULD NOT HAPPEN] failed to update managedFields", read: everyday, continues: true},
	{prefix: "Unable to record event (will not retry!)", read: everyday},
	{prefix: "slow openapi aggregation of ", read: everyday},
	// A CRD's schema is not fit for server-side apply. The CRD is served all the same.
	{prefix: "error building openapi models for ", read: everyday, continues: true},
	{prefix: "Unable to cancel request for ", read: everyday},
	// 1.34.0 writes this every minute.
	{prefix: "Error getting keys", read: everydayUnlessFault},

	// The allocators put right what a Service that came and went has left.
	{prefix: "the IPAddress", read: readRepair},
	{prefix: "IPAddress", read: readRepair},
	{prefix: "the ClusterIP ", read: readRepair},
	{prefix: "the cluster IP ", read: readRepair},
	{prefix: "the node port ", read: readRepair},
	{prefix: "the port ", read: readRepair},

	// These are about flags, at each start.
	{prefix: "Setting GA feature gate ", read: everyday},
	{prefix: "Setting deprecated feature gate ", read: everyday},
	{prefix: "setting componentGlobalsRegistry in SetFallback", read: everyday},
	{prefix: "PodSecurityPolicy admission controller is deprecated", read: everyday},
	{prefix: "PersistentVolumeLabel admission controller is deprecated", read: everyday},
	{prefix: "AnonymousAuth is not allowed with the AlwaysAllow", read: everyday},
	{prefix: "No CIDR for service cluster IPs specified", read: everyday},
	{prefix: "Use of insecure cipher ", read: everyday},
	{prefix: "Could not construct pre-rendered responses for ServiceAccountIssuerDiscovery", read: everyday},
}

// readRepair leaves unknown what an allocator cannot put right by itself.
func readRepair(r *Record, rest []byte) {
	if containsAny(rest, "cleaning up", "; repairing", "flagging for later clean up") {
		everyday(r, rest)
	}
}

func failure(kind ErrorKind) func(*Record, []byte) {
	return func(r *Record, _ []byte) { r.Kind, r.Error = KindError, kind }
}

func readExit(r *Record, rest []byte) {
	if r.Level >= Error && (hasPrefix(rest, `" err=`) || hasPrefix(rest, ": ")) {
		r.Kind = KindExit
		r.addFault(fatalFault(rest))
	}
}

// fatalFault reads the error that ends the process.
func fatalFault(text []byte) Fault {
	f := faultIn(text, true)
	if f.Kind == FaultTimeout {
		if !containsAny(text, ` err="`+deadlineExceeded, "Error: "+deadlineExceeded) && !hasPrefix(text, ": "+deadlineExceeded) {
			return Fault{}
		}
		// Only the first connection to etcd ends a start with no more words than these.
		return datastoreFault(text)
	}
	return f
}

func readPanic(r *Record, rest []byte) {
	r.Kind, r.Error = KindError, ErrorPanic
	if contains(rest, "killing connection/stream because serving request timed out") {
		r.Error = ErrorRequestTimeout
		r.addFault(deadlineFault(nil))
	}
}

// readUnprefixed knows the messages that start with a name, and reports whether more lines may follow.
func readUnprefixed(r *Record, text []byte) (continues bool) {
	if checks := failedChecks(text); checks != nil {
		readHealthCheck(r, checks, text)
		return true
	}
	if r.Level == Info {
		return false
	}
	name := firstWord(text)
	// An APIService is named after its version. The controllers of CRDs write the same words.
	isAPIService := len(name) > 1 && name[0] == 'v' && isDigit(name[1])
	if cause, ok := cutPrefix(text[len(name):], " failed with: "); ok && isAPIService && r.Level >= Error && !isConversionFailure(text) {
		readAvailability(r, name, cause)
	} else if r.Level == Fatal {
		r.addFault(fatalFault(text))
	} else {
		readUnknown(r, text)
	}
	return false
}

// readUnknown leaves a warning or an error unknown unless its cause, or the file that wrote it, says what it is.
func readUnknown(r *Record, text []byte) {
	readAnyError(r, text, false)
	switch file := string(fileOf(r.Source)); {
	case r.Kind != KindOther, r.MissingNamespace != "":
	case len(r.Faults) > 0:
		r.Kind = KindRoutine
	// warnings.go repeats what the apiserver has told its own client, such as that an API is deprecated.
	case file == "warnings.go", isTriedAgain(text):
		everyday(r, text)
	}
}

// isTriedAgain knows the errors of a writer that was overtaken, and of a watch that has to list again.
func isTriedAgain(text []byte) bool {
	return containsAny(text, "has been compacted", "too old resource version", "Operation cannot be fulfilled")
}

// readAnyError reads a message of which only the error that it quotes is known.
func readAnyError(r *Record, text []byte, own bool) {
	r.addFault(cmp.Or(faultIn(text, own), unreadableSecrets(text)))
	if r.Level >= Error && isConversionFailure(text) {
		r.Kind, r.Error = KindError, ErrorConversionWebhook
	}
}

// readRetry leaves a record unknown unless it can tell why the attempt failed.
func readRetry(r *Record, rest []byte) {
	readAnyError(r, rest, true)
	if r.Kind == KindOther && (len(r.Faults) > 0 || r.MissingNamespace != "" || isTriedAgain(rest)) {
		r.Kind, r.Everyday = KindRoutine, len(r.Faults) == 0
	}
}

func readWriteFailure(r *Record, rest []byte) {
	r.Kind = KindRoutine
	if !hasPrefix(rest, "fallback") && !containsAny(rest, "http: Handler timeout", contextCanceled) {
		r.Kind, r.Error = KindError, ErrorResponseWrite
	}
}

func readEncryptionFailure(r *Record, rest []byte) {
	r.addFault(encryptionFault(rest))
	if r.Kind = KindRoutine; len(r.Faults) > 0 {
		r.Kind, r.Error = KindError, ErrorEncryption
	}
}

func readCacheRestart(r *Record, rest []byte) {
	if !contains(r.Text, "unexpected ListAndWatch error") {
		return
	}
	fault := cmp.Or(faultIn(rest, true), unreadableSecrets(rest))
	r.addFault(fault)
	switch {
	case isConversionFailure(rest):
		r.Kind, r.Error = KindErrorEcho, ErrorConversionWebhook
	case fault.Kind == FaultEncryption:
		r.Kind, r.Error = KindErrorEcho, ErrorEncryption
	default:
		r.Kind, r.Error = KindError, ErrorWatchCache
	}
}

// unreadableSecrets knows the errors of transformers and KMS plugins that do not name them. Secrets are stored
// as protobuf, so nothing else on their way from etcd has a cipher or base64.
func unreadableSecrets(text []byte) Fault {
	reason := firstOf(after(text, "failed to list *core.Secret: "),
		"illegal base64 data", "message authentication failed", "invalid data encountered", "shorter than the required size", "decrypt")
	if reason == "" {
		return Fault{}
	}
	return Fault{Kind: FaultEncryption, Reason: reason}
}

// readNonStatus reads the catch-all line. It repeats what the etcd client has
// logged, but some builds keep that client silent.
func readNonStatus(r *Record, rest []byte) {
	fault := faultIn(rest, true)
	r.addFault(fault)
	switch kind := etcdError(rest); {
	case isConversionFailure(rest):
		r.Kind, r.Error = KindError, ErrorConversionWebhook
	case kind != "":
		r.Kind, r.Error = KindErrorEcho, kind
	case fault.Kind == FaultTunnel:
		r.Kind, r.Error = KindError, ErrorTunnel
	case fault.Kind == FaultEncryption:
		r.Kind, r.Error = KindErrorEcho, ErrorEncryption
	case fault.Kind == FaultDatastore:
		r.Kind, r.Error = KindErrorEcho, ErrorDatastore
	case fault.Kind == FaultEtcdDial:
		r.Kind, r.Error = KindErrorEcho, ErrorEtcdUnavailable
	case contains(rest, contextCanceled):
		r.Kind = KindCanceled
	case fault.Kind != "", containsAny(rest, "http: Handler timeout", "http2: stream closed", "client disconnected"):
		r.Kind = KindRoutine
	}
}
