package etcdlog

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	zap    = `{"level":"warn","ts":"2026-06-10T11:00:00.000+0200","caller":"etcdserver/util.go:170",`
	apply  = zap + `"msg":"apply request took too long","took":"1.5s","expected-duration":"100ms",`
	text   = `2026-06-10 09:00:00.000000 W | etcdserver: `
	logrus = `time="2026-06-10T09:00:00Z" level=info msg=`
)

// samples are lines as each version's source writes them. "hunter2" and 104 117 110 stand for a stored value.
var samples = map[string]string{
	apply + `"prefix":"read-only range ","request":"key:\"/registry/pods/\" range_end:\"/registry/pods0\" ","response":"range_response_count:900 size:123456"}`:     "slow_request 1.5s range /pods many 900 123456",
	apply + `"prefix":"","request":"header:<ID:1 > txn:<compare:<target:MOD key:\"/registry/leases/a/put\" mod_revision:0 > success:<>>","response":"size:16"}`:     "slow_request 1.5s txn coordination.k8s.io/leases 0 16",
	apply + `"prefix":"read-only range ","request":"key:  \"/registry/example.com/trucks/a/b\"  limit:1","response":"","error":"context canceled"}`:                 "slow_request 1.5s range example.com/trucks 0 0",
	apply + `"prefix":"read-only txn ","request":"compare:<key:\"/kubernetes.io/services/endpoints/a/b\">","response":"responses:<range_response_count:1> size:9"}`: "slow_request 1.5s txn /endpoints 1 9",
	apply + `"prefix":"","request":"header:<ID:1 > lease_revoke:<id:00ab>","response":"size:28"}`:                                                                   "slow_request 1.5s lease unknown/unknown 0 28",
	apply + `"prefix":"","request":"header:<ID:1 > put:<key:\"/calico/ann/x\" value_size:3 >","response":"size:4"}`:                                                 "slow_request 1.5s put unknown/unknown 0 4",

	// With client certificates, as under kubeadm.
	apply + `"prefix":"","request":"header:<ID:1 username:\"txn-key:x\" auth_revision:1 > put:<key:\"/registry/pods/a/b\" >","response":"size:4"}`: "slow_request 1.5s put /pods 0 4",

	// The other two lines of a slow call.
	zap + `"msg":"request stats","time spent":"1.5s","request content":"key:\"/registry/pods/\""}`:                                                                                    "",
	zap + `"msg":"trace[1] range","steps":["trace[1] 'agreement among raft nodes before linearized reading'  (duration: 1ms)","trace[1] 'range keys from bolt db'  (duration: 1s)"]}`: "",
	zap + `"msg":"trace","operation":"transaction","steps":["'process raft request' {a:1; } (duration: 163ms)"]}`:                                                                     "slow_consensus 163ms",

	zap + `"msg":"request stats","time spent":"1.5s","response type":"/etcdserverpb.KV/Txn"}`: "served in 1.5s",
	zap + `"msg":"enabled backend quota","quota-name":"v3-applier","quota-size-bytes":8000}`:  "quota 8000",

	zap + `"msg":"slow fdatasync","took":1.25}`: "slow_fsync 1.25s",
	zap + `"msg":"leader failed to send out heartbeat on time; took too long","to":"b7","exceeded-duration":"17s"}`:              "late_heartbeat 17s peer b7",
	zap + `"msg":"raft.node: 2d changed leader from 2d to 11 at term 3"}`:                                                        "leader_changed peer 11 term 3",
	zap + `"msg":"prober detected unhealthy status","remote-peer-id":"a9","error":"dial tcp 10.0.0.2:2380: connect: refused"}`:   "peer_lost peer a9 at 10.0.0.2:2380",
	zap + `"msg":"failed to reach the peer URL","remote-member-id":"a9","error":"Get: dial tcp 10.0.0.2:2380: i/o timeout"}`:     "peer_lost peer a9 at 10.0.0.2:2380",
	zap + `"msg":"finished scheduled compaction","took":"62ms","current-db-size-bytes":1000,"current-db-size-in-use-bytes":250}`: "compacted 62ms size 1000",
	zap + `"msg":"alarm raised","alarm":"NOSPACE"}`:                                                                              "space_alarm",
	zap + `"msg":"alarm raised","alarm":"CORRUPT"}`:                                                                              "",
	"2026-06-10T09:00:00.000Z\twarn\twal/wal.go:845\tslow fdatasync\t{\"took\": \"2s\"}":                                         "slow_fsync 2s",
	"2026-06-10T09:00:00.000Z\tinfo\traft\tv3@v3.6.0/node.go:376\traft.node: b7 lost leader 2d at term 2":                        "leader_lost peer 2d term 2",

	text + `read-only range request "key:\"/registry/minions/\" range_end:\"/registry/minions0\" " with result "range_response_count:1 size:46" took too long (503ms) to execute`: "slow_request 503ms range /nodes many 1 46",
	text + `request "header:<ID:1 > compaction:<revision:5 >" with result "size:5" took too long (1s) to execute`:                                                                 "slow_request 1s compact unknown/unknown 0 5",
	text + `failed to apply request "header:<ID:1 > put:<key:\"/a\" >" with response "size:4" took (1ms) to execute, err is etcdserver: no space`:                                 "space_alarm 1ms",
	text + `failed to reach the peerURL(https://b:2380) of member a9 (Get "https://b:2380/version": dial tcp 10.0.0.2:2380: i/o timeout)`:                                         "peer_lost peer a9 at 10.0.0.2:2380",
	text + `failed to send out heartbeat on time (exceeded the 100ms timeout for 388ms, to a2)`:                                                                                   "late_heartbeat 388ms peer a2",
	`2026-06-10 09:00:00.000000 W | wal: sync duration of 1.2s, expected less than 1s`:                                                                                            "slow_fsync 1.2s",
	`raft2026/06/10 09:00:00 INFO: raft.node: a2 elected leader 8a at term 2`:                                                                                                     "leader_changed peer 8a term 2",

	logrus + `"Slow SQL (started: 2026-06-10 08:59:57 +0000 UTC m=+600.1) (total time: 3.4s): INSERT INTO kine(name, value) values(?, ?) : [[/registry/secrets/a/b 0 [104 117 110]]]"`: "slow_request 3.4s put /secrets 0 0",
	logrus + `"Slow SQL (started: 2026-06-10) (total time: 2s): SELECT * FROM kine WHERE name LIKE ? : [[/registry/pods/% false]]"`:                                                    "slow_request 2s range /pods many 0 0",
	logrus + `"Slow SQL: DELETE FROM kine AS kv WHERE kv.id IN (SELECT 1)" duration=5.5s name=Compact started="2026-06-10T08:59:54Z"`:                                                  "slow_request 5.5s compact unknown/unknown 0 0",
	logrus + `"COMPACT compacted from 1 to 9 in 2 transactions over 40ms"`:                                                                                                             "compacted 40ms",
	logrus + `"Compact failed: database is locked"`:                                                           "compact_failed",
	logrus + `"error in txn success:<request_put:<key:\"/a\" value:\"a>: hunter2\" > > : database is locked"`: "database_failed",
	logrus + `"error in txn: exec (try: 500): database is locked"`:                                            "database_failed",
	logrus + `"error while range on /a : context canceled"`:                                                   "request_failed",
	logrus + `"error in txn: key exists"`:                                                                     "request_failed",
}

