// Package users decides which users are shown by name.
package users

import (
	"bytes"
	"slices"
	"strings"
)

// Naming is a value of --metrics.users. The zero value is System.
type Naming string

const (
	// System names service accounts and other "system:" users, but no node and no person.
	System Naming = "system"
	// All names everyone.
	All Naming = "all"
	// None names nobody.
	None Naming = "none"
)

// These stand for users that are not named.
const (
	Person = "(person)"
	Node   = "system:node:*"
	Hidden = "(hidden)"
	// Unauthenticated is whoever was refused with 401, and so has no name.
	Unauthenticated = "(unauthenticated)"
)

var person, node, hidden, unauthenticated = []byte(Person), []byte(Node), []byte(Hidden), []byte(Unauthenticated)

// Name returns the user, or what stands for it. The result must not be changed.
func (n Naming) Name(user []byte) []byte {
	switch {
	case len(user) == 0:
		return unauthenticated
	case n == All:
		return user
	case n == None:
		return hidden
	case bytes.HasPrefix(user, node[:len(node)-1]):
		return node
	case bytes.HasPrefix(user, []byte("system:")):
		return user
	}
	return person
}

// These begin the names of nodes and of service accounts.
const (
	NodePrefix           = "system:node:"
	ServiceAccountPrefix = "system:serviceaccount:"
)

// ServiceAccount takes the name of one apart.
func ServiceAccount(user string) (namespace, name string, is bool) {
	rest, is := strings.CutPrefix(user, ServiceAccountPrefix)
	namespace, name, _ = strings.Cut(rest, ":")
	return namespace, name, is
}

// controllers have the service account kube-system/NAME-controller, or kube-system/NAME.
var controllers = strings.Fields(`attachdetach bootstrap-signer certificate clusterrole-aggregation cronjob daemon-set deployment disruption endpoint
	endpointslice endpointslicemirroring ephemeral-volume expand generic-garbage-collector horizontal-pod-autoscaler job kube-proxy
	legacy-service-account-token-cleaner namespace node persistent-volume-binder pod-garbage-collector pv-protection pvc-protection replicaset
	replication resource-claim resourcequota root-ca-cert-publisher route service service-account service-cidrs statefulset token-cleaner ttl
	ttl-after-finished validatingadmissionpolicy-status volumeattributesclass-protection`)

// IsBuiltInAgent reports whether a User-Agent, without its version, is that of one of Kubernetes' own programs.
func IsBuiltInAgent(agent string) bool {
	return slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"}, agent)
}

// IsBuiltIn reports whether Kubernetes itself has a user of that name, or it is a node.
func IsBuiltIn(user string) bool {
	if namespace, name, is := ServiceAccount(user); is {
		return namespace == "kube-system" && slices.Contains(controllers, strings.TrimSuffix(name, "-controller"))
	}
	return strings.HasPrefix(user, NodePrefix) ||
		slices.Contains([]string{"system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", "system:kube-proxy", "system:anonymous"}, user)
}
