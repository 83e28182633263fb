package report

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
)

// providersCauses are mended on a control-plane node, which a cloud's tenant cannot reach.
var providersCauses = []catalog.Cause{
	catalog.EtcdDisk, catalog.EtcdNetwork, catalog.EtcdLeaderLoss, catalog.EtcdUnavailable, catalog.EtcdCorrupt, catalog.EtcdDefrag, catalog.StorageSlow,
	catalog.AuthorizationWebhook, catalog.ApiserverStarved, catalog.ApiserverCrash, catalog.BadConfiguration, catalog.RestartLoop, catalog.LeaseLost,
}

// adviseTenant replaces the advice that needs a control-plane node, where a cloud runs those.
func (r *Report) adviseTenant() {
	const support = "Your provider runs the control plane, so send this report to its support."
	for at := range r.Incidents {
		switch i := &r.Incidents[at]; {
		case slices.Contains(providersCauses, i.Cause):
			i.Next, i.Command = support, ""
		case i.Cause == catalog.EtcdFull:
			i.Next, i.Command = "Stop whatever fills it. "+support+" Only they can free the space and lift the alarm.", ""
		case i.Cause == catalog.Unexplained:
			i.Next, i.Command = "See whether the requests that were hit share a client or a webhook of yours. "+support, ""
		case i.Cause == catalog.Encryption:
			i.Next, i.Command = "Check that the cluster's key is enabled in your key service, and that the cluster may still use it. "+support, ""
		case i.Cause == catalog.AuthenticationWebhook:
			i.Next, i.Command = "Check any identity provider that you have added to the cluster. "+support, ""
		}
	}
	for at := range r.Findings {
		switch f := &r.Findings[at]; f.Kind {
		case "no_traces":
			f.Next = "Only your provider can turn traces on. Export the audit log too, which on EKS and AKS times every request."
		case "partial_window":
			f.Next = "Export the whole of that time. A provider also replaces apiservers, and each has a log only for its own life."
		}
	}
}
