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
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/incidents"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
)

// counts is a pipeline.Consumer that judges beside the totals, if the incidents are wanted.
type counts struct {
	*collector.Collector
	pipeline.Judged
}

func metricsCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("metrics", "Read saved logs and print their metrics once.")
	maxSeries, naming, files := maxSeriesFlag(cmd), usersFlag(cmd), filesArg(cmd)
	diagnose := cmd.Flag("incidents", "Also find the incidents and print their metrics. It takes about twice as long.").Bool()
	return cmd, func(_ context.Context, env *environment) error {
		saved, err := env.findSaved(*files)
		if err != nil {
			return err
		}
		c, err := pipeline.Read(saved, func() counts {
			c := counts{Collector: collector.New(collector.Options{MaxSeries: *maxSeries, Users: *naming})}
			if *diagnose {
				c.Judged = pipeline.Judge(c.Analysis(), nil)
			}
			return c
		})
		if err != nil {
			return err
		}
		env.warnOfSkips(saved)
		for _, apiserver := range c.Analysis().Of(frame.Apiserver) {
			if exporter.WarnIfUntraced(apiserver.Process(), env.logger) {
				break
			}
		}

		source := health.New()
		source.SetUp(true)
		for _, log := range saved.Read {
			// As in serve, this family is about the apiserver's log alone.
			if log.Kind&frame.Apiserver != 0 {
				source.CountBytes(log.Bytes)
			}
		}
		registry := prometheus.NewRegistry()
		registry.MustRegister(c, source, buildInfo())
		if *diagnose {
			found := incidents.NewMetrics(*naming)
			found.ShowAt(c.Analysis().Span().End, c.Incidents())
			registry.MustRegister(found)
		}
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
