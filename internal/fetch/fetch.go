// Package fetch copies a control plane's logs into a folder, with the user's own kubectl.
//
// The folder has the kubelet's layout below nodes/NODE, and a list of what is missing, so it reads like any saved logs.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/wording"
)

const (
	// nodesAtOnce each have one request open, as the API may be in trouble already.
	nodesAtOnce = 3
	// usualTime is fetched before the time that is asked for, to show what is usual and how an incident began.
	usualTime = 15 * time.Minute
)

// Options say what to fetch.
type Options struct {
	// Kubeconfig and Context are kubectl's own if empty.
	Kubeconfig, Context string
	// Until may be zero. Files are taken whole, so the folder may hold more than was asked for.
	Since, Until time.Time
	// Timeout is how long a request may stay silent.
	Timeout time.Duration
	// Say gets each line of progress, on any goroutine.
	Say func(string)
}

func (o Options) from() time.Time { return o.Since.Add(-usualTime) }

// Logs fills an empty folder, and fails only if it gets no log at all. It returns when the cluster was made, if it can tell.
func Logs(ctx context.Context, dir string, opts Options) (made time.Time, err error) {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return made, err
	}
	defer folder.Close()
	k, err := newKubectl(ctx, opts)
	if err != nil {
		return made, err
	}
	opts.Say("Fetching the logs of " + k.cluster + ".")
	found, err := k.findPrograms(ctx)
	if err != nil {
		return made, k.explain(err)
	}
	if !slices.ContainsFunc(found, isApiserver) {
		// Without a version the advice is only less exact.
		version, _ := getJSON[struct{ GitVersion string }](ctx, k, "/version")
		return made, errors.New(advice.ExportLogs(version.GitVersion, k.server.Hostname(), k.cluster, opts.from()))
	}

	var running sync.WaitGroup
	nodes, made := k.nodesOf(ctx, folder, found)
	turns := make(chan struct{}, nodesAtOnce)
	for _, n := range nodes {
		turns <- struct{}{}
		running.Go(func() {
			n.fetch(ctx)
			opts.Say(fmt.Sprintf("%s: fetched %s.", n.name, wording.Size(n.saved)))
			<-turns
		})
	}
	running.Wait()
	var missing strings.Builder
	for _, n := range nodes {
		missing.WriteString(n.missing.String())
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case !slices.ContainsFunc(nodes, func(n *node) bool { return n.saved > 0 }):
		err = k.explain(errors.New("no log could be fetched"))
	case missing.Len() > 0:
		err = folder.WriteFile(logfile.NotFetched, []byte(missing.String()), 0o600)
	}
	return made, err
}

func isApiserver(p program) bool { return p.Name == apiserver }

// nodesOf includes a control-plane node whose pods are gone, if the user may list nodes.
func (k *kubectl) nodesOf(ctx context.Context, folder *os.Root, found []program) (_ []*node, made time.Time) {
	nodes := map[string]*node{}
	named := func(name string) *node {
		if nodes[name] == nil {
			nodes[name] = &node{kubectl: k, folder: folder, name: name}
		}
		return nodes[name]
	}
	for _, p := range found {
		n := named(p.pod.Spec.NodeName)
		// RKE2 can give etcd nodes of its own.
		n.programs, n.needsApiserver = append(n.programs, p), n.needsApiserver || programs[p.Name] != "etcd"
	}
	labelled, _ := getJSON[struct{ Items []struct{ Metadata metadata } }](ctx, k, "/api/v1/nodes?resourceVersion=0&labelSelector=node-role.kubernetes.io%2Fcontrol-plane")
	for _, item := range labelled.Items {
		named(item.Metadata.Name).needsApiserver = true
		if made.IsZero() || item.Metadata.CreationTimestamp.Before(made) {
			made = item.Metadata.CreationTimestamp
		}
	}
	return slices.SortedFunc(maps.Values(nodes), func(a, b *node) int { return strings.Compare(a.name, b.name) }), made
}
