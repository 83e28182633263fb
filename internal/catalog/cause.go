package catalog

// Cause is the value of the cause label.
type Cause string

// The causes.
const (
	EtcdDisk              Cause = "etcd_disk"
	EtcdNetwork           Cause = "etcd_network"
	EtcdLeaderLoss        Cause = "etcd_leader_loss"
	EtcdUnavailable       Cause = "etcd_unavailable"
	EtcdFull              Cause = "etcd_full"
	EtcdCorrupt           Cause = "etcd_corrupt"
	EtcdDefrag            Cause = "etcd_defrag"
	StorageSlow           Cause = "storage_slow"
	ExpensiveLists        Cause = "expensive_lists"
	WatchStorm            Cause = "watch_storm"
	RequestFlood          Cause = "request_flood"
	WriteLoop             Cause = "write_loop"
	AdmissionWebhook      Cause = "admission_webhook"
	ConversionWebhook     Cause = "conversion_webhook"
	AuthenticationWebhook Cause = "authentication_webhook"
	AuthorizationWebhook  Cause = "authorization_webhook"
	ClientCredentials     Cause = "client_credentials"
	ClientForbidden       Cause = "client_forbidden"
	ClockSkew             Cause = "clock_skew"
	AggregatedAPI         Cause = "aggregated_api"
	NodeTunnel            Cause = "node_tunnel"
	Encryption            Cause = "encryption"
	RangeExhausted        Cause = "range_exhausted"
	ApiserverStarved      Cause = "apiserver_starved"
	ApiserverCrash        Cause = "apiserver_crash"
	ApiserverErrors       Cause = "apiserver_errors"
	BadConfiguration      Cause = "bad_configuration"
	RestartLoop           Cause = "restart_loop"
	LeaseLost             Cause = "lease_lost"
	Unexplained           Cause = "unexplained"
)
