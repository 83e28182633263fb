package main

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/exporter"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

func metricsCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("metrics", "Read saved logs and print their metrics once.")
	maxSeries, files := maxSeriesFlag(cmd), filesArg(cmd)
	return cmd, func(_ context.Context, env *environment) error {
		reader := env.savedLogReader()
		logs, err := reader.Find(*files)
		if err != nil {
			return err
		}
		c := collector.New(collector.Options{MaxSeries: *maxSeries})
		warned := false
		var current *savedlog.Log
		summaries, err := reader.ReadAll(logs, func(log *savedlog.Log, _ string) parser.Handler {
			if log != current {
				// One apiserver's traces must not hide that the one before had none.
				current, warned = log, warned || exporter.WarnIfUntraced(c, env.logger)
				c.NextLog()
			}
			return c
		})
		if err != nil {
			return err
		}
		env.warnOfSkips(summaries)
		if !warned {
			exporter.WarnIfUntraced(c, env.logger)
		}

		source := health.New()
		source.SetUp(true)
		for _, s := range summaries {
			source.CountBytes(s.Bytes)
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(c, source, buildInfo())
		return writeExposition(env.stdout, registry)
	}
}

func writeExposition(out io.Writer, g prometheus.Gatherer) error {
	families, err := g.Gather()
	if err != nil {
		return fmt.Errorf("gathering the metrics: %w", err)
	}
	buffered := bufio.NewWriter(out)
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(buffered, family); err != nil {
			return fmt.Errorf("writing the metrics: %w", err)
		}
	}
	return buffered.Flush()
}
