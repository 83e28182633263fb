package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/audit"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

// split writes each line as entries of up to size bytes. All but its last have the field piece.
func split(lines []testlog.Line, size int, piece, last string) (entries []string) {
	for _, l := range lines {
		for rest := l.Text; rest != ""; {
			end, mark := min(size, len(rest)), piece
			if end == len(rest) {
				mark = last
			}
			text, _ := json.Marshal(rest[:end])
			entries = append(entries, fmt.Sprintf(`{"time":%q,"container":%q,"log":%s%s}`+"\n", l.Time.Format(time.RFC3339Nano), l.Program, text, mark))
			rest = rest[end:]
		}
	}
	return entries
}

func TestSplitLinesAreJoined(t *testing.T) {
	lines, want := stalls(t)
	for piece, last := range map[string]string{
		`,"logtag":"P"`: `,"logtag":"F"`, `,"_p":"P"`: `,"_p":"F"`, `,"partial_last":"false"`: `,"partial_last":"true"`,
		`,"CONTAINER_PARTIAL_MESSAGE":"true"`: "", `,"_LINE_BREAK":"line-max"`: "",
	} {
		t.Run(piece, func(t *testing.T) {
			entries := split(lines, 200, piece, last)
			read(strings.Join(entries, ""), 0).mustEqual(t, want)
			slices.Reverse(entries)
			read(strings.Join(entries, ""), 30<<10).mustEqual(t, want)
		})
	}
}

func TestALineThatWasJoinedAlreadyStaysApart(t *testing.T) {
	lines, want := stalls(t)
	entries := split(lines, maxEntryBytes, "", `,"_p":"P"`)
	read(strings.Join(entries, ""), 0).mustEqual(t, want)
}

func TestASplitAuditEventMayBeLargerThanAnEntry(t *testing.T) {
	log := incidentLog(t, "etcd-disk/audit", "latency.k8s.io")
	body := `,"requestObject":{"data":"` + strings.Repeat("x", 3*maxEntryBytes) + `"},"stageTimestamp"`
	lines := testlog.Collect("kube-apiserver", strings.Replace(log, `,"stageTimestamp"`, body, 1))
	decodeAll(t, strings.Join(split(lines, 16<<10, `,"_p":"P"`, `,"_p":"F"`), "")).mustEqual(t, decodeAll(t, log))
}

func TestNoPieceOfABodyIsLegibleInTheTemporaryFile(t *testing.T) {
	const secret = "c2VjcmV0"
	log := incidentLog(t, "etcd-disk/audit", "latency.k8s.io")
	log = strings.ReplaceAll(log, `,"stageTimestamp"`, `,"requestObject":{"data":"`+strings.Repeat(secret, 500)+`"},"stageTimestamp"`)
	text := strings.Join(split(testlog.Collect("kube-apiserver", log), 2000, `,"_p":"P"`, `,"_p":"F"`), "")
	e, _ := Detect(strings.NewReader(text), Options{Shorten: audit.StripBodies})
	e.batchBytes = 30 << 10
	s := e.newSorter(func(*frame.Entry) {})
	defer s.close()
	testlog.Must(t, e.container(e.newRows(s.add), newInput(e.text)))
	stored, err := io.ReadAll(io.NewSectionReader(s.file, 0, math.MaxInt32))
	if err != nil || len(stored) < len(log)/4 || bytes.Contains(stored, []byte(secret)) {
		t.Errorf("the file has %d bytes, and the body %d times (%v)", len(stored), bytes.Count(stored, []byte(secret)), err)
	}
}
