package render

import (
	"cmp"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

const (
	// Waterfalls is how many of the slowest requests the page shows with their steps.
	Waterfalls = 500
	// rateSteps is more than a screen has pixels.
	rateSteps = 2000
)

// markColumns are the slow requests, in the order of their starts. Durations here are in microseconds.
type markColumns struct {
	Lane     []int      `json:"lane"`
	Start    []pageTime `json:"start"`
	Took     []int64    `json:"took"`
	Cause    []word     `json:"cause"`
	Verb     []word     `json:"verb"`
	Resource []word     `json:"resource"`
	Client   []word     `json:"client"`
	Webhook  []word     `json:"webhook"`
	// Waterfall counts from 1, which leaves 0 for a mark without one.
	Waterfall []int `json:"waterfall"`
	placeColumns
}

type waterfall struct {
	Title     string      `json:"title"`
	User      word        `json:"user"`
	UserAgent word        `json:"userAgent"`
	Steps     stepColumns `json:"steps"`
	Omitted   int         `json:"omitted"`
}

type stepColumns struct {
	Name   []word  `json:"name"`
	Cause  []word  `json:"cause"`
	IsSpan []bool  `json:"isSpan"`
	Depth  []int   `json:"depth"`
	After  []int64 `json:"after"`
	Took   []int64 `json:"took"`
}

// rateColumns count what was logged in each step of time. Nothing was between two steps.
type rateColumns struct {
	Start       []pageTime `json:"start"`
	End         []pageTime `json:"end"`
	Records     []int64    `json:"records"`
	EtcdRecords []int64    `json:"etcdRecords"`
	Requests    []int64    `json:"requests"`
	Failed      []int64    `json:"failed"`
	P50         []int64    `json:"p50"`
	P99         []int64    `json:"p99"`
}

func (b *pageBuilder) addMarks() {
	// A followed log has no offsets.
	type place struct {
		file           string
		offset, micros int64
	}
	waterfalls := map[place]int{}
	for _, q := range b.Summary.Slowest(b.Tables, Waterfalls) {
		b.data.Waterfalls = append(b.data.Waterfalls, b.waterfall(q))
		waterfalls[place{q.Evidence.File, q.Evidence.Offset, q.Evidence.Time.UnixMicro()}] = len(b.data.Waterfalls)
	}
	start := func(m tables.Mark) int64 { return m.At.Micros - microseconds(m.Seconds) }
	marks, c := b.Summary.SlowMarks(), &b.data.Marks
	slices.SortStableFunc(marks, func(x, y tables.Mark) int { return cmp.Compare(start(x), start(y)) })
	for _, m := range marks {
		target := m.Target()
		c.Lane, c.Start, c.Took = append(c.Lane, b.laneOf(m.Source)), append(c.Start, b.micros(start(m))), append(c.Took, microseconds(m.Seconds))
		c.Cause, c.Verb, c.Resource = append(c.Cause, b.word(m.Cause.String())), append(c.Verb, b.word(target.Verb)), append(c.Resource, b.word(resourceOf(target)))
		c.Client, c.Webhook = append(c.Client, b.word(m.Client)), append(c.Webhook, b.word(m.Webhook))
		c.Waterfall = append(c.Waterfall, waterfalls[place{b.Path(m.At.File.Name), m.At.Offset, m.At.Micros}])
		b.addPlace(&c.placeColumns, m.At, m.AuditID)
	}
}

func resourceOf(t tables.Target) string {
	t.Verb = ""
	return t.Phrase()[1:]
}

func (b *pageBuilder) waterfall(q tables.Request) waterfall {
	w := waterfall{Title: q.Title(), User: b.word(q.User), UserAgent: b.word(q.UserAgent), Omitted: q.StepsOmitted}
	c := &w.Steps
	for _, s := range q.Steps {
		c.Name, c.Cause, c.IsSpan, c.Depth = append(c.Name, b.word(label(s))), append(c.Cause, b.word(s.Cause)), append(c.IsSpan, s.IsSpan), append(c.Depth, s.Depth)
		c.After, c.Took = append(c.After, microseconds(s.After)), append(c.Took, microseconds(s.Seconds))
	}
	return w
}

func (b *pageBuilder) addRates() {
	kind, c := tables.RequestSource(b.Summary.Slices), &b.data.Rates
	for _, step := range b.Summary.Steps(rateSteps, b.edges) {
		var records, etcdRecords, failed int64
		var all tables.Tally
		for _, slice := range step {
			records, etcdRecords = records+slice.Records, etcdRecords+slice.EtcdRecords
			for _, t := range slices.Concat(slice.Of(tables.Users), slice.Of(tables.Calls)) {
				switch {
				case t.Source.Kind != kind:
				case t.Topic == tables.Users:
					all.Add(t)
				case tables.IsRefusal(t) && (t.Name(3) == tables.Failed || t.Name(3) == tables.Throttled):
					failed += t.Count
				}
			}
		}
		start, _ := step[0].Span()
		_, end := step[len(step)-1].Span()
		c.Start, c.End = append(c.Start, b.time(start)), append(c.End, b.time(end))
		c.Records, c.EtcdRecords = append(c.Records, records), append(c.EtcdRecords, etcdRecords)
		c.Requests, c.Failed = append(c.Requests, all.Count), append(c.Failed, failed)
		c.P50, c.P99 = append(c.P50, microseconds(all.Quantile(0.5))), append(c.P99, microseconds(all.Quantile(0.99)))
	}
}
