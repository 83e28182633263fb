package main

import (
	"github.com/alecthomas/kingpin/v2"
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/pipeline"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// filesArg declares the input of a one-shot command.
func filesArg(cmd *kingpin.CmdClause) *[]string {
	files := optionalFilesArg(cmd)
	cmd.GetArg("file").Required()
	return files
}

func optionalFilesArg(cmd *kingpin.CmdClause) *[]string {
	files := new(paths)
	cmd.Arg("file", "Log files, directories, zip or tar archives, or globs; - is standard input.").SetValue(files)
	return (*[]string)(files)
}

func (env *environment) findSaved(args []string) (*pipeline.Saved, error) {
	return pipeline.Find(args, env.stdin, env.location)
}

// warnOfSkips says what was not understood, so that no total is short in silence.
func (env *environment) warnOfSkips(saved *pipeline.Saved) {
	for _, err := range saved.Skipped {
		env.logger.Warn("Not all input was read as it stands", zap.Error(err))
	}
	for _, log := range saved.Read {
		for _, source := range log.Sources {
			if at := source.WrongZone; at.File != nil {
				env.logger.Warn("The apiserver's clock is not in --source.timezone, so times are hours off. Set it to the zone in this line",
					zap.String("file", at.File.Name), zap.Int64("line", at.Line))
			}
		}
		for _, skip := range log.Skips {
			if skip.Reason == parser.UnparsedOtherProgram {
				continue
			}
			env.logger.Warn("Some lines were skipped or cut", zap.String("reason", string(skip.Reason)), zap.Int64("count", skip.Count),
				zap.String("file", skip.First.File.Name), zap.Int64("first_line", skip.First.Line))
		}
	}
}