func describe(r *Record) string {
	var b strings.Builder
	add := func(present bool, format string, values ...any) {
		if present {
			fmt.Fprintf(&b, format, values...)
		}
	}
	q := r.Request
	b.WriteString(string(r.Kind))
	add(r.Took > 0, " %v", r.Took)
	add(r.Kind == SlowRequest, " %s %s/%s", q.Operation, q.Group, q.Resource)
	add(q.Many, " many")
	add(r.Kind == SlowRequest, " %d %d", q.Count, q.Bytes)
	add(r.Peer != nil, " peer %s", r.Peer)
	add(len(r.Address) > 0, " at %s", r.Address)
	add(r.Term > 0, " term %d", r.Term)
	add(r.DBSize > 0, " size %d", r.DBSize)
	add(r.Quota > 0, "quota %d", r.Quota)
	add(r.TxnTook > 0, "served in %s", r.TxnTook)
	return b.String()
}

func TestSamples(t *testing.T) {
	var d Decoder
	for line, want := range samples {
		r, err := d.Decode([]byte(line), time.Time{})
		if err != nil || !Is([]byte(line)) {
			t.Errorf("%s\nis not read: %v", line, err)
			continue
		}
		if got := describe(r); got != want || !r.Time.Equal(time.Date(2026, 6, 10, 9, 0, 0, 0, time.UTC)) {
			t.Errorf("%s\n got %s at %v\nwant %s", line, got, r.Time, want)
		}
		if contains(r.Text, "hunter2") || contains(r.Text, "104 117") || contains([]byte(line), "is locked") && !contains(r.Text, "is locked") {
			t.Errorf("%s\nhas the text %s", line, r.Text)
		}
	}
}

func TestOtherProgramsLinesAreNotTaken(t *testing.T) {
	for _, line := range []string{
		`{"level":"warn","ts":"2026-06-10T09:00:00Z","logger":"etcd-client","caller":"v3@v3.5.16/retry_interceptor.go:63","msg":"retrying"}`,
		`{"level":"info","ts":"2026-06-10T09:00:00Z","caller":"auth/login.go:1","msg":"slow fdatasync"}`,
		`2026-06-10 09:00:00.000000 I | op-mon: mons running`,
		logrus + `"Starting k3s"`,
	} {
		if Is([]byte(line)) {
			t.Errorf("took %s", line)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for line := range samples {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		Is(line)
		r, err := new(Decoder).Decode(line, time.Time{})
		if err == nil && (r.Time.IsZero() || r.Took < 0 || r.Request.Bytes < 0 || len(r.Text) > maxTextBytes || r.Kind == SlowRequest && r.Request.Operation == "") {
			t.Errorf("%q gave %+v", line, r)
		}
	})
}

func TestADefragmentationHasAStartAndADuration(t *testing.T) {
	const head = `{"level":"info","ts":"2026-06-10T09:00:00Z","caller":"backend/backend.go:1",`
	var d Decoder
	if r, err := d.Decode([]byte(head+`"msg":"defragmenting","path":"db"}`), time.Time{}); err != nil || r.Kind != Defragmenting {
		t.Errorf("the start gives %+v, %v", r, err)
	}
	r, err := d.Decode([]byte(head+`"msg":"finished defragmenting directory","took":"2.5s"}`), time.Time{})
	if err != nil || r.Kind != Defragmented || r.Took != 2500*time.Millisecond {
		t.Errorf("the end gives %+v, %v", r, err)
	}
}
