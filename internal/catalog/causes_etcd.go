package catalog

import (
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
)

var certificateWords = Words{
	Next:    "See which certificate between the apiserver and etcd has expired or is wrong. Copy /etc/kubernetes/pki before you renew it, and then restart both.",
	Command: "kubeadm certs check-expiration",
}

var etcdCauses = map[Cause]About{
	EtcdDisk: {
		Title: "Slow disk under etcd", Explains: slices.Concat(stalled, []Kind{SlowSync, LateHeartbeat, Election, PeerLost}),
		ExplainsHere: []Kind{Silence},
		Means: "etcd logs `slow fdatasync` more than once, its leader is late with heartbeats again and again, or its only member waits for its own consensus. " +
			"Full queues and a lost leader may follow. A lack of CPU on etcd's node looks the same unless a sync is logged.",
		Words: Words{
			Summary: "etcd's disk was slow to take writes, so requests waited for it.",
			Next:    "On that member's node, find what else writes to etcd's disk. If nothing does, give etcd a faster disk of its own.", Command: "iostat -x 1",
		},
	},
	EtcdNetwork: {
		Title: "Slow network between etcd's members", Explains: slices.Concat(stalled, []Kind{Election, PeerLost}),
		ExplainsHere: []Kind{Silence},
		Means: "Members wait for each other, and none logs a slow sync. That takes the logs of three members, or a lost peer. With fewer it is `storage_slow`. " +
			"If one member alone waits or stands for election, its node is named.",
		Words: Words{
			Summary: "etcd's members were slow to hear from each other, so requests waited for a quorum.",
			Next:    "Measure the round trip and the packet loss between the members, on port 2380.", Command: advice.EtcdStatus,
			Missing: "etcd_network_peer_round_trip_time_seconds and etcd_disk_wal_fsync_duration_seconds, which tell the network from disks that are all slow.",
		},
	},
	EtcdLeaderLoss: {
		Title: "etcd lost its leader", Explains: slices.Concat(stalled, []Kind{Election, LateHeartbeat, DialFailed, PeerLost}), Lasts: []Kind{DialFailed, PeerLost},
		ExplainsHere: []Kind{Silence},
		Means:        "An election comes within the first seconds of the trouble, or elections go on in vain. One that comes later is an effect of the disk or the network.",
		Words: Words{
			Summary: "etcd lost its leader, and serves nothing without one.",
			Next:    "Check that every member is up, and read the old leader's log for why it went.", Command: advice.EtcdStatus,
		},
		Triggers: []Trigger{{Kind: Election, Bar: Bar{5, 2 * brief}, Pause: 2 * brief, Severity: Critical, Told: true}},
	},
	EtcdUnavailable: {
		Title: "etcd unavailable", Explains: gone, Lasts: []Kind{DialFailed, PeerLost, Unreachable},
		ExplainsHere: []Kind{Silence},
		Means:        "A member dies, or connections to it fail. The culprit is its address, or its ID if its peers miss it. Or etcd logs nothing and no write succeeds while the apiserver runs.",
		Words: Words{
			Summary: "The apiserver could not connect to etcd.", Command: advice.EtcdStatus,
			Next: "Check that this member runs, and read the end of its log. Leave the other members as they are while it is down.",
		},
		Triggers: []Trigger{
			// A bad certificate does not mend itself, while a member's restart takes less than a minute.
			{Kind: DialFailed, Reason: "TLS", Each: MainSubject, Bar: Bar{3, brief}, Told: true, Steady: true, Words: certificateWords},
			{Kind: DialFailed, Each: MainSubject, Bar: Bar{3, time.Minute}, Pause: 90 * time.Second, Steady: true},
			{Kind: CertificateRejected, Bar: Bar{3, brief}, Told: true, Likely: true, Steady: true, Words: Words{
				Summary: "etcd refused the certificate of a client or of a peer.", Command: certificateWords.Command,
				Next: "See in the cited line whose address it is. If it is an apiserver's or a member's, copy /etc/kubernetes/pki before you renew its certificate.",
			}},
			// A peer that stays away is missed at least every 30 s.
			{Kind: PeerLost, Each: MainSubject, Bar: Bar{3, time.Minute}, Pause: 35 * time.Second, Steady: true, Words: Words{
				Summary: "A member of etcd could not be reached by its peers, so one more loss may cost the quorum.",
			}},
			// Each member of a cluster may lose its power once.
			{Kind: EtcdKilled, Bar: Bar{4, 2 * time.Minute}, Pause: backoff, Likely: true, Steady: true, Words: Words{
				Summary: "A member of etcd ended again and again, without a shutdown or an error.",
				Next:    "On its node, see whether the kernel killed it for its memory.", Command: whoKilled,
			}},
			{Kind: EtcdDied, Pause: backoff, Ends: true, Words: Words{
				Summary: "A member of etcd died.", Command: advice.EtcdStatus,
				Next: "Mend what its last words say, and see whether the others still have a leader. Change nothing in its data directory before you have a copy.",
			}},
		},
	},
	EtcdFull: {
		Title: "etcd filled up", ByUser: true, Explains: slices.Concat(gone, []Kind{NoSpace, Election}), Lasts: []Kind{Unreachable}, Changes: Workloads,
		Means: "Writes fail with `database space exceeded`, or the disk under etcd or kine is full. " +
			"The culprit is a client whose writes rose sharply before. Check it, as the audit log gives no sizes.",
		Words: Words{
			Summary: "etcd's database passed its quota, so it refused writes.", Command: advice.FreeEtcd,
			Next: "Stop whatever fills it. Then this compacts and defragments one member at a time, and lifts the alarm. " +
				"If the database is still too large, raise --quota-backend-bytes until you have deleted what is not needed.",
		},
		Triggers: []Trigger{{Kind: NoSpace, Pause: backoff, Severity: Critical}},
	},
	EtcdCorrupt: {
		Title: "etcd's data is damaged", Explains: slices.Concat(gone, []Kind{Election}), Lasts: []Kind{DialFailed, PeerLost, Unreachable},
		Means: "A member's database, WAL or snapshot is damaged, or the members' data differ.",
		Words: Words{Next: "Take a snapshot from a sound member before you change anything. Replace a damaged member only while the others have a quorum."},
	},
	EtcdDefrag: {
		Title: "etcd locked by a defragmentation", Explains: slices.Concat(stalled, []Kind{SlowSync, LateHeartbeat, Election, PeerLost}),
		ExplainsHere: []Kind{Silence},
		Means:        "Requests wait while a member is defragmented. A slow sync within that time is a part of it.",
		Words: Words{
			Summary: "A member of etcd answered nothing while it was being defragmented.",
			Next:    "If it still runs, let it finish, and do not restart the member. Then find the job that started it, and have it take one member at a time, when the cluster is quiet.",
		},
	},
	StorageSlow: {
		Title: "Slow storage", Vague: true, Explains: slices.Concat(stalled, []Kind{SlowSync, LateHeartbeat}),
		Means: "Requests waited for the datastore, and the logs do not say why. It may be any of etcd's causes, or a starved apiserver.",
		Words: Words{
			Summary: "The datastore was slow or did not answer, and these logs do not say why.",
			Next:    "Read etcd's log for that time, and look at its disk (etcd_disk_wal_fsync_duration_seconds) and at the CPU of the control-plane nodes.",
		},
	},
}
