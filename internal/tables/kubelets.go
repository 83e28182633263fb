package tables

import (
	"bytes"
	"hash/crc32"
	"maps"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

const (
	// firstKubelets keep their names, which is all of a small cluster's. So do busy ones, up to mostKubelets.
	firstKubelets, mostKubelets = 20, 200
	// busyKubelet is half of the requests a second that a kubelet allows itself, and a hundred times what a calm one sends.
	busyKubelet = 25
)

// kubelets are one program under thousands of names, which would crowd every other user out of the tables.
type kubelets struct {
	// named has the second of each one's latest request.
	named map[string]*int64
	// counts are the requests of one second, by the checksum of their user.
	counts [1024]uint8
	second int64
	joined bool
}

var allKubelets = []byte(users.Node)

// nameOf returns the user under which a request counts.
func (k *kubelets) nameOf(user []byte, second int64) []byte {
	if !bytes.HasPrefix(user, allKubelets[:len(users.NodePrefix)]) {
		return user
	}
	if last := k.named[string(user)]; last != nil {
		*last = second
		return user
	}
	if second > k.second || second < k.second-freshSeconds {
		k.second = second
		clear(k.counts[:])
	}
	count := &k.counts[crc32.ChecksumIEEE(user)%uint32(len(k.counts))]
	if *count++; len(k.named) < firstKubelets || *count >= busyKubelet && len(k.named) < mostKubelets {
		k.named[string(user)], *count = new(second), 0
		return user
	}
	k.joined = true
	return allKubelets
}

// forget makes room for the nodes that replace those which have gone.
func (k *kubelets) forget(before int64) {
	maps.DeleteFunc(k.named, func(_ string, last *int64) bool { return *last < before })
}
