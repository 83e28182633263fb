package main

import (
	"github.com/alecthomas/kingpin/v2"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/savedlog"
)

// filesArg declares the input of a one-shot command.
func filesArg(cmd *kingpin.CmdClause) *[]string {
	files := new(paths)
	cmd.Arg("file", "Log files (gzipped or not), directories or globs; - is standard input.").Required().SetValue(files)
	return (*[]string)(files)
}

func (env *environment) savedLogReader() *savedlog.Reader {
	return &savedlog.Reader{
		Stdin:    env.stdin,
		Location: env.location,
		Skipped:  func(err error) { env.logger.Warn("Skipped a file", zap.Error(err)) },
	}
}

// warnOfSkips says what was not understood, so that no total is short in silence.
func (env *environment) warnOfSkips(summaries []savedlog.Summary) {
	for _, s := range summaries {
		if at := s.WrongZone; at != nil {
			env.logger.Warn("The apiserver's clock is not in --source.timezone, so times are hours off. Set it to the zone in this line",
				zap.String("file", s.Log.Files[at.File].DisplayName()), zap.Int64("line", at.Line))
		}
		for _, skip := range s.Skips {
			first := skip.First.Position
			env.logger.Warn("Some lines were skipped or cut", zap.String("reason", string(skip.First.Reason)), zap.Int64("count", skip.Count),
				zap.String("file", s.Log.Files[first.File].DisplayName()), zap.Int64("first_line", first.Line))
		}
	}
}
