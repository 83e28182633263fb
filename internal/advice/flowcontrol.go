package advice

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// Confine returns a command that limits how many requests of a user an apiserver works on at once. The version is the
// apiserver's, such as "v1.28.13", or empty if unknown. The command is empty where no FlowSchema can do that: before
// 1.20, and for the name "*", which a FlowSchema takes for everyone.
//
// Flow control exempts the group system:masters, sees the impersonated user, and does not limit a rate. Whether it
// helps is for the caller to decide.
func Confine(user, version string) string {
	// The built-in level catch-all would not do: from 1.26 it borrows the idle seats of all others.
	api, limits, remark := "v1", "nominalConcurrencyShares: 1, borrowingLimitPercent: 0", ""
	var minor int
	switch _, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "1.%d", &minor); {
	case err != nil:
		remark = "# This needs Kubernetes 1.29. For 1.26 to 1.28, write v1beta3 for v1 in both places.\n"
	case minor < 20:
		return ""
	case minor < 26:
		api, limits = "v1beta1", "assuredConcurrencyShares: 1"
	case minor < 29:
		api = "v1beta3"
	}
	if user == "" || user == "*" {
		return ""
	}
	return fmt.Sprintf(`kubectl apply -f - <<'EOF'
# By default this leaves the user 3 requests at a time on each apiserver. The rest get 429, so its own work may stall.
# To undo it: kubectl delete flowschema,prioritylevelconfiguration %[1]s
%[2]sapiVersion: flowcontrol.apiserver.k8s.io/%[3]s
kind: PriorityLevelConfiguration
metadata: {name: %[1]s}
spec:
  type: Limited
  limited: {%[4]s, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/%[3]s
kind: FlowSchema
metadata: {name: %[1]s}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: %[1]s}
  rules:
  - subjects: [{kind: User, user: {name: %+[5]q}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
    nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]
EOF`, fmt.Sprintf("confine-%08x", crc32.ChecksumIEEE([]byte(user))), remark, api, limits, user)
}
