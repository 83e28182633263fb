// Package privacy decides who may see which name, and which of the log's words. Names pass through
// it as they are recorded, so nothing that is made from them later can give one away.
package privacy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

// maxRemembered stand-ins spare most digests, and take about a megabyte.
const maxRemembered = 8192

// Policy shows the names that are meant for its audience or a wider one, and stand-ins for the others.
// The zero value shows all. It is not safe for concurrent use.
type Policy struct {
	Audience catalog.Audience
	// Key keeps a list of names from undoing the stand-ins.
	Key []byte

	standIns, people map[string]string
}

// New returns a Policy with a new key.
func New(audience catalog.Audience) *Policy {
	return &Policy{Audience: audience, Key: []byte(rand.Text())}
}

// ShowsAll reports whether every name is shown, and the log's own words too.
func (p *Policy) ShowsAll() bool { return p == nil || p.Audience == catalog.Private }

// Show returns a name, or what stands for it.
func (p *Policy) Show(sort catalog.Sort, name string) string {
	if strings.Contains(name, "://") {
		name = Scrub(name)
	}
	if p.ShowsAll() || name == "" || name == series.Other {
		return name
	}
	switch sort {
	case catalog.PublicName:
		return name
	case catalog.SiteName, catalog.ClientName:
		return p.hide(catalog.Site, "name", name)
	case catalog.NodeName:
		return p.hide(catalog.Site, "node", name)
	case catalog.UserName:
		return p.user(name)
	case catalog.Endpoint:
		// The port says what kind of server it is.
		host, port, _ := net.SplitHostPort(name[strings.LastIndexByte(name, '/')+1:])
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || p.Audience == catalog.Site {
			return p.hide(catalog.Site, "address", name)
		}
		return p.standIn("address", host) + ":" + port
	case catalog.ClientAddress:
		return p.standIn("address", name)
	case catalog.SiteObject, catalog.Object:
		namespace, object, both := strings.Cut(name, "/")
		switch {
		case both && sort == catalog.Object:
			return p.Show(catalog.SiteName, namespace) + "/" + p.Show(catalog.PrivateName, object)
		case both:
			return p.Show(catalog.SiteName, namespace) + "/" + p.Show(catalog.SiteName, object)
		case sort == catalog.SiteObject:
			return p.Show(catalog.SiteName, name)
		}
	case catalog.Path:
		return p.path(name)
	case catalog.PrivateName:
	}
	return p.hide(catalog.Private, "name", name)
}

// builtIn are the names that every cluster has, and those that stand for many.
var builtIn = []string{
	"default", "kube-system", "kube-public", "kube-node-lease", "kube-controller-manager", "kube-scheduler", "*", "apiserver-*",
	"kube-apiserver", "kube-proxy", "kubelet", "kubectl", "kubeadm", "Go-http-client",
}

func (p *Policy) hide(meantFor catalog.Audience, sort, name string) string {
	if meantFor >= p.Audience || slices.Contains(builtIn, name) {
		return name
	}
	return p.standIn(sort, name)
}

func (p *Policy) user(name string) string {
	if node, is := strings.CutPrefix(name, users.NodePrefix); is {
		return users.NodePrefix + p.Show(catalog.NodeName, node)
	}
	if client, is := strings.CutPrefix(name, users.Unauthenticated+" "); is {
		return users.Unauthenticated + " " + p.Show(catalog.ClientName, client)
	}
	switch namespace, account, is := users.ServiceAccount(name); {
	case users.IsBuiltIn(name), strings.HasPrefix(name, "system:") && p.Audience == catalog.Site:
		return name
	case is:
		return users.ServiceAccountPrefix + p.Show(catalog.SiteName, namespace) + ":" + p.Show(catalog.SiteName, account)
	}
	standIn := p.standIn("person", name)
	p.people = remember(p.people, standIn, name)
	return standIn
}

// Person returns the name behind a person's stand-in, if it has been seen of late, or else the argument.
func (p *Policy) Person(standIn string) string {
	if p != nil && p.people[standIn] != "" {
		return p.people[standIn]
	}
	return standIn
}

var standInPattern = regexp.MustCompile(`\b(?:name|node|address|person)-[0-9a-f]{8}\b`)

// HasStandIn reports whether a text that was made under the Policy has one.
func (p *Policy) HasStandIn(text string) bool {
	return !p.ShowsAll() && standInPattern.MatchString(text)
}

// IsStandIn reports whether a name has the form of one.
func IsStandIn(name string) bool { return name != "" && standInPattern.FindString(name) == name }

// standIn leaves a peer's stand-in as it is, so that all nodes tell of the same.
func (p *Policy) standIn(sort, name string) string {
	digest, known := p.standIns[name]
	if !known {
		if standInPattern.FindString(name) == name {
			return name
		}
		mac := hmac.New(sha256.New, p.Key)
		mac.Write([]byte(name))
		digest = hex.EncodeToString(mac.Sum(nil)[:4])
		p.standIns = remember(p.standIns, strings.Clone(name), digest)
	}
	return sort + "-" + digest
}

func remember(in map[string]string, key, value string) map[string]string {
	if in == nil || len(in) >= maxRemembered {
		in = map[string]string{}
	}
	in[key] = value
	return in
}

var (
	// person is a home directory or an address of mail.
	person  = regexp.MustCompile(`[/\\](?:home|Users)[/\\][^/\\]+|[^/\\]+@[^/\\]+`)
	address = regexp.MustCompile(`\d{1,3}(?:\.\d{1,3}){3}`)
	// usualPart of a path says nothing of the site.
	usualPart = regexp.MustCompile(`^(?:var|logs?|pods|tmp|containers|kubernetes|stdin|(?:kube-)?(?:apiserver|audit|etcd|controller-manager|scheduler)|\d{0,3})?` +
		`(?:[-_.](?:\d{1,3}|\d{8}|\d{6}|audit|log|json|txt|csv|gz|zst|tar|zip))*$|^[-.*]*$`)
)

// path leaves enough of it to find the file by. Any folder may be named after the site, its cluster or a node.
func (p *Policy) path(path string) string {
	if p.Audience == catalog.Site {
		path = address.ReplaceAllStringFunc(path, func(part string) string { return p.standIn("address", part) })
		return person.ReplaceAllStringFunc(path, func(part string) string {
			folder := strings.LastIndexAny(part, `/\`) + 1
			return part[:folder] + p.standIn("person", part[folder:])
		})
	}
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if !usualPart.MatchString(part) || address.MatchString(strings.ReplaceAll(part, "-", ".")) {
			parts[i] = p.standIn("name", part)
		}
	}
	return strings.Join(parts, "/")
}
