package main

import (
	"context"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"go.uber.org/zap"
)

// The kubelet makes a missing hostPath for root alone, fsGroup does not reach it, and the image has no chmod.
func prepareStateDirCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("prepare-state-dir", "Let a directory's group write in it. The chart runs this before serve.")
	dir := cmd.Arg("directory", "The directory of --state.file.").Required().String()
	return cmd, func(_ context.Context, env *environment) error {
		// It may belong to the exporter's user already. If not, serve has --state.fallback-file, and must still start.
		if err := os.Chmod(*dir, 0o770); err != nil {
			env.logger.Info("Left the directory as it is", zap.Error(err))
		}
		return nil
	}
}
