package catalog

import (
	"slices"
	"time"
)

const (
	freeTheDisk = "Find what fills it with `df -h` and `du` on the node, and grow the disk or move old logs, images and snapshots off it. " +
		"Delete nothing in the database's own folder: its WAL files hold data."
	replaceMember = "Copy its data directory aside. If the other members have a quorum without it (`etcdctl endpoint health --cluster`), remove this member, " +
		"empty its directory and add it again. Only if no sound member is left, restore a snapshot, which loses every write since it was taken."
	membersDiffer = "Save a snapshot of every member, and compare them with `etcdctl endpoint hashkv --cluster`. Replace the member that differs from the majority. " +
		"Do not disarm the alarm before that: clients would read wrong data."
)

// An entry sees etcd's line as "msg: error", followed by key=value for the fields that name a member, a file or an alarm.
var etcdMessages = slices.Concat(alike(Message{Programs: []Program{Etcd}, LastWords: true, Severity: Critical}, []Message{
	{Name: "etcd_database_damaged", Match: []string{"freepages: failed|Page expected to be|invalid freelist page|invalid page type|already freed|failed to recover v3 backend from snapshot|: invalid database|: checksum error"}, Cause: EtcdCorrupt,
		Summary: "A member of etcd does not start, as its database file is damaged or out of date. A check such as that of its freepages has failed.", Next: replaceMember,
		Example: "panic: assertion failed: Page expected to be: 141, but self identifies as 0"},
	{Name: "etcd_wal_damaged", Match: []string{"crc mismatch|failed to read WAL|wal: max entry size limit exceeded|wal: file not found|wal: snapshot not found"}, Subject: Subject{After: "in file '", UpTo: "'", Audience: Site}, Cause: EtcdCorrupt,
		Summary: "A member of etcd does not start, as its write-ahead log is damaged.", Next: replaceMember,
		Example: `"msg":"discovery failed","error":"walpb: crc mismatch: expected: 1 computed: 2: in file '0-0.wal' at position: 96"`, ExampleSubject: "0-0.wal"},
	{Name: "etcd_data_emptied", Match: []string{"is out of range [lastIndex|has already been bootstrapped"}, Cause: EtcdCorrupt,
		Summary: "A member of etcd has lost its data, but the cluster still knows it as it was.",
		Next:    "Check first that its data directory is mounted. " + replaceMember,
		Example: `"msg":"tocommit(9120) is out of range [lastIndex(0)]. Was the raft log corrupted, truncated, or lost?"`},
	{Name: "etcd_members_stale", Match: []string{"error validating peerURLs"}, Cause: BadConfiguration,
		Summary: "A member of etcd cannot join, as its --initial-cluster is not the cluster's list of members.",
		Next:    "Compare the flag with `etcdctl member list`, and make it name exactly those members. A new member has to be added there first.",
		Example: `"msg":"discovery failed","error":"error validating peerURLs {ClusterID:7e Members:[] RemovedMemberIDs:[]}: member count is unequal"`},
	{Name: "etcd_downgraded", Match: []string{"invalid downgrade|cluster cannot be downgraded"}, Cause: BadConfiguration,
		Summary: "A member of etcd does not start, as its binary is older than the cluster's version.",
		Next:    "Go back to the newer image or binary. Its data is sound.",
		Example: `"msg":"invalid downgrade; server version is lower than determined cluster version"`},
	{Name: "etcd_directory_unusable", Match: []string{"cannot access data directory"}, Unless: "no space left", Cause: BadConfiguration,
		Summary: "A member of etcd does not start, as it cannot write to its data directory.",
		Next:    "Check the directory's owner, and with `findmnt -T` and `dmesg` whether its disk has become read-only. Leave its content as it is.",
		Example: `"msg":"discovery failed","error":"cannot access data directory: open /var/lib/etcd/.touch: permission denied"`},
}), alike(Message{Programs: []Program{Etcd}, Severity: Warning}, []Message{
	{Name: "etcd_disk_full", Match: []string{"o space left on device|database or disk is full"}, Unless: "defrag", Subject: Subject{Before: ": no space left", Audience: Site}, Cause: EtcdFull, Severity: Critical,
		Summary: "The datastore's disk has no space left, so it cannot write.", Next: freeTheDisk,
		Example: `"msg":"failed to commit tx","error":"write /var/lib/etcd/member/snap/db: no space left on device"`, ExampleSubject: "/var/lib/etcd/member/snap/db"},
	{Name: "etcd_defrag_failed", Match: []string{"failed to defragment"},
		Summary: "A defragmentation of etcd failed.",
		Next:    "It writes a second copy of the database, so check with `df -h` that the disk has room for one before you try again.",
		Example: `"msg":"failed to defragment","error":"write /var/lib/etcd/member/snap/db.tmp.1: no space left on device"`},
	{Name: "etcd_database_locked", Match: []string{"db file is flocked by another process"}, AtInfo: true, Subject: Subject{After: " path=", UpTo: " ", Audience: Site},
		Summary: "A member of etcd has waited 10 seconds for its database file. Another process holds it, or it is very large.",
		Next:    "If the member has not come up since, look for a second etcd with `pgrep -a etcd` on the node, and stop the old one. Do not delete the file.",
		Example: `"msg":"db file is flocked by another process, or taking too long","path":"/var/lib/etcd/member/snap/db"`, ExampleSubject: "/var/lib/etcd/member/snap/db"},
	{Name: "etcd_member_removed", Match: []string{"has been permanently removed from the cluster"}, Cause: EtcdUnavailable, Lasting: 10 * time.Second,
		Summary: "A member of etcd keeps starting on its old data, though it was permanently removed from the cluster.",
		Next:    "If it is meant to be gone, stop it. Otherwise check that the others are healthy, move its data directory aside, and add it again with `etcdctl member add`.",
		Example: `"msg":"server error","error":"the member has been permanently removed from the cluster"`},
	{Name: "etcd_cluster_id_mismatch", Match: []string{"cluster ID mismatch"}, Subject: Subject{After: " remote-peer-server-name=| remote-peer-id=", UpTo: " ", Audience: Site}, Cause: EtcdUnavailable, Lasting: 30 * time.Second,
		Summary: "Members of etcd refuse each other, as one of them has founded a cluster of its own.",
		Next:    "Compare the cluster IDs and revisions in `etcdctl endpoint status -w json` on each member, and save a snapshot of each. Replace the one that stands alone, which loses what was written only to it.",
		Example: `"msg":"request cluster ID mismatch","local-member-cluster-id":"7e","remote-peer-server-name":"9d3b"`, ExampleSubject: "9d3b"},
	{Name: "etcd_waits_for_quorum", Match: []string{"failed to publish local member to cluster through raft|publish error: "}, Cause: EtcdLeaderLoss, Severity: Critical, Lasting: 2 * time.Minute,
		Summary: "A member of etcd has found no quorum since its start, and serves nothing.",
		Next:    "Start the other members, and check that their peer port, usually 2380, can be reached from this node. Leave its data as it is.",
		Example: `"msg":"failed to publish local member to cluster through raft","error":"etcdserver: request timed out"`},
	{Name: "etcd_members_differ", Match: []string{"Detected compaction hash mismatch|found different hash values|found data inconsistency with peers|alarm=CORRUPT|alarm:CORRUPT"}, Unless: "disarmed",
		Subject: Subject{After: " remote-peer-id=", UpTo: " ", Audience: Site}, Cause: EtcdCorrupt, Severity: Critical,
		Summary: "The members of etcd hold different data.", Next: membersDiffer,
		Example: `"msg":"serving /health false due to an alarm","alarm":"memberID:1 alarm:CORRUPT "`},
	{Name: "etcd_client_refused", Match: []string{"rejected connection", "unknown authority|first record does not look like a TLS handshake"}, Subject: Subject{After: " remote-addr=", UpTo: " :"}, Lasting: time.Minute,
		Summary: "etcd keeps refusing a client or a peer that has another CA's certificate, or speaks plain HTTP.",
		Next:    "Find what runs at that address, and give it an https URL and a certificate of etcd's own CA. Do not turn etcd's check of certificates off.",
		Example: `"msg":"rejected connection on client endpoint","remote-addr":"10.0.0.7:41000","error":"tls: first record does not look like a TLS handshake"`, ExampleSubject: "10.0.0.7"},
	{Name: "etcd_slow_probe", Match: []string{"prober found high clock drift", "within its rtt"}, Subject: Subject{After: " remote-peer-id=", UpTo: " ", Audience: Site},
		Summary: "A member of etcd took over a second to probe its peer {subject}, which it logs as a clock drift.",
		Next:    "Find the peer's node with `etcdctl member list`, and measure the round trip to it on port 2380.",
		Example: `"msg":"prober found high clock drift","remote-peer-id":"9d3b","clock-drift":"1.3s","rtt":"2.7s"`, ExampleSubject: "9d3b"},
	{Name: "etcd_clocks_differ", Match: []string{"prober found high clock drift|the clock difference against peer "}, Subject: Subject{After: " remote-peer-id=|against peer ", UpTo: " ", Audience: Site}, Cause: ClockSkew, Lasting: 2 * time.Minute,
		Summary: "The clocks of this member of etcd and of its peer {subject} differ by more than a second.",
		Next:    "Find the peer's node with `etcdctl member list`. Compare `date -u` and `timedatectl` on both nodes, and mend the time service of the one that is off.",
		Example: `"msg":"prober found high clock drift","remote-peer-id":"9d3b","clock-drift":"1m34s"`, ExampleSubject: "9d3b"},
	{Name: "etcd_few_descriptors", Match: []string{"% of file descriptors are used|% of the file descriptor limit is used"},
		Summary: "A member of etcd has used most of its file descriptors.",
		Next:    "On its node, `ss -tn` shows which client holds the connections. A higher limit takes a restart, so change one member at a time.",
		Example: `"msg":"80% of file descriptors are used","used":900,"limit":1024`},
	{Name: "etcd_too_many_open_files", Match: []string{"too many open files"}, Cause: EtcdUnavailable, Severity: Critical, Lasting: 10 * time.Second,
		Summary: "A member of etcd has too many open files, and cannot take connections or write new files.",
		Next:    "On its node, `ss -tn` shows which client holds the connections. A higher limit takes a restart, so change one member at a time. Its data is sound.",
		Example: `"msg":"failed to purge wal file","error":"open /var/lib/etcd/member/wal: too many open files"`},
}))
