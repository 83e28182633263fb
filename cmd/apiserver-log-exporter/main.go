// Command apiserver-log-exporter turns kube-apiserver's log into Prometheus metrics, and explains saved logs.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files for --source.timezone.

	"github.com/alecthomas/kingpin/v2"
	"go.uber.org/zap"
)

const programName = "apiserver-log-exporter"

// environment is what every command gets.
type environment struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	logger         *zap.Logger
	location       *time.Location
}

// A command declares its flags on the application and returns what runs it.
type command func(*kingpin.Application) (*kingpin.CmdClause, action)

type action func(context.Context, *environment) error

var commands = []command{
	serveCommand,
	checkCommand,
	metricsCommand,
	reportCommand,
	backfillCommand,
	journalPositionCommand,
	keepTracesOnCommand,
	prepareStateDirCommand,
}

// collectEarly sets GOGC unless the user has. Reading makes little garbage, and a control-plane node is short of memory.
func collectEarly(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

func main() {
	collectEarly(60)
	if err := run(context.Background(), asPlugin(os.Args), os.Stdin, os.Stdout, os.Stderr); err != nil {
		// An error may quote the name of a file.
		for line := range strings.Lines(programName + ": " + err.Error()) {
			_, _ = escaper{os.Stderr}.Write([]byte(line))
		}
		os.Exit(exitStatus(err))
	}
}

// statusError ends the program with a status other than 1.
type statusError struct {
	error
	status int
}

func exitStatus(err error) int {
	if special, ok := errors.AsType[statusError](err); ok {
		return special.status
	}
	return 1
}

type application struct {
	*kingpin.Application
	timezone, logLevel, logFormat *string
	actions                       map[string]action
}

func newApplication() *application {
	app := kingpin.New(programName, "Turns kube-apiserver's log into Prometheus metrics, and explains saved logs.").DefaultEnvars()
	app.Version(versionText())
	app.HelpFlag.Short('h').NoEnvar()
	app.VersionFlag.NoEnvar()
	a := &application{
		Application: app,
		timezone: app.Flag("source.timezone", "Zone of the apiserver's clock, such as Europe/Berlin or Local, for lines that give none.").
			Default("UTC").String(),
		logLevel:  app.Flag("log.level", "Least severe level of the exporter's own log: debug, info, warn or error.").Default("info").Enum("debug", "info", "warn", "error"),
		logFormat: app.Flag("log.format", "Format of the exporter's own log: console or json.").Default("console").Enum("console", "json"),
		actions:   map[string]action{},
	}
	for _, declare := range commands {
		clause, act := declare(app)
		a.actions[clause.FullCommand()] = act
	}
	return a
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	app := newApplication()
	app.UsageWriter(stdout).ErrorWriter(stderr)
	chosen, err := app.Parse(protectDashes(args))
	if err != nil {
		return fmt.Errorf("%w; see %s --help", err, programName)
	}
	location, err := time.LoadLocation(*app.timezone)
	if err != nil {
		return fmt.Errorf("--source.timezone: %w; give a name such as UTC, Local or Europe/Berlin", err)
	}
	logger, err := newLogger(*app.logLevel, *app.logFormat, stderr)
	if err != nil {
		return err
	}
	act, ok := app.actions[chosen]
	if !ok {
		return errors.New("no command given; see " + programName + " --help")
	}
	return act(ctx, &environment{stdin, stdout, stderr, logger, location})
}
