package etcdlog

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// MayBe reports whether a line of JSON is etcd's, in a log that is known to hold etcd. Its packages and libraries are too many to list.
func MayBe(line []byte) bool {
	// The apiserver's client of etcd logs alike. What follows the message may name it as a user.
	head, _, _ := bytes.Cut(line, []byte(`"msg":`))
	return contains(line, `"level":`) && contains(line, `"caller":`) &&
		!contains(head, `"etcd-client`) && !contains(head, "clientv3/") && !contains(head, "retry_interceptor")
}

// isZap tells etcd's JSON from that of the many programs that log with zap, by the package of its caller or its stack.
func isZap(line []byte) bool {
	caller := wordAfter(bytes.TrimLeft(after(line, `"caller":`), " "), `"`)
	return (isEtcdCaller(caller) || contains(line, `"stacktrace":"go.etcd.io/etcd/server`)) && MayBe(line)
}

func isEtcdCaller(caller []byte) bool {
	dir, file, _ := bytes.Cut(caller, []byte("/"))
	name, _, versioned := bytes.Cut(dir, []byte("@"))
	switch string(name) {
	case "etcdserver", "etcdmain", "etcdhttp", "embed", "mvcc", "wal", "rafthttp", "traceutil", "v3rpc", "v3compactor",
		"txn", "membership", "bbolt", "fileutil", "osutil", "netutil":
		return true
	case "raft", "v3":
		// The client is a module v3 too.
		return (versioned || string(name) == "raft") && (hasPrefix(file, "raft.go") || hasPrefix(file, "node.go") || hasPrefix(file, "log"))
	}
	// Other programs have packages of these names.
	path, _, _ := bytes.Cut(caller, []byte(":"))
	switch string(path) {
	case "backend/backend.go", "storage/backend.go", "storage/quota.go", "auth/store.go", "api/capability.go", "lease/lessor.go",
		"snap/snapshotter.go", "version/monitor.go", "schema/migration.go", "apply/uber_applier.go", "read/read.go", "flags/flag.go":
		return true
	}
	return false
}

func (d *Decoder) readJSON(line []byte) bool {
	fields, err := d.json.ParseBytes(line)
	if err != nil || fields.GetStringBytes("msg") == nil {
		return false
	}
	if t := zonedTime(fields.GetStringBytes("ts")); !t.IsZero() {
		d.record.Time = t
	}
	d.record.Level = levelOf(fields.GetStringBytes("level"))
	d.readFields(fields.GetStringBytes("msg"), fields)
	return true
}

// consoleLine is "TIME\tLEVEL\t[LOGGER\t]CALLER\tMESSAGE[\t{FIELDS}]", as --log-format=console writes it.
type consoleLine struct {
	stamp, level, message, fields []byte
}

// cutConsoleHeader does without the time, which may have been taken for a prefix.
func cutConsoleHeader(line []byte) (c consoleLine, ok bool) {
	column := func() (text []byte) {
		text, line, _ = bytes.Cut(line, []byte("\t"))
		return text
	}
	if c.level = column(); len(c.level) > len("dpanic") {
		c.stamp, c.level = c.level, column()
	}
	caller := column()
	if !contains(caller, ".go:") {
		caller = column()
	}
	c.message, c.fields = column(), line
	return c, isEtcdCaller(caller)
}

func (d *Decoder) readConsole(line []byte) bool {
	c, ok := cutConsoleHeader(line)
	if !ok {
		return false
	}
	if len(c.fields) == 0 {
		c.fields = []byte("{}")
	}
	fields, err := d.json.ParseBytes(c.fields)
	if err != nil {
		return false
	}
	if c.stamp != nil {
		d.record.Time = zonedTime(c.stamp)
	}
	d.record.Level = levelOf(c.level)
	d.readFields(c.message, fields)
	return true
}

// readFields reads a structured line. A slow call can write three: its apply, its trace and "request stats". The first stands for it.
func (d *Decoder) readFields(message []byte, fields *fastjson.Value) {
	r, failure := &d.record, fields.GetStringBytes("error")
	d.say(message, failure)
	switch {
	case hasPrefix(message, "apply request took too long"):
		r.Kind = SlowRequest
		r.Request.read(fields.GetStringBytes("prefix"), fields.GetStringBytes("request"), fields.GetStringBytes("response"))
	case hasPrefix(message, "trace[") || string(message) == "trace":
		for _, step := range fields.GetArray("steps") {
			r.readStep(step.GetStringBytes())
		}
		r.keepConsensus()
		return
	case string(message) == "request stats" && string(fields.GetStringBytes("response type")) == "/etcdserverpb.KV/Txn" && fields.Exists("time spent"):
		r.TxnTook = fieldDuration(fields.Get("time spent"))
	case (string(message) == "alarm raised" || contains(message, "due to an alarm")) && contains(fields.GetStringBytes("alarm"), "NOSPACE"):
		r.Kind = SpaceAlarm
	default:
		r.readMessage(message)
		r.readError(failure)
	}
	// etcd takes half of a probe's round trip off the difference, as if both ways were equally slow.
	if fields.Exists("clock-drift") && fields.Exists("rtt") && fieldDuration(fields.Get("clock-drift")) <= fieldDuration(fields.Get("rtt")) {
		d.names = append(d.names, " within its rtt"...)
	}
	fields.GetObject().Visit(func(key []byte, v *fastjson.Value) {
		switch string(key) {
		case "remote-peer-id", "remote-peer-server-name", "remote-addr", "path", "alarm":
			d.names = fmt.Appendf(d.names, " %s=%s", key, v.GetStringBytes())
		}
		switch string(key) {
		case "took", "exceeded-duration":
			r.Took = fieldDuration(v)
		case "remote-peer-id", "remote-member-id", "peer-id", "to":
			r.Peer = v.GetStringBytes()
		case "current-db-size-bytes", "backend-size-bytes":
			r.DBSize = max(v.GetInt64(), 0)
		case "quota-size-bytes":
			r.Quota = max(v.GetInt64(), 0)
		}
	})
}

// fieldDuration also reads the seconds that zap writes where a program that embeds etcd has not asked for strings.
func fieldDuration(v *fastjson.Value) time.Duration {
	if v.Type() == fastjson.TypeNumber {
		return durationOf(append(v.MarshalTo(nil), 's'))
	}
	return durationOf(v.GetStringBytes())
}

// readStep keeps the longest of a trace's steps: "trace[N] 'name' {fields} (duration: D)".
func (r *Record) readStep(step []byte) {
	if took := durationOf(wordAfter(step, "(duration:")); took > r.Took {
		r.Step, _, _ = bytes.Cut(after(step, "'"), []byte("'"))
		r.Took = took
	}
}

// keepConsensus gives a trace its kind if its longest step was a wait for raft.
func (r *Record) keepConsensus() {
	for _, wait := range []string{"process raft request", "agreement among raft nodes", "read index received", "applied index is now lower"} {
		if strings.HasPrefix(string(r.Step), wait) {
			r.Kind = SlowConsensus
			return
		}
	}
	r.Took, r.Step = 0, nil
}
