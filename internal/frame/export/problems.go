package export

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrNoEntries is in the error for a file that shows no sign of holding a log, such as any other JSON in a directory.
var ErrNoEntries = errors.New("no log entries")

// ErrIncomplete is in each warning that entries are missing.
var ErrIncomplete = errors.New("the export is not whole")

var (
	errTooLarge   = errors.New("too large")
	errTooDeep    = errors.New("too deep")
	errByColumn   = &brokenError{"it lists each field's values apart, and not entry by entry"}
	errLateSource = &brokenError{"it names the source of its entries only after megabytes of them"}
)

// brokenError says what is wrong with an export's text.
type brokenError struct{ cause string }

func (e *brokenError) Error() string { return e.cause }

// fileError is from the file system, and no fault of the export.
type fileError struct{ error }

func (e *fileError) Unwrap() error { return e.error }

// noEntriesError reads as its cause alone.
type noEntriesError struct{ error }

func (noEntriesError) Is(target error) bool { return target == ErrNoEntries }

func (in *input) atEnd() bool {
	_, err := in.Peek(1)
	return err != nil
}

// blame words a decoder's error for the user.
func (in *input) blame(err error, format string) error {
	var cause string
	line := in.line
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// The rest is a path of names from the file.
		err = syntax.Err
	} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		err = syntax.Err
	}
	switch {
	case in.failure != nil:
		return &fileError{in.failure}
	case errors.As(err, new(*brokenError)), errors.As(err, new(*fileError)), errors.Is(err, errEnough):
		return err
	case errors.Is(err, errTooDeep):
		cause = fmt.Sprintf("the %s on line %d is nested over %d deep", format, line, maxDepth)
	case errors.Is(err, errTooLarge) || in.taken > in.limit:
		cause = fmt.Sprintf("the %s on line %d has an entry of over %d KiB or %d fields", format, line, in.limit>>10, maxFields)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		cause = fmt.Sprintf("the %s is cut off on line %d", format, line)
	default:
		cause = fmt.Sprintf("the %s is broken or cut off near line %d: %.200q", format, line, err)
	}
	return &brokenError{cause}
}

// problems is what shows that entries are missing.
type problems struct {
	broken      int
	firstBroken error
	// lost counts the entries whose text journalctl has left out, as it does above 4096 bytes without --all.
	lost int
	// total is how many entries the service says that it found, and more is its sign that the last page is not the last.
	total int64
	more  string
	// names are of the first row that had no text.
	names []string
}

func (p *problems) noteBroken(err error) {
	if p.broken++; p.broken == 1 {
		p.firstBroken = err
	}
}

func (p *problems) noteFields(row []field) {
	if len(p.names) > 0 {
		return
	}
	for _, f := range row[:min(len(row), 6)] {
		p.names = append(p.names, fmt.Sprintf("%.40q", f.path))
	}
}

// notePage reads what a response says beside its entries.
func (p *problems) notePage(row []field, outermost bool) {
	if !outermost {
		return
	}
	p.more = ""
	for _, f := range row {
		switch value := string(f.value); f.path {
		case "hits.total", "hits.total.value", "statistics.recordsMatched", "total_results":
			total, _ := strconv.ParseFloat(value, 64)
			p.total = max(p.total, int64(total))
		case "nextToken", "NextToken", "nextPageToken", "meta.page.after", "error.code":
			if value != "" {
				p.more = f.path
			}
		case "status", "timed_out":
			if slices.Contains([]string{"true", "Running", "Scheduled", "Failed", "Cancelled", "Timeout"}, value) {
				p.more = f.path + ": " + value
			}
		}
	}
}

func (p *problems) whyNoEntry() error {
	switch {
	case p.broken > 0:
		return &brokenError{p.firstBroken.Error()}
	case p.lost > 0:
		return &brokenError{"its entries have lost their text"}
	case len(p.names) == 0:
		return &brokenError{"it has no entries"}
	}
	return &brokenError{"it has no field with the log's text, such as message or log, but " + strings.Join(p.names, ", ")}
}

// pageSizes are where logcli, Loki's API and the consoles of CloudWatch, Azure, Google and Grafana stop without a word.
var pageSizes = []int64{30, 100, 1000, 5000, 10_000, 30_000}

