package parser

import "strings"

var etcdRules = []rule{
	{prefix: "grpc: addrConn.createTransport failed", read: readDialFailure},
	{prefix: "[core] ", read: readGRPC},
}

// datastoreErrors are tried in order. Those without a kind are part of ordinary
// life, or the mistake of one client.
var datastoreErrors = []struct {
	phrase string
	kind   FaultKind
}{
	{"previous leader failure", FaultEtcdLeader},
	{"leader changed", FaultEtcdLeader},
	{"no leader", FaultEtcdLeader},
	{"request timed out", FaultEtcdTimeout},
	{"database space exceeded", FaultEtcdFull},
	{"database or disk is full", FaultDatastore},
	{"message too large", FaultListTooLarge},
	// The limit of a response. That of a request is 2 MiB.
	{"vs. 2147483647", FaultListTooLarge},
	{"larger than max", ""},
	{"request is too large", ""},
	{"required revision", ""},
	{"lease not found", ""},
	{"code = Canceled", ""},
	{contextCanceled, ""},
	{"operation was canceled", ""},
	{"too many requests", FaultDatastore},
	{"database is locked", FaultDatastore},
	{"database disk image is malformed", FaultDatastore},
	{"corrupt cluster", FaultDatastore},
	{"konnectivity", FaultTunnel},
	{"connection error", FaultEtcdDial},
	{"latest balancer error", FaultEtcdDial},
	{"dial tcp", FaultEtcdDial},
	{"error reading from server", FaultEtcdDial},
	{"transport is closing", FaultEtcdDial},
	{deadlineExceeded, FaultEtcdTimeout},
	{"code = DeadlineExceeded", FaultEtcdTimeout},
	{"code = Unavailable", FaultEtcdDial},
	{"code = Unknown", FaultDatastore},
	{"code = Internal", FaultDatastore},
}

func datastoreFault(text []byte) Fault {
	for _, e := range datastoreErrors {
		switch {
		case !contains(text, e.phrase):
		case e.kind == FaultEtcdDial:
			return callFault(FaultEtcdDial, dialled(text), text)
		case e.kind == FaultListTooLarge:
			return Fault{Kind: e.kind, Reason: "message too large"}
		default:
			return Fault{Kind: e.kind, Reason: e.phrase}
		}
	}
	return Fault{}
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
	case containsAny(text, "etcdserver: request is too large", "message larger than max", "grpc: message too large"):
		return ErrorEtcdTooLarge
	case contains(text, "etcdserver: too many requests"):
		return ErrorEtcdUnavailable
	}
	return ""
}

// readEtcdCall reads a failed attempt of the etcd client. A read is tried up to
// a hundred times, so only the first attempt stands for a call.
func readEtcdCall(r *Record, firstAttempt bool) {
	kind, fault := etcdError(r.Text), datastoreFault(r.Text)
	r.addFault(fault)
	switch {
	case !firstAttempt, containsAny(r.Text, "code = Canceled", "has been compacted"):
		r.Kind = KindRoutine
		return
	case kind != "":
	case containsAny(r.Text, "code = Unavailable", "latest balancer error", "latest connection error"):
		kind = ErrorEtcdUnavailable
	case contains(r.Text, "code = DeadlineExceeded"):
		kind = ErrorEtcdTimeout
	case fault.Kind == FaultDatastore:
		kind = ErrorDatastore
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

// readDialFailure tells etcd from the others that are reached by gRPC: KMS
// plugins, konnectivity and the tracing collector.
func readDialFailure(r *Record, rest []byte) {
	switch {
	case containsAny(rest, "operation was canceled", "use of closed network connection", contextCanceled):
		// A healthy apiserver abandons dozens of its own dials as it starts.
		r.Kind = KindRoutine
	case containsAny(rest, ":8131", "konnectivity"):
		r.addFault(callFault(FaultTunnel, "", rest))
	case contains(rest, "dial unix") && !containsAny(rest, "kine", "etcd"), contains(rest, ":4317"):
		if contains(rest, "kms") {
			r.addFault(Fault{Kind: FaultEncryption, Reason: "KMS Provider"})
		}
	default:
		r.Kind, r.Error = KindError, ErrorEtcdUnavailable
		r.addFault(callFault(FaultEtcdDial, endpointOf(rest), after(rest, "Err")))
	}
}

// endpointOf reads `{Addr: "host:port", ...`, the same in JSON, or the older `{https://host:port <nil> ...`.
func endpointOf(dial []byte) string {
	address := after(dial, "{")
	if field := after(address, "Addr"); field != nil {
		address = after(after(field, ":"), `"`)
	}
	endpoint := upTo(address, `" }`)
	if _, host, ok := strings.Cut(endpoint, "://"); ok {
		return host
	}
	return endpoint
}
