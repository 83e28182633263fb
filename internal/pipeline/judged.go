package pipeline

import (
	"sync"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/diagnosis"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/signal"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// Judged finds the incidents in the saved logs that an Analysis reads.
type Judged struct {
	judge    *sideJudge
	recorder *signal.Recorder
}

// sideJudge judges one batch of blocks on another core, while the next is being read.
type sideJudge struct {
	*diagnosis.Judge
	busy  sync.WaitGroup
	batch []signal.Block
	cells int
}

func (j *sideJudge) take(b signal.Block) {
	const batchCells = 4096
	if j.batch, j.cells = append(j.batch, b), j.cells+len(b.Cells); j.cells >= batchCells {
		j.handOver()
	}
}

func (j *sideJudge) handOver() {
	batch := j.batch
	j.batch, j.cells = nil, 0
	j.busy.Wait()
	j.busy.Go(func() {
		for _, b := range batch {
			j.Take(b)
		}
	})
}

// Judge must be called before the first record.
func Judge(a *analysis.Analysis, policy *privacy.Policy) Judged {
	judge := &sideJudge{Judge: diagnosis.NewJudge(policy)}
	return Judged{judge, signal.Record(a, policy, judge.take)}
}

// Incidents returns them, worst first, once the logs have ended.
func (j Judged) Incidents() []diagnosis.Incident {
	j.recorder.Flush()
	j.judge.handOver()
	j.judge.busy.Wait()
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
