package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/version"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/exporter"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/server"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/state"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/users"
)

const kubeletLogs = "/var/log/pods/kube-system_kube-apiserver-*/kube-apiserver/*.log"

// serveFlags are the flags of serve, which check takes too.
type serveFlags struct {
	apiserver, etcd, audit         paths
	manager, scheduler             paths
	start, stateFile, fallbackFile *string
	telemetryPath, report, node    *string
	peers                          *[]string
	maxSeries                      *int
	naming                         *users.Naming
	hold, reportWindow             *time.Duration
	web                            *web.FlagConfig
}

func declareServeFlags(cmd *kingpin.CmdClause) *serveFlags {
	f := new(serveFlags)
	cmd.Flag("source.path", "Log files to follow, as a glob; - is standard input. Repeatable. Their rotated files are found by name.").
		Default(kubeletLogs).SetValue(&f.apiserver)
	cmd.Flag("source.etcd-path", "etcd's log files, in the same way. Without it, etcd's and kine's lines in --source.path are read.").SetValue(&f.etcd)
	cmd.Flag("source.audit-path", "The audit log's files, in the same way.").SetValue(&f.audit)
	cmd.Flag("source.controller-manager-path", "kube-controller-manager's log files, in the same way. Without it, its lines in --source.path are read.").SetValue(&f.manager)
	cmd.Flag("source.scheduler-path", "kube-scheduler's log files, in the same way. Without it, its lines in --source.path are read.").SetValue(&f.scheduler)
	f.start = cmd.Flag("source.start", "Where to start in files that have no saved position: beginning or end.").
		Default("beginning").Enum("beginning", "end")
	f.stateFile = stateFileFlag(cmd)
	f.fallbackFile = cmd.Flag("state.fallback-file", "Used in place of --state.file if that cannot be written.").String()
	f.maxSeries, f.naming = maxSeriesFlag(cmd), usersFlag(cmd)
	f.hold = cmd.Flag("metrics.new-series-hold", "How long Prometheus sees a new series as 0, so that increase() sees its first event. "+
		"Keep it above the scrape interval; 0 turns it off.").Default("70s").Duration()
	f.node = cmd.Flag("cluster.node", "The node that all these logs are on. The default is the host's name if there are peers, and otherwise what the logs' paths say.").String()
	f.peers = cmd.Flag("cluster.peer", "Another node's exporter, as HOST:PORT. Repeatable, and may include this one. A name stands for all its addresses.").Strings()
	f.telemetryPath = cmd.Flag("web.telemetry-path", "Path of the metrics.").Default("/metrics").String()
	f.report = cmd.Flag("web.report", "The live page and /api/v1/report: redacted, full or off.").Default("redacted").Enum("redacted", "full", "off")
	f.reportWindow = cmd.Flag("web.report-window", "How far back the live page reaches.").Default("6h").Duration()
	f.web = kingpinflag.AddFlags(cmd, ":10470")
	return f
}

func stateFileFlag(cmd *kingpin.CmdClause) *string {
	return cmd.Flag("state.file", "File that keeps positions and totals across restarts. Without it they start afresh.").String()
}

