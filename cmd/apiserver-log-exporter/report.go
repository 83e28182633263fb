package main

import (
	"bufio"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/render"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// The exit statuses of --fail-on.
const (
	statusReached    = 3
	statusCannotTell = 4
)

type reportFlags struct {
	format, output, since, until, failOn *string
	top                                  *int
	redact, withTables                   *bool
	user, auditID                        *string
	baseline                             *paths
	files                                *[]string
	cluster                              clusterFlags
}

func reportCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("report", "Explain saved logs: what happened, the evidence, and what to check next.")
	f := reportFlags{
		format: cmd.Flag("format", "Format of the report: text, markdown, json or html.").Default("text").Enum("text", "markdown", "json", "html"),
		output: cmd.Flag("output", "File to write, in place of standard output.").PlaceHolder("FILE").String(),
		since: cmd.Flag("since", `Leave out what came before this time: 2026-04-08T22:51:00Z, "2026-04-08 22:51", 22:51, `+
			"or 10m for ten minutes before the log's end.").PlaceHolder("TIME").String(),
		until: cmd.Flag("until", "Leave out what came after this time, given as for --since.").PlaceHolder("TIME").String(),
		top:   cmd.Flag("top", "Rows to show in each table.").Default("10").Int(),
		failOn: cmd.Flag("fail-on", "Exit with 3 at this severity or worse, critical or warning, and with 4 if the logs cannot tell.").
			PlaceHolder("SEVERITY").Enum(string(catalog.Critical), string(catalog.Warning)),
		redact:     cmd.Flag("redact", "Put stand-ins for all of your own names and addresses, and quote no log text.").Bool(),
		withTables: cmd.Flag("tables", "Show the tables in the text too. The other formats always have them.").Bool(),
		user:       cmd.Flag("user", "Show the requests of one user, service account or User-Agent, and only those in the tables.").PlaceHolder("NAME").String(),
		auditID:    cmd.Flag("audit-id", "Show what each log says of one request.").PlaceHolder("ID").String(),
		baseline:   new(paths),
		files:      optionalFilesArg(cmd),
		cluster:    declareClusterFlags(cmd),
	}
	cmd.Flag("baseline", "Other logs of the same cluster, to say what has changed since. Repeatable.").PlaceHolder("PATH").SetValue(f.baseline)
	return cmd, f.run
}

func (f reportFlags) run(ctx context.Context, env *environment) error {
	if *f.top < 1 || *f.top > tables.MaxTop {
		return fmt.Errorf("--top must be from 1 to %d, not %d", tables.MaxTop, *f.top)
	}
	if slices.Contains(*f.files, savedlog.Stdin) && slices.Contains(*f.baseline, savedlog.Stdin) {
		return errors.New("--baseline: standard input can be read only once")
	}
	cleanUp, err := f.fetchLogs(ctx, env)
	if err != nil {
		return err
	}
	r, err := f.read(env)
	// Not deferred, as writing to a closed pipe ends the program.
	if cleanUp(); err != nil {
		return err
	}
	r.WithTables = *f.withTables
	if err := f.write(env, r); err != nil || *f.failOn == "" {
		return err
	}
	switch severity := catalog.Severity(*f.failOn); {
	case r.Reaches(severity):
		return statusError{fmt.Errorf("--fail-on: the report has a problem of severity %s or worse", severity), statusReached}
	case r.IsBlind():
		return statusError{errors.New("--fail-on: these logs cannot tell whether there was a problem"), statusCannotTell}
	}
	return nil
}

func (f reportFlags) toFile() bool { return *f.output != "" && *f.output != "-" }

func (f reportFlags) write(env *environment, r *report.Report) error {
	if f.toFile() {
		if err := render.WriteFile(*f.output, f.writer(r, false)); err != nil {
			return fmt.Errorf("--output: writing %s: %w", *f.output, err)
		}
		return nil
	}
	buffered := bufio.NewWriter(env.stdout)
	if err := f.writer(r, isTerminal(env.stdout) && os.Getenv("NO_COLOR") == "")(buffered); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return buffered.Flush()
}

// find also refuses an --output that would overwrite what it has found.
func (f reportFlags) find(env *environment, args []string) (*pipeline.Saved, error) {
	saved, err := env.findSaved(args)
	if err == nil && f.toFile() {
		if err := render.CheckOutput(*f.output, inputFiles(args, saved.Logs, env.stdin)); err != nil {
			return nil, fmt.Errorf("--output: %w", err)
		}
	}
	return saved, err
}

