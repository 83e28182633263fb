package analysis

import (
	"cmp"
	"slices"
	"time"
)

// Cause is what a request spent time on.
type Cause uint8

// Where two overlap, the time goes to the first: a webhook is called from within a storage operation.
const (
	CauseWebhook Cause = iota
	CauseStorage
	CauseRequestBody
	CauseResponse
	CauseOther
)

func (c Cause) String() string {
	return [...]string{"webhook", "storage", "request_body", "response", "other"}[c]
}

// Causes is a duration for each Cause.
type Causes [CauseOther + 1]time.Duration

// period is a stretch of a trace, counted from its start, that has a known cause.
type period struct {
	Cause Cause         `json:"cause"`
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
}

// divide gives each moment of a request to one cause.
func divide(total time.Duration, periods []period) Causes {
	if len(periods) == 1 {
		// Most traces.
		var causes Causes
		causes[periods[0].Cause] = max(min(periods[0].End, total)-max(periods[0].Start, 0), 0)
		causes[CauseOther] = total - causes[periods[0].Cause]
		return causes
	}
	slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.Start, b.Start) })
	var causes Causes
	var explained time.Duration
	for cause := range CauseOther {
		// What this cause and the stronger ones cover, less what the stronger ones did alone.
		var covered, reached time.Duration
		for _, p := range periods {
			if end := min(p.End, total); p.Cause <= cause && end > max(p.Start, reached) {
				covered += end - max(p.Start, reached)
				reached = end
			}
		}
		causes[cause], explained = covered-explained, covered
	}
	causes[CauseOther] = total - explained
	return causes
}
