package signal

import (
	"hash/maphash"
	"strings"
)

// Names lets cells share the memory of their keys and names, most of which come again each second. The zero value is ready.
type Names struct {
	// keys are by their hashes, as a map by Key would hold each twice.
	keys  map[uint64]*Key
	names map[string]string
}

const maxShared = 4096

var seed = maphash.MakeSeed()

func (n *Names) key(k Key) *Key {
	hash := maphash.Comparable(seed, k)
	if known := n.keys[hash]; known != nil && *known == k {
		return known
	}
	if n.keys == nil || len(n.keys) > maxShared {
		n.keys = map[uint64]*Key{}
	}
	shared := new(k)
	for _, name := range [...]*string{
		(*string)(&shared.Program), &shared.Node, &shared.Log, (*string)(&shared.Kind), &shared.Actor, &shared.Subject, &shared.Reason, &shared.Verb, &shared.Resource, &shared.Service, &shared.Host,
	} {
		*name = n.name(*name)
	}
	n.keys[hash] = shared
	return shared
}

// name copies, as a name may be a small part of a long text.
func (n *Names) name(name string) string {
	known, is := n.names[name]
	if !is {
		if n.names == nil || len(n.names) > maxShared {
			n.names = map[string]string{}
		}
		known = strings.Clone(name)
		n.names[known] = known
	}
	return known
}
