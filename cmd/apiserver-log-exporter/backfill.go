package main

import (
	"context"

	"github.com/alecthomas/kingpin/v2"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/backfill"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
)

func backfillCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("backfill", "Print the metrics of saved logs with the logs' own times, for promtool tsdb create-blocks-from openmetrics.")
	step := cmd.Flag("step", "Time between two samples of a series.").Default("15s").Duration()
	labels := cmd.Flag("label", "Label for every series; repeatable. By default job is "+backfill.DefaultJob+
		", and instance is named after each apiserver's log.").PlaceHolder("NAME=VALUE").Strings()
	maxSeries, naming, files := maxSeriesFlag(cmd), usersFlag(cmd), filesArg(cmd)
	return cmd, func(_ context.Context, env *environment) error {
		history, err := backfill.New(backfill.Options{Step: *step, Labels: *labels, MaxSeries: *maxSeries, Users: *naming})
		if err != nil {
			return err
		}
		defer history.Close()
		saved, err := env.findSaved(*files)
		if err != nil {
			return err
		}
		progress := env.showProgress()
		expect(progress, saved)
		all, err := pipeline.Read(saved, history.NewPart)
		if progress.Erase(); err != nil {
			return err
		}
		instances, err := history.Finish(all.Incidents())
		if err != nil {
			return err
		}
		env.warnOfSkips(saved)
		for _, a := range instances {
			env.logger.Info("Backfilling", zap.String("instance", a.Name), zap.Time("from", a.From), zap.Time("to", a.To))
			if a.Late > 0 {
				env.logger.Warn("The log's time goes back. Those records count at the latest time before them",
					zap.String("instance", a.Name), zap.Int64("records", a.Late))
			}
			if a.Untraced {
				env.logger.Warn("This apiserver may have written no traces, and then slow requests do not show", zap.String("instance", a.Name))
			}
		}
		return history.Write(env.stdout)
	}
}
