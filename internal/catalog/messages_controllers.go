package catalog

import "time"

var controllerMessages = []Message{
	{Name: "pod_cidrs_exhausted", Programs: []Program{ControllerManager}, Match: []string{"there are no remaining CIDRs left to allocate"},
		Subject: Subject{After: `error syncing '|key="`, UpTo: `'"`, Audience: Site}, Cause: RangeExhausted, Severity: Warning, Lasting: time.Minute,
		Summary: "The cluster's range of pod addresses is used up, so a new node gets no pod network.",
		Next: "Look in `kubectl get nodes` for nodes whose machines are gone: each still holds a range. Deleting a Node also deletes its pods. " +
			"Otherwise widen --cluster-cidr, and the network plugin's range, to one that contains the old.",
		Example: `"Unhandled Error" err="error syncing 'n9': failed to allocate cidr from cluster cidr at idx:0: CIDR allocation failed; there are no remaining CIDRs left to allocate in the accepted range, requeuing"`, ExampleSubject: "n9"},
}
