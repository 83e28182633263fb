package parser

// Fault is something that a record's text says is wrong. Unlike Error it is not
// for counting: each of the records that one failure writes may have it.
type Fault struct {
	Kind FaultKind
	// Subject is what failed, as the log spells it. Each kind says what that is, and it may be empty.
	Subject string
	// Reason is why, in a few fixed words such as "connection refused" or "certificate has expired".
	Reason string
}

// FaultKind is what is wrong: one of these, or the name of a message in docs/messages.md.
type FaultKind string

const (
	// FaultEtcdDial is a connection that failed. Subject is the endpoint's host:port.
	FaultEtcdDial FaultKind = "etcd_dial"
	// FaultEtcdTimeout is a call that got no answer in time.
	FaultEtcdTimeout FaultKind = "etcd_timeout"
	// FaultEtcdLeader is a call that failed as etcd had no leader, or changed it.
	FaultEtcdLeader FaultKind = "etcd_leader"
	// FaultEtcdFull is a write that etcd refused for lack of space.
	FaultEtcdFull FaultKind = "etcd_full"
	// FaultDatastore is any other error of the datastore, such as SQL's "database is locked".
	FaultDatastore FaultKind = "datastore"
	// FaultListTooLarge is a response that was too large for etcd to send.
	FaultListTooLarge FaultKind = "list_too_large"
	// FaultTimeout is a request that timed out or was cut off. Subject is its verb and resource, as in "LIST configmaps".
	// Reason is ReasonDeadline or ReasonCutOff.
	FaultTimeout FaultKind = "timeout"
	// FaultAdmissionWebhook is a call that failed. Subject is the webhook's name, and Reason a WebhookReason.
	FaultAdmissionWebhook FaultKind = "admission_webhook"
	// FaultConversionWebhook is a call that failed. Subject is the kind and group that it converts, as in "Truck.fleet.example.com".
	FaultConversionWebhook FaultKind = "conversion_webhook"
	// FaultAuthenticationWebhook is a call that failed. Subject is the webhook's host:port. For a call
	// of an OIDC issuer it is the issuer's, and Reason starts with "OIDC".
	FaultAuthenticationWebhook FaultKind = "authentication_webhook"
	// FaultAuthorizationWebhook is a call that failed. Subject is the webhook's host:port.
	FaultAuthorizationWebhook FaultKind = "authorization_webhook"
	// FaultCredentials is a certificate or token that was refused. Subject is a certificate's serial number.
	FaultCredentials FaultKind = "credentials"
	// FaultAggregatedAPI is an APIService that does not answer. Subject is its name.
	FaultAggregatedAPI FaultKind = "aggregated_api"
	// FaultTunnel is a node or Service that konnectivity, or another proxy, could not reach.
	// Subject is the host:port of a kubelet that was dialled directly.
	FaultTunnel FaultKind = "tunnel"
	// FaultEncryption is data that could not be decrypted or encrypted. Subject is its key in etcd.
	FaultEncryption FaultKind = "encryption"
	// FaultHealthCheck is a failed check, other than those of every start and stop. Subject is its name,
	// and Reason the check's own words.
	FaultHealthCheck FaultKind = "health_check"
)
