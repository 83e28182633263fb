package pipeline

import (
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// Judged finds the incidents in the saved logs that an Analysis reads.
type Judged struct {
	judge    *diagnosis.Judge
	recorder *signal.Recorder
}

// Judge must be called before the first record.
func Judge(a *analysis.Analysis, policy *privacy.Policy) Judged {
	judge := diagnosis.NewJudge(policy)
	return Judged{judge, signal.Record(a, policy, judge.Take)}
}

// Incidents returns them, worst first, once the logs have ended.
func (j Judged) Incidents() []diagnosis.Incident {
	j.recorder.Flush()
	return j.judge.Incidents(true)
}

// Summarized is a Consumer that has all that a report needs.
type Summarized struct {
	*tables.Summary
	Judged
}

// Summarize reads the logs for a report.
func (s *Saved) Summarize(opts tables.Options) (Summarized, error) {
	return Read(s, func() Summarized {
		a := new(analysis.Analysis)
		return Summarized{tables.New(a, opts), Judge(a, opts.Policy)}
	})
}
