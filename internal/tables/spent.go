package tables

import (
	"math"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/analysis"
)

// Part is what a slow request's time went on, by a trace, an audit event or a request line.
type Part uint8

// Those up to Other are the analysis's phases, and those up to Unannotated add up to the whole.
const (
	Queue Part = iota
	Authentication
	Authorization
	Webhook
	Storage
	Response
	Other
	RequestBody
	// Unannotated is time of which the log tells nothing, where Other is what is left when it has told all.
	Unannotated

	// Undivided is the part of Storage that may as well have been Response.
	Undivided
)

// Spent is time by what it went on.
type Spent [Undivided + 1]Seconds

var partOfCause = [...]Part{
	analysis.CauseWebhook: Webhook, analysis.CauseStorage: Storage, analysis.CauseRequestBody: RequestBody,
	analysis.CauseResponse: Response, analysis.CauseOther: Other,
}

// Latencies counts durations in buckets, in order. Only those that are in use are kept.
type Latencies []latencyBucket

type latencyBucket struct{ index, count uint32 }

// bucketsPerDoubling makes each bucket 9% wider than the one before.
const bucketsPerDoubling = 8

func bucketOf(d time.Duration) latencyBucket {
	return latencyBucket{uint32(math.Ceil(bucketsPerDoubling * math.Log2(max(float64(d)/float64(time.Millisecond), 1)))), 1}
}

func (l *Latencies) add(bucket latencyBucket) {
	// Most requests are fast, and their buckets come first.
	i := 0
	for i < len(*l) && (*l)[i].index < bucket.index {
		i++
	}
	if i < len(*l) && (*l)[i].index == bucket.index {
		(*l)[i].count += bucket.count
	} else {
		*l = slices.Insert(*l, i, bucket)
	}
}

// Quantile returns a duration within which a share of the requests ended. It is at most 9%, or 1 ms, too high.
func (t *Tally) Quantile(share float64) Seconds {
	var all, reached float64
	for _, bucket := range t.Latencies {
		all += float64(bucket.count)
	}
	for _, bucket := range t.Latencies {
		if reached += float64(bucket.count); reached >= share*all {
			return min(Seconds(math.Exp2(float64(bucket.index)/bucketsPerDoubling)/1000), t.Longest)
		}
	}
	return 0
}
