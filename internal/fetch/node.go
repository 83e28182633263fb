package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

const (
	// headBytes of a pod's log tell when it begins. A quiet log fits whole, with the version and flags of its start.
	headBytes = 256 << 10
	nodeBytes = 1 << 30
)

var (
	errTooMuch = errors.New("the node's logs are over 1 GiB; choose a shorter time with --since and --until")
	// plainName is safe as one part of a path, here and in a URL.
	plainName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// node fetches the logs of one node, one request at a time.
type node struct {
	*kubectl
	folder         *os.Root
	name           string
	programs       []program
	needsApiserver bool

	saved   int64
	missing strings.Builder
	// gaveUp is why no more requests are sent for it.
	gaveUp error
}

func (n *node) fetch(ctx context.Context) {
	if n.needsApiserver && !slices.ContainsFunc(n.programs, isApiserver) {
		n.note("the log of "+apiserver, errors.New("the node has no such pod"))
	}
	for _, p := range n.programs {
		err := n.fetchPod(ctx, p)
		// The report takes a fetched log's last silence for calm, but a program that is killed leaves no last words.
		if state := p.status.State; err == nil && (state.Waiting.Reason != "" || !state.Terminated.FinishedAt.IsZero()) {
			err = errors.New("it ends early, as its container is not running")
		}
		n.note("the log of "+p.pod.Metadata.Name, err)
	}
	for _, p := range n.programs {
		// The path - puts the events into the pod's own log, and without a policy there are none.
		if file := p.flag("--audit-log-path"); file != "" && file != "-" && p.flag("--audit-policy-file") != "" {
			n.note("the audit log", n.fetchAudit(ctx, p.onNode(file)))
		}
	}
}

func (n *node) note(what string, err error) {
	if err != nil {
		line := strings.Join(strings.Fields(fmt.Sprintf("%s: %s was not read in full: %s", n.name, what, err)), " ")
		n.Say(line)
		n.missing.WriteString(line + "\n")
	}
}

func (n *node) get(ctx context.Context, out io.Writer, path string) error {
	err := n.gaveUp
	if err == nil {
		if err = n.kubectl.get(ctx, out, path); errors.Is(err, errNoAnswer) || errors.Is(err, errTooMuch) {
			n.gaveUp = err
		}
	}
	return err
}

func (n *node) fetchPod(ctx context.Context, p program) error {
	if !plainName.MatchString(n.name) || !plainName.MatchString(p.folder()) {
		return errors.New("its name is not one that Kubernetes allows")
	}
	into, runs := path.Join("pods", p.folder(), programs[p.Name]), p.status.RestartCount
	current, err := n.readHead(ctx, p, false)
	if err != nil {
		return err
	}
	if !current.first.IsZero() && current.first.Before(n.from()) {
		return n.saveRun(ctx, current, into, runs)
	}

	// The file begins too late, after a rotation or a restart. The kubelet names rotated files in the node's zone, and
	// where no line shows that, the westernmost leaves none out.
	zone := cmp.Or(current.zone, time.FixedZone("", -12*60*60))
	ended := p.status.LastState.Terminated.FinishedAt
	noFiles := n.fetchFiles(ctx, path.Join("pods", p.folder(), p.Name), into, func(file, _ logfile.Name) bool {
		run, ok := logfile.RestartCount(file.Live)
		return ok && (run >= runs || ended.IsZero() || ended.After(n.from())) && !rotatedAt(file, zone).Before(n.from())
	})
	if !errors.Is(noFiles, errNoFiles) {
		return noFiles
	}
	err = n.saveRun(ctx, current, into, runs)
	if ended.After(n.from()) {
		previous, previousErr := n.readHead(ctx, p, true)
		// While a container waits for its next start, both runs are the same.
		if previousErr == nil && !previous.first.Equal(current.first) {
			previousErr = n.saveRun(ctx, previous, into, max(runs, 1)-1)
		}
		if previousErr != nil {
			err = errors.Join(err, fmt.Errorf("its previous run: %w", previousErr))
		}
	}
	// Each of these programs writes a line as it starts.
	started, begins := p.status.State.Running.StartedAt, cmp.Or(current.first, time.Now())
	if !started.IsZero() && begins.Sub(started) > time.Minute && begins.After(n.Since) {
		return errors.Join(err, fmt.Errorf("its earlier lines were rotated, and %w", noFiles))
	}
	n.Say(fmt.Sprintf("%s: going on without any rotated files of %s, as %s", n.name, p.pod.Metadata.Name, noFiles))
	return err
}

// head is the start of what the API gives of one run of a container.
type head struct {
	url  string
	text bytes.Buffer
	// first and zone are those of its first line, if it has one.
	first time.Time
	zone  *time.Location
}

func (n *node) readHead(ctx context.Context, p program, previous bool) (*head, error) {
	h := &head{url: fmt.Sprintf("/api/v1/namespaces/kube-system/pods/%s/log?container=%s&timestamps=true&previous=%t", url.PathEscape(p.pod.Metadata.Name), p.Name, previous)}
	err := n.get(ctx, &h.text, fmt.Sprint(h.url, "&limitBytes=", headBytes))
	if err != nil || h.text.Len() == 0 {
		return h, err
	}
	stamp, _, _ := strings.Cut(h.text.String(), " ")
	if h.first, err = time.Parse(time.RFC3339Nano, stamp); err != nil {
		// The kubelet reports a log that it cannot open with the status 200.
		return h, fmt.Errorf("%.200s", h.text.String())
	}
	h.zone = h.first.Location()
	return h, nil
}

func (n *node) saveRun(ctx context.Context, h *head, into string, run int) error {
	return n.save(fmt.Sprintf("%s/%d.log", into, run), func(out io.Writer) error {
		if h.text.Len() >= headBytes {
			return n.get(ctx, out, h.url+"&sinceTime="+n.from().UTC().Format(time.RFC3339))
		}
		_, err := h.text.WriteTo(out)
		return err
	})
}

// save keeps what has arrived of a download that fails, and leaves no empty file.
func (n *node) save(name string, download func(io.Writer) error) error {
	name, before := path.Join("nodes", n.name, name), n.saved
	if err := n.folder.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := n.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(download(writerFunc(func(data []byte) (int, error) {
		if n.saved += int64(len(data)); n.saved > nodeBytes {
			return 0, errTooMuch
		}
		return file.Write(data)
	})), file.Close())
	if n.saved == before {
		return errors.Join(err, n.folder.Remove(name))
	}
	return err
}
