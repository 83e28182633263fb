package advice

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/e2e/internal/harness"
)

const quota = 16 << 20

func TestAFullEtcdTakesWritesAgain(t *testing.T) {
	members := harness.StartEtcdMembers(t, harness.CurrentEtcd, 3, fmt.Sprint("--quota-backend-bytes=", quota))
	a := harness.StartAPIServerOn(t, members[0], harness.CurrentAPIServer)
	harness.Eventually(t, time.Minute, "the default namespace takes a ConfigMap", func() error {
		_, err := a.Do(t.Context(), http.MethodPost, configMaps, `{"metadata": {"name": "state"}}`)
		return err
	})
	rewrite := func(n int) error {
		_, err := a.Do(t.Context(), http.MethodPatch, configMaps+"/state", fmt.Sprintf(`{"data": {"state": "%0500000d"}}`, n))
		return err
	}
	for n, refused := 0, 0; refused < 5; n++ {
		if err := rewrite(n); err != nil && strings.Contains(err.Error(), "database space exceeded") {
			refused++
		} else if n > 200 {
			t.Fatalf("etcd does not fill up: %v", err)
		}
	}
	command := printedCommand(t, "etcd_full", a.LogPath, members[0].LogPath)
	t.Setenv("ETCDCTL_ENDPOINTS", members[0].URL)
	before := statusOf(t, members[0])

	if output, ok := paste(t, command); !ok || !strings.Contains(output, "ended with 0\nbefore-compaction-") {
		t.Fatal("the command failed, or left no snapshot")
	}
	if err := rewrite(-1); err != nil {
		t.Errorf("a write afterwards: %v", err)
	}
	var turns []turn
	for _, member := range members {
		after := statusOf(t, member)
		if after.DBSize > quota/4 || after.RaftTerm != before.RaftTerm {
			t.Errorf("%s has %d bytes in term %d; the term was %d", member.URL, after.DBSize, after.RaftTerm, before.RaftTerm)
		}
		turns = append(turns, turnsOf(t, member)...)
	}
	// With no election, and never two members locked, there was a quorum throughout.
	slices.SortFunc(turns, func(a, b turn) int { return a.start.Compare(b.start) })
	if len(turns) != 3 || turns[1].start.Before(turns[0].end) || turns[2].start.Before(turns[1].end) || turns[2].member != before.Leader {
		t.Errorf("want three turns one after another, and the leader %s last: %+v", before.Leader, turns)
	}

	expectStop := func(when, want string) {
		t.Helper()
		if output, ok := paste(t, command); ok || !strings.Contains(output, want) || len(turnsOf(t, members[0]))+len(turnsOf(t, members[1])) != 2 {
			t.Errorf("%s, the command must stop with %q before it locks a member", when, want)
		}
	}
	expectStop("with no alarm", "no space alarm")
	raise := func(alarm string) {
		call[struct{}](t, members[0], "alarm", fmt.Sprintf(`{"action": "ACTIVATE", "memberID": %q, "alarm": %q}`, before.Header.MemberID, alarm))
	}
	raise("NOSPACE")
	members[2].Stop()
	expectStop("with a member down", members[2].URL)
	raise("CORRUPT")
	expectStop("with a corrupt member", "corrupt")
	if alarms := harness.Run(t, "etcdctl", "alarm", "list"); !strings.Contains(alarms, "CORRUPT") {
		t.Errorf("the alarms left are %q", alarms)
	}
}

type status struct {
	Header struct {
		MemberID string `json:"member_id"`
	}
	Leader   string
	DBSize   int `json:",string"`
	RaftTerm int `json:",string"`
}

func statusOf(t *testing.T, member *harness.Etcd) status {
	t.Helper()
	return call[status](t, member, "status", "{}")
}

func call[Answer any](t *testing.T, member *harness.Etcd, method, request string) (answer Answer) {
	t.Helper()
	response, err := harness.Client.Post(member.URL+"/v3/maintenance/"+method, "application/json", strings.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", method, response.Status, err)
	}
	return answer
}

// turn is the time for which a member's log says that it was being defragmented.
type turn struct {
	member     string
	start, end time.Time
}

func turnsOf(t *testing.T, member *harness.Etcd) (turns []turn) {
	t.Helper()
	for line := range strings.Lines(harness.ReadFile(t, member.LogPath)) {
		var record struct {
			TS  time.Time
			Msg string
		}
		_ = json.Unmarshal([]byte(line), &record) // Other lines match no case.
		switch record.Msg {
		case "starting defragment":
			turns = append(turns, turn{member: statusOf(t, member).Header.MemberID, start: record.TS})
		case "finished defragment":
			turns[len(turns)-1].end = record.TS
		}
	}
	return turns
}