// options checks the flags as far as that takes no log.
func (f *serveFlags) options(env *environment) (exporter.Options, error) {
	if *f.hold < 0 {
		return exporter.Options{}, fmt.Errorf("--metrics.new-series-hold must be 0 or more, not %s", *f.hold)
	}
	if *f.reportWindow <= 0 {
		return exporter.Options{}, fmt.Errorf("--web.report-window must be more than 0, not %s; --web.report=off turns the page off", *f.reportWindow)
	}
	if err := web.Validate(*f.web.WebConfigFile); err != nil {
		return exporter.Options{}, fmt.Errorf("--web.config.file: %w", err)
	}
	opts := exporter.Options{
		Paths: f.apiserver, EtcdPaths: f.etcd, AuditPaths: f.audit, ControllerManagerPaths: f.manager, SchedulerPaths: f.scheduler,
		FromEnd: *f.start == "end", Stdin: env.stdin, Location: env.location,
		StateFile: *f.stateFile, MaxSeries: *f.maxSeries, Users: *f.naming, NewSeriesHold: *f.hold, Logger: env.logger,
		Node: *f.node, WebConfigFile: *f.web.WebConfigFile, Peers: strings.Fields(strings.ReplaceAll(strings.Join(*f.peers, " "), ",", " ")),
	}
	for _, peer := range opts.Peers {
		host, port, _ := net.SplitHostPort(peer)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return opts, fmt.Errorf("--cluster.peer: %q is not HOST:PORT, such as 192.0.2.1:10470", peer)
		}
	}
	if opts.Node == "" && len(opts.Peers) > 0 {
		host, err := os.Hostname()
		if opts.Node = strings.ToLower(host); err != nil {
			return opts, fmt.Errorf("set --cluster.node: %w", err)
		}
	}
	if *f.report != "off" {
		opts.ReportWindow, opts.ShowAll = *f.reportWindow, *f.report == "full"
	}
	if *f.stateFile != "" && *f.fallbackFile != "" {
		if err := state.Writable(*f.stateFile); err != nil {
			opts.StateFile = *f.fallbackFile
			env.logger.Info("Keeping the state in --state.fallback-file", zap.String("path", opts.StateFile), zap.NamedError("because", err))
		}
	}
	return opts, nil
}

func serveCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("serve", "Follow the log and serve its metrics.").Default()
	flags := declareServeFlags(cmd)
	return cmd, func(ctx context.Context, env *environment) error {
		opts, err := flags.options(env)
		if err != nil {
			return err
		}
		// A followed log leaves the CPU idle, and most of the heap is kept for hours.
		collectEarly(15)
		return serve(ctx, env, flags, opts)
	}
}

func serve(ctx context.Context, env *environment, flags *serveFlags, opts exporter.Options) error {
	webFlags, telemetryPath := flags.web, *flags.telemetryPath
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	e, err := exporter.New(opts)
	if err != nil {
		return err
	}
	var report *server.ReportOptions
	if opts.ReportWindow > 0 {
		report = &server.ReportOptions{Follower: e, Window: opts.ReportWindow, Location: env.location}
	}
	handler, err := server.NewHandler(server.Options{
		TelemetryPath: telemetryPath, Metrics: withProcess(e.Metrics()), Held: withProcess(e.HeldMetrics()),
		Ready: e.Ready(), Logger: env.logger, Report: report, Signals: e.Signals(),
	})
	if err != nil {
		return err
	}
	env.logger.Info("Starting", zap.String("version", version.Version),
		zap.Strings("source", slices.Concat(opts.Paths, opts.EtcdPaths, opts.AuditPaths, opts.ControllerManagerPaths, opts.SchedulerPaths)), whereToLook(webFlags, telemetryPath))

	// Whichever of the two ends first takes the other with it. A signal ends only the exporter, as peers fetch from it until it is done.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 2)
	go func() { ended <- e.Run(ctx) }()
	go func() { ended <- server.Serve(serving, handler, webFlags, env.logger) }()
	err = <-ended
	stop()
	stopServing()
	if err = errors.Join(err, <-ended); err == nil {
		env.logger.Info("Stopped")
	}
	return err
}

func withProcess(own []prometheus.Collector) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(own...)
	registry.MustRegister(buildInfo(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// whereToLook gives the URL where the flags alone tell it.
func whereToLook(flags *web.FlagConfig, path string) zap.Field {
	host, port, err := net.SplitHostPort((*flags.WebListenAddresses)[0])
	if err != nil || port == "0" || *flags.WebConfigFile != "" || *flags.WebSystemdSocket {
		return zap.String("metrics", path)
	}
	if host == "" {
		host = "localhost"
	}
	return zap.String("metrics", "http://"+net.JoinHostPort(host, port)+path)
}
