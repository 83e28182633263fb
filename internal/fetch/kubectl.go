package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
)

// longestRequest ends an answer that trickles for ever.
const longestRequest = 5 * time.Minute

var (
	errNoAnswer = errors.New("no answer")
	noSuchPath  = regexp.MustCompile(`\((NotFound|Forbidden)\)`)
)

// kubectl only ever reads the kubeconfig and sends GET requests. A name from the cluster is never an argument, but part of a path.
type kubectl struct {
	Options
	// cluster is the kubeconfig's name for the cluster.
	cluster string
	server  *url.URL
	prefix  string
}

func newKubectl(ctx context.Context, opts Options) (*kubectl, error) {
	k := &kubectl{Options: opts}
	var out strings.Builder
	err := k.run(ctx, &out, "config", "view", "--minify", `--output=jsonpath={.clusters[0].cluster.server} {.clusters[0].name}`)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("kubectl is not on the PATH; install it, or give saved logs as files")
	} else if err != nil {
		return nil, fmt.Errorf("kubectl finds no cluster: %w; check --kubeconfig and --context with: kubectl config get-contexts", err)
	}
	var server string
	server, k.cluster, _ = strings.Cut(out.String(), " ")
	if k.server, err = url.Parse(server); err != nil {
		return nil, err
	}
	// A server's address may have a path, as Rancher's does. With --raw an older kubectl drops it, and a newer one adds it.
	if k.prefix = strings.TrimSuffix(k.server.EscapedPath(), "/"); k.prefix != "" {
		if err = k.get(ctx, io.Discard, "/version"); err != nil && noSuchPath.MatchString(err.Error()) {
			k.prefix, err = "", nil
		}
	}
	return k, k.explain(err)
}

// explain is for an error that leaves us with no log at all.
func (k *kubectl) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", k.server.Redacted(), err, advice.SaveLogsOnNode)
}

// get asks with --raw, which spares the API kubectl's discovery.
func (k *kubectl) get(ctx context.Context, out io.Writer, path string) error {
	return k.run(ctx, out, "get", "--raw="+k.prefix+path)
}

func getJSON[T any](ctx context.Context, k *kubectl, path string) (answer T, err error) {
	var out bytes.Buffer
	if err = k.get(ctx, &out, path); err == nil {
		err = json.Unmarshal(out.Bytes(), &answer)
	}
	return answer, err
}

func (k *kubectl) run(ctx context.Context, out io.Writer, args ...string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(k.Timeout, func() { cancel(fmt.Errorf("%w for %s", errNoAnswer, k.Timeout)) })
	defer silence.Stop()
	defer time.AfterFunc(max(longestRequest, k.Timeout), func() { cancel(fmt.Errorf("%w in full after %s", errNoAnswer, longestRequest)) }).Stop()

	var said strings.Builder
	cmd := exec.CommandContext(ctx, "kubectl", append(args, "--kubeconfig="+k.Kubeconfig, "--context="+k.Context)...)
	// Without the delay, a login plugin that outlives kubectl would be waited for.
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	cmd.Stdout = writerFunc(func(data []byte) (int, error) {
		silence.Reset(k.Timeout)
		n, err := out.Write(data)
		if err != nil {
			cancel(err)
		}
		return n, err
	})
	err := cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil && said.Len() > 0 {
		return errors.New(strings.Join(strings.Fields(said.String()), " "))
	}
	return cmp.Or(context.Cause(ctx), err)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