func (e *Export) warnings(r *rows, s *sorter) (warnings []error) {
	add := func(format string, args ...any) {
		warnings = append(warnings, fmt.Errorf("%w: %s; %s", ErrIncomplete, fmt.Sprintf(format, args...), e.advice()))
	}
	if r.broken > 0 {
		add("%d of its lines could not be read (%v)", r.broken, r.firstBroken)
	}
	if r.lost > 0 {
		add("%d of its entries have lost their text", r.lost)
	}
	switch {
	case r.total > r.count:
		add("it holds only %d of the %d entries that the query found", r.count, r.total)
	case r.more != "":
		add("it holds only a part of what the query found (%s)", r.more)
	case r.total == 0 && s.votes.stamps.clearlyBack(1) && slices.Contains(pageSizes, r.count):
		add("it holds exactly %d entries, so the service has probably left out older ones", r.count)
	}
	if s.votes.tiesAreShuffled() {
		add("its entries of equal time are in no order, so traces may lack steps")
	}
	if s.repeated > 0 {
		warnings = append(warnings, fmt.Errorf("%d of its entries are there twice, as in downloads that overlap, and count once", s.repeated))
	}
	return warnings
}

// explain adds what to do about an error.
func (e *Export) explain(err error, mayHoldLog bool) error {
	if !errors.As(err, new(*brokenError)) {
		return err
	}
	if err = fmt.Errorf("%w; %s", err, e.advice()); !mayHoldLog {
		return noEntriesError{err}
	}
	return err
}

// A workspace or a project holds the logs of all its clusters.
const (
	azureQuery  = `az monitor log-analytics query --workspace ID --analytics-query "%s | where _ResourceId endswith '/CLUSTER'%s" --timespan PT1H --output json`
	googleQuery = "gcloud logging read 'resource.type=%s AND resource.labels.cluster_name=CLUSTER' --freshness=1h --format=json"
)

// commands give each service's log whole and in order. A service is known by its field names.
var commands = []struct {
	sign    *regexp.Regexp
	command string
}{
	{regexp.MustCompile(`logStream|ingestionTime|@message|@ptr`), "aws logs filter-log-events --log-group-name /aws/eks/CLUSTER/cluster --start-time MILLISECONDS --output json"},
	{regexp.MustCompile(`AuditId`), fmt.Sprintf(azureQuery, "AKSAudit", "")},
	{regexp.MustCompile(`TimeGenerated|operationName`), fmt.Sprintf(azureQuery, "AKSControlPlane", " and Category in ('kube-apiserver', 'kube-controller-manager', 'kube-scheduler')")},
	{regexp.MustCompile(`protoPayload`), fmt.Sprintf(googleQuery, "k8s_cluster")},
	{regexp.MustCompile(`insertId|jsonPayload|textPayload`), fmt.Sprintf(googleQuery, "k8s_control_plane_component")},
	{regexp.MustCompile(`"_source"|"hits"`), "elasticdump --input=URL/INDEX --output=FILE --type=data"},
	{regexp.MustCompile(`"resultType"|"frames"|"line"|tsNs|Z \{`), `logcli query '{container="kube-apiserver"}' --since=1h --limit=0 --output=jsonl`},
	{regexp.MustCompile(`__REALTIME_TIMESTAMP`), "journalctl -u UNIT --all -o json"},
}

// managed is what only the logs of a control plane that EKS, GKE or AKS runs have.
var managed = regexp.MustCompile(`/aws/eks/|kube-apiserver(?:-audit)?-[0-9a-f]{32}|k8s_control_plane_component|"k8s_cluster"|AKSControlPlane|AKSAudit|(?i:/managedclusters/)`)

// IsManaged reports whether a cloud runs the control plane. Ask before Read.
func (e *Export) IsManaged() bool { return managed.Match(e.head[:min(len(e.head), 4096)]) }

func (e *Export) advice() string {
	command := "kubectl -n kube-system logs kube-apiserver-NODE"
	for _, c := range commands {
		if c.sign.Match(e.head[:min(len(e.head), 4096)]) {
			command = c.command
			break
		}
	}
	return "save the log again with: " + command
}
