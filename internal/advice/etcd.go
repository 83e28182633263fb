package advice

const (
	otherEtcd = `# For any other etcd, install etcdctl, and first export ETCDCTL_ENDPOINTS (one member), ETCDCTL_CACERT, ETCDCTL_CERT and ETCDCTL_KEY.`
	// kubeadmEtcdctl is run in etcd's container, as a kubeadm node has no etcdctl of its own.
	kubeadmEtcdctl = `etcdctl --cacert=$pki/ca.crt --cert=$pki/healthcheck-client.crt --key=$pki/healthcheck-client.key`
)

// EtcdStatus shows each member's size, leader and alarms. It changes nothing, and needs no apiserver.
const EtcdStatus = `sh -eu <<'EOF'
# On kubeadm, run this as root on a control-plane node whose etcd is up.
` + otherEtcd + `
pki=/etc/kubernetes/pki/etcd etcdctl=etcdctl
[ "${ETCDCTL_ENDPOINTS-}" ] || etcdctl="crictl exec $(crictl ps --quiet --name '^etcd$') ` + kubeadmEtcdctl + `"
$etcdctl endpoint status --cluster --write-out=table
EOF`

// FreeEtcd makes an etcd that has passed its quota take writes again. It runs in a shell of its own, so that a
// failure ends it and not the reader's.
//
// The compaction is repeated on each member because --physical waits only for the member that is asked, and it does so
// even where it then answers that the revision has been compacted. A read stands in for "endpoint health", which fails
// under any alarm. "alarm disarm" clears every alarm, so they are looked at again just before it.
const FreeEtcd = `sh -eu <<'EOF'
# This saves a snapshot, drops etcd's history for good, and defragments one member at a time, the leader last.
# A member answers nothing during its turn, and watchers may list again. Each disk needs twice the database's size free.
# On kubeadm, run it wherever kubectl reaches this cluster. The snapshot holds every Secret, so delete it afterwards.
` + otherEtcd + `
if [ "${ETCDCTL_ENDPOINTS-}" ]; then
  first=$ETCDCTL_ENDPOINTS folder=$PWD etcdctl=etcdctl; unset ETCDCTL_ENDPOINTS
else
  first=https://127.0.0.1:2379 folder=/var/lib/etcd pki=/etc/kubernetes/pki/etcd
  pod=$(kubectl get pods -n kube-system -l component=etcd -o 'jsonpath={.items[0].metadata.name}')
  echo "Using $pod"
  etcdctl="kubectl exec -n kube-system $pod -- ` + kubeadmEtcdctl + `"
fi
on() { $etcdctl --endpoints "$@"; }
stop() { echo "Stopped: $*" >&2; exit 1; }
only_full() {
  alarms=$(on "$first" alarm list)
  case $alarms in *CORRUPT*) stop "a member is corrupt, and must be replaced first: $alarms";; *NOSPACE*) ;; *) stop "this etcd has no space alarm";; esac
}
only_full
status=$(on "$first" endpoint status --cluster --write-out=fields)
revision=$(echo "$status" | awk '/^"Revision"/ {print $3; exit}')
members=$(echo "$status" | tr -d '"' | awk '/^MemberID / {id = "m" $3} /^Leader / {leads = id == "m" $3} /^Endpoint / && !seen[id]++ {print leads, $3}' | sort | cut -d' ' -f2)
on "$first" --command-timeout=30m snapshot save "$folder/before-compaction-$(date +%s).db"
for member in $members; do
  for each in $members; do on "$each" --command-timeout=1m get health >/dev/null; done
  said=$(on "$member" --command-timeout=30m compact --physical "$revision" 2>&1) || case $said in *"has been compacted"*) ;; *) stop "$said";; esac
  on "$member" --command-timeout=30m defrag
done
only_full
on "$first" alarm disarm
on "$first" endpoint status --cluster --write-out=table
EOF`