func (f reportFlags) read(env *environment) (*report.Report, error) {
	since, err := tables.ParseBound(*f.since, env.location)
	if err != nil {
		return nil, fmt.Errorf("--since: %w", err)
	}
	until, err := tables.ParseBound(*f.until, env.location)
	if err != nil {
		return nil, fmt.Errorf("--until: %w", err)
	}
	progress := env.showProgress()
	defer progress.Erase()
	saved, err := f.find(env, *f.files)
	if err != nil {
		return nil, err
	}
	passes, twice := []*pipeline.Saved{saved}, since.NeedsSpan() || until.NeedsSpan()
	if twice {
		passes = append(passes, saved)
	}
	var baseline *pipeline.Saved
	if len(*f.baseline) > 0 {
		if baseline, err = f.find(env, *f.baseline); err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
		passes = append(passes, baseline)
	}
	expect(progress, passes...)

	var span analysis.Interval
	if twice {
		cleanUp, err := findSpan(saved, &span)
		defer cleanUp()
		if err != nil {
			return nil, err
		}
	}
	window, err := tables.NewWindow(since, until, span, env.location)
	if err != nil {
		return nil, err
	}
	opts := tables.Options{Window: window, Requests: *f.top, Marks: *f.format == "html"}
	opts.Only = tables.Only{User: *f.user, AuditID: *f.auditID}
	if *f.redact {
		opts.Policy = privacy.New(catalog.Public)
	}
	if opts.Marks {
		opts.Requests = max(opts.Requests, render.Waterfalls)
	}
	r, err := f.judge(env, saved, opts)
	if err != nil || baseline == nil {
		return r, err
	}
	before, err := f.judge(env, baseline, tables.Options{Policy: opts.Policy, Only: opts.Only})
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	r.Compare(before)
	return r, nil
}

func (f reportFlags) judge(env *environment, saved *pipeline.Saved, opts tables.Options) (*report.Report, error) {
	s, err := saved.Summarize(opts)
	if err != nil {
		return nil, err
	}
	return report.New(s.Summary, s.Incidents(), report.Options{
		Top: *f.top, Location: env.location, Skipped: saved.Skipped, Unread: saved.Unread(), Managed: saved.IsManaged(), Fetched: *f.cluster.fromCluster,
	}), nil
}

func (f reportFlags) writer(r *report.Report, colour bool) func(io.Writer) error {
	return func(out io.Writer) error {
		switch *f.format {
		case "json":
			return render.JSON(out, r)
		case "markdown":
			return render.Markdown(out, r)
		case "html":
			return render.HTML(out, r)
		}
		return render.Text(out, r, colour)
	}
}

// findSpan reads the logs once, and leaves the reader ready to do so again: standard input goes to a temporary file.
func findSpan(logs *pipeline.Saved, span *analysis.Interval) (cleanUp func(), err error) {
	const wayOut = "or give --since and --until with a date"
	cleanUp = func() {}
	var saved *os.File
	// It may hold Secrets, so it is written under a key that is never saved.
	block, _ := aes.NewCipher([]byte(rand.Text())[:aes.BlockSize])
	stream := func() cipher.Stream { return cipher.NewCTR(block, make([]byte, aes.BlockSize)) }
	for _, file := range filesOf(logs.Logs) {
		if file.Path != savedlog.Stdin {
			if info, err := os.Stat(file.Path); err == nil && !info.Mode().IsRegular() {
				return cleanUp, fmt.Errorf("%s can be read only once; pipe it to standard input, %s", file.Path, wayOut)
			}
		} else if saved == nil {
			if saved, err = os.CreateTemp("", programName+"-*"); err != nil {
				return cleanUp, fmt.Errorf("saving standard input to find its end: %w; set TMPDIR, %s", err, wayOut)
			}
			// Where an open file can be removed, not even Ctrl-C leaves it behind.
			_ = os.Remove(saved.Name())
			cleanUp = func() { _, _ = saved.Close(), os.Remove(saved.Name()) }
			logs.Stdin = io.TeeReader(logs.Stdin, cipher.StreamWriter{S: stream(), W: saved})
		}
	}
	s, err := pipeline.Read(logs, func() *analysis.Analysis { return new(analysis.Analysis) })
	if err != nil {
		return cleanUp, err
	}
	if *span = s.Span(); saved != nil {
		logs.Stdin = cipher.StreamReader{S: stream(), R: saved}
		_, err = saved.Seek(0, io.SeekStart)
	}
	return cleanUp, err
}

func filesOf(logs []savedlog.Log) (files []savedlog.File) {
	for _, log := range logs {
		files = append(files, log.Files...)
	}
	return files
}

// inputFiles includes the arguments themselves, as Find drops an archive that lies beside its original.
func inputFiles(args []string, logs []savedlog.Log, stdin io.Reader) (inputs []fs.FileInfo) {
	paths := slices.Clone(args)
	for _, file := range filesOf(logs) {
		paths = append(append(paths, file.Path), file.Copies...)
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if f, isFile := stdin.(*os.File); isFile && path == savedlog.Stdin {
			info, err = f.Stat()
		}
		if err == nil {
			inputs = append(inputs, info)
		}
	}
	return inputs
}

func (env *environment) showProgress() *render.Progress {
	if !isTerminal(env.stderr) {
		return render.NewProgress(io.Discard)
	}
	return render.NewProgress(env.stderr)
}

// expect gives the progress a total only if the size of every input is known, as that of a pipe is not.
func expect(progress *render.Progress, passes ...*pipeline.Saved) {
	total, known := int64(0), true
	for _, saved := range passes {
		saved.Progress = progress.Add
		for _, file := range filesOf(saved.Logs) {
			total, known = total+file.Size, known && file.Path != savedlog.Stdin
		}
	}
	if known {
		progress.Expect(total)
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}
