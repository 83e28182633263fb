package exporter

import (
	"go.uber.org/zap"

	"github.com/apiserverlogexporter/apiserver-log-exporter/collector"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// advisor stands before the collector and says, once each, why its numbers may mean less than they seem to.
type advisor struct {
	*collector.Collector
	logger *zap.Logger

	// unparsed counts the lines since the last record.
	unparsed                   int
	lastReason                 parser.UnparsedReason
	saidUntraced, saidWrongLog bool
}

func (a *advisor) Record(r *parser.Record) {
	a.unparsed = 0
	a.Collector.Record(r)
}

func (a *advisor) Unparsed(u *parser.Unparsed) {
	a.unparsed++
	a.lastReason = u.Reason
	// A file of nothing but bad lines must not be copied into our own log.
	if a.unparsed&(a.unparsed-1) == 0 && a.logger.Core().Enabled(zap.DebugLevel) {
		a.logger.Debug("Skipped a line", zap.String("reason", string(u.Reason)), zap.Int64("line", u.Position.Line),
			zap.String("text", series.Clean(string(u.Excerpt), series.MaxLabelBytes)))
	}
	a.Collector.Unparsed(u)
}

func (a *advisor) advise() {
	const manyLines = 100
	if a.unparsed >= manyLines && !a.saidWrongLog {
		a.saidWrongLog = true
		a.logger.Warn("Many lines in a row are not kube-apiserver's. Check that --source.path names its own output, and not the audit log",
			zap.String("reason", string(a.lastReason)))
	}
	a.saidUntraced = a.saidUntraced || WarnIfUntraced(a.Collector, a.logger)
}

// WarnIfUntraced says how to turn traces on if an apiserver has started that may write none, and reports whether it did.
func WarnIfUntraced(c *collector.Collector, logger *zap.Logger) bool {
	version, confirmed := c.Apiserver()
	if version == "" || confirmed {
		return false
	}
	logger.Warn("This apiserver may write no traces, and then slow requests do not show. From 1.31 it needs --v=2, or "+
		"--vmodule=trace=2 if it logs text. If --vmodule is set already, all is well: that leaves no mark in the log",
		zap.String("version", series.Clean(version, series.MaxLabelBytes)))
	return true
}
