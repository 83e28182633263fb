package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/fetch"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

const defaultFetch = time.Hour

type clusterFlags struct {
	fromCluster               *bool
	kubeconfig, context, keep *string
	timeout                   *time.Duration
}

func declareClusterFlags(cmd *kingpin.CmdClause) clusterFlags {
	return clusterFlags{
		fromCluster: cmd.Flag("from-cluster", "Fetch the logs of every control-plane node with your own kubectl. Without --since, those of the last hour.").Bool(),
		kubeconfig:  cmd.Flag("kubeconfig", "The kubeconfig for --from-cluster, in place of kubectl's own.").PlaceHolder("FILE").String(),
		context:     cmd.Flag("context", "The context for --from-cluster, in place of the current one.").PlaceHolder("NAME").String(),
		keep:        cmd.Flag("keep", "A new folder in which to keep what --from-cluster fetches.").PlaceHolder("DIR").String(),
		timeout:     cmd.Flag("request-timeout", "How long --from-cluster waits for an API or a node that sends nothing.").Default("30s").Duration(),
	}
}

// asPlugin makes "kubectl apiserver-logs" stand for "report --from-cluster". kubectl runs a plugin by the name of its file.
func asPlugin(argv []string) []string {
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl-") {
		return append([]string{"report", "--from-cluster"}, argv[1:]...)
	}
	return argv[1:]
}

// fetchLogs adds the cluster's logs to the files, if they are asked for. Call cleanUp once they are read.
func (f reportFlags) fetchLogs(ctx context.Context, env *environment) (cleanUp func(), err error) {
	c := f.cluster
	switch {
	case !*c.fromCluster && *c.kubeconfig+*c.context+*c.keep != "":
		return nil, errors.New("--kubeconfig, --context and --keep need --from-cluster")
	case !*c.fromCluster && len(*f.files) == 0:
		return nil, errors.New("required argument 'file' not provided; give saved logs, or --from-cluster")
	case !*c.fromCluster:
		return func() {}, nil
	case *c.timeout <= 0:
		return nil, errors.New("--request-timeout must be above 0")
	}
	opts := fetch.Options{Kubeconfig: *c.kubeconfig, Context: *c.context, Timeout: *c.timeout,
		Say: func(line string) { _, _ = escaper{env.stderr}.Write([]byte(line)) }}
	if opts.Since, opts.Until, err = f.clusterWindow(env.location); err != nil {
		return nil, err
	}

	dir := *c.keep
	if dir == "" {
		dir, err = os.MkdirTemp("", "logs-")
	} else if err = os.Mkdir(dir, 0o700); err != nil {
		err = fmt.Errorf("--keep needs a folder that it can create: %w", err)
	}
	if err != nil {
		return nil, err
	}
	remove := func() {
		if *c.keep == "" {
			_ = os.RemoveAll(dir)
		}
	}
	// Not even Ctrl-C may leave an audit log behind.
	ctx, stopSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	made, err := fetch.Logs(ctx, dir, opts)
	if err != nil {
		_ = os.Remove(dir) // Only if it is empty, so that the same --keep works again.
		defer stopSignals()
		remove()
		return nil, fmt.Errorf("--from-cluster: %w", cmp.Or(context.Cause(ctx), err))
	}
	// A cluster that is younger than an hour lacks no log from before it was made.
	if *f.since == "" && opts.Until.IsZero() && made.After(opts.Since) {
		opts.Since = made
	}
	*f.files, *f.since = append(*f.files, dir), opts.Since.Format(time.RFC3339)
	stopWatching := context.AfterFunc(ctx, func() { remove(); os.Exit(1) })
	return func() { remove(); stopWatching(); stopSignals() }, nil
}

// clusterWindow counts from now, as a cluster's log has no end.
func (f reportFlags) clusterWindow(location *time.Location) (since, until time.Time, err error) {
	from, err := tables.ParseBound(*f.since, location)
	if err != nil {
		return since, until, fmt.Errorf("--since: %w", err)
	}
	to, err := tables.ParseBound(*f.until, location)
	if err != nil {
		return since, until, fmt.Errorf("--until: %w", err)
	}
	now := time.Now()
	window, err := tables.NewWindow(from, to, analysis.Interval{Start: now.AddDate(0, 0, -1), End: now}, location)
	if !window.Until.IsZero() {
		*f.until = window.Until.Format(time.RFC3339)
	}
	return cmp.Or(window.Since, cmp.Or(window.Until, now).Add(-defaultFetch)), window.Until, err
}
