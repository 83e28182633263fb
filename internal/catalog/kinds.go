package catalog

// Kind is what a signal tells of: one of these, or the Name of a Message.
type Kind string

// A request that was slow has the kind of the place where it spent most of its time.
const (
	InQueue          Kind = "in_queue"
	InAuthentication Kind = "in_authentication"
	InAuthorization  Kind = "in_authorization"
	InWebhook        Kind = "in_webhook"
	InStorage        Kind = "in_storage"
	Computing        Kind = "computing"
	// BeforeAuthorization is time in the one phase that Kubernetes 1.33 does not measure, and Elsewhere time that no log accounts for.
	BeforeAuthorization Kind = "before_authorization"
	Elsewhere           Kind = "elsewhere"
	// A list may be slow by its size alone. A HeavyList spent most of its time on its response.
	SlowList  Kind = "slow_list"
	HeavyList Kind = "heavy_list"

	Failed       Kind = "failed"
	Throttled    Kind = "throttled"
	Unauthorized Kind = "unauthorized"
	Forbidden    Kind = "forbidden"
	// Unfinished is a list that began, and never ended.
	Unfinished Kind = "unfinished"
)

// Requests are the kinds of which each request that suffered has exactly one.
var Requests = []Kind{
	InQueue, InAuthentication, InAuthorization, InWebhook, InStorage, Computing, BeforeAuthorization, Elsewhere, SlowList, HeavyList,
	Failed, Throttled, Unauthorized, Forbidden, Unfinished,
}

// These are no trouble by themselves.
const (
	// Reads, Lists, Watches and Writes are the load, of which each request has one. Only a watch that sends everything is of Watches.
	Reads   Kind = "reads"
	Lists   Kind = "lists"
	Watches Kind = "watches"
	Writes  Kind = "writes"
	// Instance is a pod or an address behind a user, and Rewrites are the updates of one object within a second.
	Instance Kind = "instance"
	Rewrites Kind = "rewrites"
	// Alive counts a log's records, or its requests. Its reason is what the log has shown of itself.
	Alive      Kind = "alive"
	Started    Kind = "started"
	NewService Kind = "new_service"
	Change     Kind = "change"
	LeaseCall  Kind = "lease_call"
)

// These are failures that a log states.
const (
	WebhookClosed   Kind = "webhook_closed"
	WebhookOpen     Kind = "webhook_open"
	WebhookCanceled Kind = "webhook_canceled"
	SlowWebhook     Kind = "slow_webhook"
	// The values of these are the parser's kinds of fault.
	DialFailed       Kind = "etcd_dial"
	EtcdTimedOut     Kind = "etcd_timeout"
	NoLeader         Kind = "etcd_leader"
	NoSpace          Kind = "etcd_full"
	DatastoreFailed  Kind = "datastore"
	ListTooLarge     Kind = "list_too_large"
	TimedOut         Kind = "timeout"
	ConversionFailed Kind = "conversion_webhook"
	LoginFailed      Kind = "authentication_webhook"
	AuthorizerFailed Kind = "authorization_webhook"
	BadCredentials   Kind = "credentials"
	APIFailed        Kind = "aggregated_api"
	TunnelFailed     Kind = "tunnel"
	DecryptionFailed Kind = "encryption"
	CheckFailed      Kind = "health_check"

	EtcdCheckFailed Kind = "etcd_check_failed"
	// NoAnswer stands, in a cause's Explains, for any call that timed out or was given up. A busy apiserver brings those about by itself.
	NoAnswer      Kind = "no_answer"
	InternalError Kind = "internal_error"
	UnknownError  Kind = "unknown_error"
	// ByProduct is an error line that comes with a failed request.
	ByProduct  Kind = "by_product"
	Died       Kind = "died"
	Killed     Kind = "killed"
	Stopped    Kind = "stopped"
	NotServing Kind = "not_serving"
	// Silence is a time in which a busy apiserver finished no request.
	Silence Kind = "silence"

	SlowInEtcd Kind = "slow_in_etcd"
	LargeRead  Kind = "large_read"
	Election   Kind = "election"
	EtcdDied   Kind = "etcd_died"
	EtcdKilled Kind = "etcd_killed"
	// The values of these are etcd's kinds of record.
	SlowSync            Kind = "slow_fsync"
	SlowConsensus       Kind = "slow_consensus"
	SlowReadIndex       Kind = "slow_read_index"
	LateHeartbeat       Kind = "late_heartbeat"
	PeerLost            Kind = "peer_lost"
	CertificateRejected Kind = "certificate_rejected"
	Defragmenting       Kind = "defragmenting"
	Defragmented        Kind = "defragmented"

	// The controller manager and the scheduler tell of these, or the audit log does of them.
	LostLease      Kind = "lease_lost"
	LeaseSilent    Kind = "lease_silent"
	ControllerDied Kind = "controller_died"
	Unreachable    Kind = "unreachable"
	LockedOut      Kind = "locked_out"
	NamespaceHangs Kind = "namespace_hangs"
	NodesNotReady  Kind = "nodes_not_ready"
	PodsDenied     Kind = "pods_denied"
)

