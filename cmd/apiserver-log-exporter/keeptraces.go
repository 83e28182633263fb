package main

import (
	"context"
	"net"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/verbosity"
)

func keepTracesOnCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("keep-traces-on", "Set one apiserver's verbosity to 2, and again after each of its starts. It runs in a pod, as the pod's service account.")
	host := cmd.Flag("apiserver.host", "Address of the apiserver itself, not of a load balancer.").Required().String()
	port := cmd.Flag("apiserver.port", "The apiserver's --secure-port.").Default("6443").String()
	return cmd, func(ctx context.Context, env *environment) error {
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		return verbosity.Keep(ctx, net.JoinHostPort(*host, *port), "/var/run/secrets/kubernetes.io/serviceaccount", 10*time.Second, env.logger)
	}
}
