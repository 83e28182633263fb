package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/term"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/report"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

type reportFlags struct {
	format, output, since, until *string
	top                          *int
	files                        *[]string
}

func reportCommand(app *kingpin.Application) (*kingpin.CmdClause, action) {
	cmd := app.Command("report", "Explain saved logs: what happened, the evidence, and what to check next.")
	f := reportFlags{
		format: cmd.Flag("format", "Format of the report: text, json or html.").Default("text").Enum("text", "json", "html"),
		output: cmd.Flag("output", "File to write, in place of standard output.").PlaceHolder("FILE").String(),
		since: cmd.Flag("since", `Leave out what came before this time: 2026-04-08T22:51:00Z, "2026-04-08 22:51", 22:51, `+
			"or 10m for ten minutes before the log's end.").PlaceHolder("TIME").String(),
		until: cmd.Flag("until", "Leave out what came after this time, given as for --since.").PlaceHolder("TIME").String(),
		top:   cmd.Flag("top", "Rows to show in each table.").Default("10").Int(),
		files: filesArg(cmd),
	}
	return cmd, f.run
}

func (f reportFlags) run(_ context.Context, env *environment) error {
	if *f.top < 1 || *f.top > report.MaxTop {
		return fmt.Errorf("--top must be from 1 to %d, not %d", report.MaxTop, *f.top)
	}
	since, err := report.ParseBound(*f.since, env.location)
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	until, err := report.ParseBound(*f.until, env.location)
	if err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	reader := env.savedLogReader()
	logs, err := reader.Find(*f.files)
	if err != nil {
		return err
	}
	toFile := *f.output != "" && *f.output != "-"
	if toFile {
		if err := report.CheckOutput(*f.output, inputFiles(*f.files, logs, env.stdin)); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
	}
	r, err := f.read(env, reader, logs, since, until)
	if err != nil {
		return err
	}

	if toFile {
		if err := report.WriteFile(*f.output, f.writer(r, false)); err != nil {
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

func (f reportFlags) read(env *environment, reader *savedlog.Reader, logs []savedlog.Log, since, until report.Bound) (*report.Report, error) {
	passes := 1
	if since.NeedsSpan() || until.NeedsSpan() {
		passes = 2
	}
	defer env.showProgress(reader, logs, passes)()

	var span report.Span
	if passes == 2 {
		cleanUp, err := findSpan(reader, logs, &span)
		defer cleanUp()
		if err != nil {
			return nil, err
		}
	}
	window, err := report.NewWindow(since, until, span, env.location)
	if err != nil {
		return nil, err
	}
	builder := report.NewBuilder(report.Options{Window: window, Top: *f.top, Location: env.location, Timeline: *f.format == "html"})
	reader.Skipped = builder.SkipFile
	summaries, err := reader.ReadAll(logs, builder.Begin)
	if err != nil {
		return nil, err
	}
	return builder.Finish(summaries), nil
}

func (f reportFlags) writer(r *report.Report, colour bool) func(io.Writer) error {
	switch *f.format {
	case "json":
		return r.WriteJSON
	case "html":
		return r.WriteHTML
	}
	return func(out io.Writer) error { return r.WriteText(out, colour) }
}

// findSpan reads the logs once, and leaves the reader ready to do so again: standard input goes to a temporary file.
func findSpan(reader *savedlog.Reader, logs []savedlog.Log, span *report.Span) (cleanUp func(), err error) {
	const wayOut = "or give --since and --until with a date"
	first := *reader
	first.Skipped, cleanUp = nil, func() {}
	var saved *os.File
	for _, file := range filesOf(logs) {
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
			first.Stdin, reader.Stdin = io.TeeReader(reader.Stdin, saved), saved
		}
	}
	if _, err = first.ReadAll(logs, func(*savedlog.Log, string) parser.Handler { return span }); err == nil && saved != nil {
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

// showProgress returns what erases the progress again.
func (env *environment) showProgress(reader *savedlog.Reader, logs []savedlog.Log, passes int) (erase func()) {
	if !isTerminal(env.stderr) {
		return func() {}
	}
	var total int64
	for _, file := range filesOf(logs) {
		total += file.Size * int64(passes)
	}
	progress := report.NewProgress(env.stderr, total)
	reader.Progress = progress.Add
	return progress.Erase
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}
