package advice

import (
	"strings"
	"testing"
	"time"
)

func TestAnAKSClustersNameStaysText(t *testing.T) {
	for cluster, want := range map[string]string{"shop-1": "shop-1", `x'" $(id)`: "CLUSTER"} {
		got := ExportLogs("v1.34.1", "shop.hcp.westeurope.azmk8s.io", cluster, time.Unix(0, 0))
		if !strings.Contains(got, "endswith '/"+want+"' and TimeGenerated >= datetime(1970-01-01T00:00:00Z)") {
			t.Errorf("%q gives %s", cluster, got)
		}
	}
}