// Sort is what a name is of, which decides who may see it. The zero value hides it best.
type Sort uint8

// The sorts. An object is "namespace/name", and an endpoint "host:port".
const (
	PrivateName Sort = iota
	SiteName
	PublicName
	NodeName
	UserName
	// ClientName is the product name in a User-Agent.
	ClientName
	Object
	SiteObject
	Endpoint
	ClientAddress
	Path
)

// Meaning is what signals of a kind say.
type Meaning struct {
	Subject Sort
	// Says is a sentence about some of them, without its stop. It may have {requests}, {lists}, {times}, {longest}, {subject} and {program}.
	Says string
	// Effect is set for what an incident lists among its effects.
	Effect bool
}

var meanings = map[Kind]Meaning{
	InQueue:             {Says: "{requests} waited in the queues of flow control, for up to {longest}"},
	InAuthentication:    {Says: "{requests} waited for authentication, for up to {longest}"},
	BeforeAuthorization: {Says: "People's requests lost time {times} in the one phase that this version does not measure, while service accounts' did not"},
	InAuthorization:     {Says: "{requests} waited for authorization, for up to {longest}"},
	InWebhook:           {Says: "{requests} waited for admission webhooks, for up to {longest}"},
	InStorage:           {Says: "{requests} waited for storage, for up to {longest}"},
	Computing:           {Says: "Decoding, converting and encoding one object, which waits for nothing, was slow {times}"},
	Elsewhere:           {Says: "{requests} lost time that no log accounts for, and took up to {longest}"},
	SlowList:            {Says: "{lists} took up to {longest}"},
	HeavyList:           {Says: "{lists} took up to {longest}, most of it to encode and send the response"},
	Unfinished:          {Says: "{lists} began and never ended, as when lists take all of the apiserver's memory"},
	Failed:              {Says: "{requests} failed with a server error"},
	Throttled:           {Says: "Flow control refused {requests} with 429"},
	Unauthorized:        {Says: "The apiserver refused {requests} with 401"},
	Forbidden:           {Says: "The apiserver refused {requests} with 403"},

	Rewrites: {Subject: Object, Says: "{subject} was written at least {times}"},
	Instance: {Subject: SiteName}, NewService: {Subject: Object}, Change: {Subject: Object},
	Alive: {Subject: PublicName}, Started: {Subject: PublicName}, LeaseCall: {Subject: PublicName},

	WebhookClosed:    {Subject: SiteName, Says: "A call of {subject} failed {times}, and each time the write was rejected"},
	WebhookOpen:      {Subject: SiteName, Says: "A call of {subject} failed {times}"},
	WebhookCanceled:  {Subject: SiteName, Says: "A client gave up {times} while its request waited for {subject}"},
	SlowWebhook:      {Subject: SiteName, Says: "A call of {subject} was slow {times}, and took up to {longest}"},
	DialFailed:       {Subject: Endpoint, Says: "A connection to etcd at {subject} failed {times}"},
	EtcdTimedOut:     {Says: "The log says {times} that a call of etcd timed out"},
	NoLeader:         {Says: "The log says {times} that etcd had no leader"},
	NoSpace:          {Says: "The log says {times} that etcd had no space"},
	DatastoreFailed:  {Says: "The log says {times} that a call of the datastore failed"},
	ListTooLarge:     {Says: "The log says {times} that a list was too large"},
	TimedOut:         {Subject: PublicName, Says: "The log says {times} that a request timed out ({subject})"},
	ConversionFailed: {Subject: PublicName, Says: "The log says {times} that a conversion failed"},
	LoginFailed:      {Subject: Endpoint, Says: "The log says {times} that a call of it failed ({subject})"},
	AuthorizerFailed: {Subject: Endpoint, Says: "The log says {times} that a call of it failed ({subject})"},
	BadCredentials:   {Says: "The log says {times} that a client could not log in (certificate {subject})"},
	APIFailed:        {Subject: PublicName, Says: "The log says {times} that a call or a check of it failed"},
	TunnelFailed:     {Subject: Endpoint, Says: "The log says {times} that a call into the cluster failed"},
	DecryptionFailed: {Says: "The log says {times} that decryption or encryption failed ({subject})"},
	CheckFailed:      {Subject: PublicName, Says: "A health check failed {times} ({subject})"},
	EtcdCheckFailed:  {Subject: PublicName, Says: "A health check failed {times} ({subject})"},
	InternalError:    {Subject: PublicName, Says: "The apiserver logged an error of the kind {subject} {times}"},
	UnknownError:     {Subject: PublicName, Says: "{subject} logged an error {times}"},
	ByProduct:        {Subject: PublicName, Says: "{subject} told of a failed request {times}"},
	Died:             {Effect: true, Says: "The apiserver died of a fatal error {times}"},
	Killed:           {Effect: true, Says: "The apiserver started again {times} with no shutdown before, as when it is killed for its memory or by its liveness probe"},
	Stopped:          {Subject: PublicName, Says: "{program} was told to stop {times}"},
	NotServing:       {Says: "Over a minute after its start, the apiserver had not begun to serve"},
	Silence:          {Says: "The apiserver finished no request at all, not even from its cache, {times} and for up to {longest}"},

	SlowInEtcd:          {Subject: PublicName, Says: "The datastore logged a slow {subject} {times}, of up to {longest}"},
	LargeRead:           {Says: "etcd was slow to send a megabyte or more {times}"},
	Election:            {Says: "etcd's members logged an election, or the loss of their leader, {times}"},
	EtcdDied:            {Effect: true, Says: "A member of etcd died {times}"},
	SlowSync:            {Says: "etcd logged a slow fdatasync {times}, of up to {longest}, where a few milliseconds are usual"},
	SlowConsensus:       {Says: "etcd waited for its consensus {times}, for up to {longest}"},
	SlowReadIndex:       {Says: "A member waited in vain for its leader to confirm a read {times}"},
	LateHeartbeat:       {Says: "The leader was late with its own heartbeats {times}, which a slow network does not cause"},
	PeerLost:            {Subject: Endpoint, Says: "A member could not reach {subject} {times}"},
	EtcdKilled:          {Says: "A member started again {times} with no shutdown before"},
	CertificateRejected: {Says: "etcd rejected a certificate {times}"},
	Defragmenting:       {Says: "A member began to defragment its database"},
	Defragmented:        {Says: "A defragmentation took {longest}"},

	LostLease:      {Effect: true, Says: "{program} lost its lease {times}, and exited"},
	LeaseSilent:    {Subject: PublicName, Effect: true, Says: "{subject} stopped renewing its lease"},
	ControllerDied: {Effect: true, Says: "{program} exited with an error {times}"},
	Unreachable:    {Subject: Endpoint, Effect: true, Says: "{program} logged {times} that it could not reach the apiserver at {subject}"},
	LockedOut:      {Subject: PublicName, Says: "{program} logged {times} that the apiserver refused it"},
	NamespaceHangs: {Subject: SiteName, Effect: true, Says: "The namespace {subject} hung in its deletion"},
	NodesNotReady:  {Effect: true, Says: "Most nodes were not ready"},
	PodsDenied:     {Subject: Object, Says: "It was refused a pod {times}"},
}

// Meaning of a kind that nobody has declared hides its subject.
func (k Kind) Meaning() Meaning {
	meaning, known := meanings[k]
	if known {
		return meaning
	}
	if m := MessageNamed(string(k)); m != nil {
		return Meaning{Subject: [...]Sort{PrivateName, SiteName, PublicName}[m.Subject.Audience], Says: "{program} logged this {times}"}
	}
	return meaning
}
