package analysis

import (
	"strings"
	"unicode/utf8"

	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

const unknown = "unknown"

// clientOf returns the product name of a User-Agent. Its version would make a new series with every release.
func clientOf(userAgent string) string {
	if userAgent == parser.Ambiguous {
		return userAgent
	}
	end := 0
	for ; end < len(userAgent); end++ {
		c := userAgent[end]
		letter := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= utf8.RuneSelf
		if !letter && (c < '0' || c > '9') && c != '-' && c != '_' && c != '.' {
			break
		}
	}
	if end == 0 {
		return unknown
	}
	return userAgent[:end]
}

// leaseOf names the lease of a request. Those of nodes and apiservers are many
// and elect nobody, so each sort shares one name.
func leaseOf(t *parser.Trace) string {
	if t.Request.Resource != "leases" || t.Request.Group != "coordination.k8s.io" {
		return ""
	}
	namespace, name := t.Request.Namespace, t.Request.Name
	for i := 1; name == "" && t.Request.Verb == "POST" && i < len(t.Items); i++ {
		// A create's URL has no name.
		name = fieldValue(t.Items[i].Fields, "key:/leases/"+namespace+"/")
	}
	switch {
	case name == "":
		return ""
	case namespace == "kube-node-lease":
		return "kube-node-lease/*"
	case namespace == "kube-system" && isApiserverIdentity(name):
		return "kube-system/apiserver-*"
	}
	return namespace + "/" + name
}

// isApiserverIdentity knows the hash of 1.26 and later, and the UUID before it.
func isApiserverIdentity(lease string) bool {
	return strings.HasPrefix(strings.TrimPrefix(lease, "kube-"), "apiserver-")
}

// fieldValue returns the value of the last field that starts with key. The last,
// because the fields that a client can influence come first in a span.
func fieldValue(fields, key string) string {
	for fields != "" {
		before, value, ok := cutLastField(fields, key)
		if ok {
			return value
		}
		fields = before
	}
	return ""
}

func leadingAuditID(fields string) string {
	first, _, _ := strings.Cut(fields, ",")
	if id, ok := strings.CutPrefix(first, "audit-id:"); ok {
		return id
	}
	return ""
}

// storedResource reads the fields of a storage span, which end in one of:
//
//	type:*core.Pod                              to 1.24
//	key:/pods/ns/name,type:*core.Pod            1.25
//	type:...,resource:leases.coordination.k8s.io  1.26 to 1.33
//	type:...,group:coordination.k8s.io,resource:leases
func storedResource(fields string) (group, resource string) {
	rest, resource, ok := cutLastField(fields, "resource:")
	if !ok {
		// An old span, or one with a later field that we do not know. What stands before the type is partly the client's.
		rest = fields[max(strings.LastIndex(fields, "type:"), 0):]
		if resource = fieldValue(rest, "resource:"); resource == "" {
			return resourceOfOldSpan(fieldValue(rest, "type:"), fieldValue(fields, "key:"))
		}
		group = fieldValue(rest, "group:")
	}
	if name, suffix, qualified := strings.Cut(resource, "."); qualified {
		return suffix, name
	}
	if _, value, ok := cutLastField(rest, "group:"); ok {
		group = value
	}
	return group, resource
}

func cutLastField(fields, key string) (before, value string, ok bool) {
	comma := strings.LastIndexByte(fields, ',')
	value, ok = strings.CutPrefix(fields[comma+1:], key)
	return fields[:max(comma, 0)], value, ok
}

func resourceOfOldSpan(goType, key string) (group, resource string) {
	// Custom resources share one type, but their keys start with group and resource.
	first, rest, _ := strings.Cut(strings.TrimPrefix(key, "/"), "/")
	if strings.Contains(first, ".") {
		resource, _, _ = strings.Cut(rest, "/")
		return first, resource
	}
	pkg, kind, _ := strings.Cut(strings.TrimPrefix(goType, "*"), ".")
	switch pkg {
	case "v1":
		// The one stored object with a versioned type: the apiservers' own addresses.
		if kind == "Endpoints" {
			return "", "apiServerIPInfo"
		}
	case "core":
		return "", plural(kind)
	case "apps", "autoscaling", "batch", "policy":
		return pkg, plural(kind)
	case "rbac":
		return "rbac.authorization.k8s.io", plural(kind)
	case "flowcontrol":
		return "flowcontrol.apiserver.k8s.io", plural(kind)
	case "admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "discovery",
		"networking", "node", "scheduling", "storage":
		return pkg + ".k8s.io", plural(kind)
	}
	return unknown, unknown
}

func plural(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case name == "endpoints":
		return name
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y"):
		return name[:len(name)-1] + "ies"
	}
	return name + "s"
}
