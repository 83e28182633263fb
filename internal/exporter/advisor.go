package exporter

import (
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/advice"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// manyLines that are not understood mean a wrong path, and not a few odd lines.
const manyLines = 100

// advisor says, once each, why the numbers may mean less than they seem to.
type advisor struct {
	collector *collector.Collector
	logger    *zap.Logger

	// unparsed counts the lines since the last record.
	unparsed                   int
	lastReason                 parser.UnparsedReason
	saidUntraced, saidWrongLog bool
}

// advised lets the advisor see what a log gives.
type advised struct {
	*analysis.Input
	*advisor
	log *analysis.Log
	// strangers counts the lines of any other log than the apiserver's before its first record.
	strangers int
}

func (a *advised) Record(r *parser.Record) {
	a.unparsed = 0
	a.Input.Record(r)
}

func (a *advised) Unparsed(u *parser.Unparsed) {
	a.Input.Unparsed(u)
	if a.log.Kind&frame.Apiserver == 0 {
		// No text is quoted: a piece of an audit event may be a piece of a Secret.
		if a.strangers++; a.strangers == manyLines && len(a.log.Sources) == 0 {
			a.logger.Warn("This file does not look like the log that its flag is for. The check command, with the same flags, says what it is",
				zap.String("path", a.log.Files[0].Name))
		}
		return
	}
	a.unparsed++
	a.lastReason = u.Reason
	// A file of nothing but bad lines must not be copied into our own log.
	if a.unparsed&(a.unparsed-1) == 0 && a.logger.Core().Enabled(zap.DebugLevel) {
		a.logger.Debug("Skipped a line", zap.String("reason", string(u.Reason)), zap.Int64("line", u.Position.Line),
			zap.String("text", series.Clean(string(u.Excerpt), series.MaxLabelBytes)))
	}
}

func (a *advisor) advise() {
	if a.unparsed >= manyLines && !a.saidWrongLog {
		a.saidWrongLog = true
		a.logger.Warn("Many lines in a row are not kube-apiserver's. Check that --source.path names its own output, and not the audit log, "+
			"which goes to --source.audit-path",
			zap.String("reason", string(a.lastReason)))
	}
	version, confirmed := a.collector.Apiserver()
	a.saidUntraced = a.saidUntraced || WarnIfUntraced(analysis.Process{Version: version, TracesConfirmed: confirmed}, a.logger)
}

// WarnIfUntraced says how to turn traces on if an apiserver has started that may write none, and reports whether it did.
func WarnIfUntraced(p analysis.Process, logger *zap.Logger) bool {
	if p.Version == "" || p.TracesConfirmed {
		return false
	}
	logger.Warn("This apiserver may write no traces, and then slow requests do not show. "+advice.TracesOn(advice.ProgramOf(p.Version))+
		" If --vmodule or keepTracesOn is set already, all is well: that leaves no mark in the log",
		zap.String("version", series.Clean(p.Version, series.MaxLabelBytes)))
	return true
}
