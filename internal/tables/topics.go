package tables

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
)

// Topic is what a Tally counts. Each says what the Tally's names are.
type Topic uint8

// The topics.
const (
	// SlowRequests are the traced ones, by resource, group, subresource and verb. They have Spent.
	SlowRequests Topic = iota
	// SlowClients are the same by client and resource.
	SlowClients
	// Leases are the same by lease.
	Leases
	// Streams are traced, and no slow requests.
	Streams
	// Operations are the apiserver's own slow work, by operation.
	Operations
	// WebhookCalls are the slow ones, by webhook.
	WebhookCalls
	// WebhookFailures are by webhook, policy and reason.
	WebhookFailures
	// WebhookDenials are by webhook.
	WebhookDenials
	// Errors count each failure once, by kind.
	Errors
	// MissingNamespaces are by namespace and stage.
	MissingNamespaces
	// Unknown are warnings and errors, by source line, level and stage.
	Unknown
	// Leftovers are the error lines that come with a failure or a canceled request, by source line and stage.
	Leftovers
	// Canceled are requests whose client left.
	Canceled
	// Deaths are fatal errors, by the kind of error that they repeat, if any, and stage.
	Deaths
	// Events may explain a stall, by event. They are kept outside the window too.
	Events
	// Faults are what a record or an audit event says is wrong, by subject, reason, kind and stage.
	Faults

	// Users are all requests by user, and have Latencies. In this topic and the next, a source
	// that is an apiserver stands for its request lines, which have the client in place of the user.
	Users
	// Calls are the same by user, resource, verb and outcome. The slow ones have Spent.
	Calls
	// Rewrites are the updates and patches that succeeded, by user, resource and object.
	Rewrites
	// Deprecated are requests by user, API and the release that removes it.
	Deprecated

	// EtcdRequests are the slow ones, by resource, operation and size. They have Bytes.
	EtcdRequests
	// EtcdEvents are by the peer's address or ID, the etcdlog.Kind, and a remark.
	EtcdEvents
	// ControllerEvents are the controller manager's and the scheduler's, by event and the API's answer.
	ControllerEvents

	topicCount
)

// These say who may see a name.
const (
	public, site, user, client = catalog.PublicName, catalog.SiteName, catalog.UserName, catalog.ClientName
)

// topics says how many of a Tally's first names the log chooses, as the rest come from closed sets, and what they are. A name without a sort is hidden.
var topics = [topicCount]struct {
	open  int
	what  string
	sorts []catalog.Sort
}{
	SlowRequests:      {3, "resources", []catalog.Sort{public, public, public, public}},
	SlowClients:       {2, "clients", []catalog.Sort{client, public}},
	Leases:            {1, "leases", []catalog.Sort{catalog.SiteObject}},
	Operations:        {0, "", []catalog.Sort{public}},
	WebhookCalls:      {1, "slow webhooks", []catalog.Sort{site}},
	WebhookFailures:   {1, "kinds of webhook failure", []catalog.Sort{site, public, public}},
	WebhookDenials:    {1, "webhooks that denied requests", []catalog.Sort{site}},
	Errors:            {0, "", []catalog.Sort{public}},
	MissingNamespaces: {1, "missing namespaces", []catalog.Sort{site, public}},
	Unknown:           {1, "sources of unknown messages", []catalog.Sort{public, public, public}},
	Leftovers:         {1, "sources of errors without a logged cause", []catalog.Sort{public, public}},
	Deaths:            {0, "", []catalog.Sort{public, public}},
	Events:            {0, "", []catalog.Sort{public}},
	// The sort of a fault's subject depends on its kind, and has been applied.
	Faults:       {2, "faults", []catalog.Sort{public, public, public, public}},
	Users:        {1, "users", []catalog.Sort{user}},
	Calls:        {2, "kinds of request", []catalog.Sort{user, public, public, public}},
	Rewrites:     {3, "rewritten objects", []catalog.Sort{user, public, catalog.Object}},
	Deprecated:   {3, "users of deprecated APIs", []catalog.Sort{user, public, public}},
	EtcdRequests: {1, "resources in etcd", []catalog.Sort{public, public, public}},
	EtcdEvents:   {1, "peers of etcd", []catalog.Sort{catalog.Endpoint, public, public}},

	ControllerEvents: {0, "", []catalog.Sort{public, public}},
}

func (t Topic) sortOf(name int, log frame.Kind) catalog.Sort {
	switch sorts := topics[t].sorts; {
	case name >= len(sorts):
		return catalog.PrivateName
	case sorts[name] == user && log != frame.Audit:
		return client
	default:
		return sorts[name]
	}
}
