package render

import (
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/privacy"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/tables"
)

// pageTable has each row for the whole report, and in parts of time, which the page adds up for the stretch that is chosen.
type pageTable struct {
	ID      string       `json:"id"`
	Title   string       `json:"title"`
	Note    string       `json:"note"`
	Figures figures      `json:"figures"`
	Columns []nameColumn `json:"columns"`

	Names  [][]word     `json:"names"`
	Quotes []word       `json:"quotes"`
	Whole  tallyColumns `json:"whole"`
	Parts  tallyColumns `json:"parts"`
}

// figures say which of a tally's numbers a table shows.
type figures string

const (
	counts    figures = "counts"
	timings   figures = "timings"
	quantiles figures = "quantiles"
	sizes     figures = "sizes"
	shares    figures = "shares"
)

// nameColumn shows one of a tally's names. Filter is the page's filter that the name is for, if any.
type nameColumn struct {
	Title  string `json:"title"`
	Filter string `json:"filter"`

	of func(*tables.Tally) string
}

type tallyColumns struct {
	Row     []int      `json:"row"`
	Began   []pageTime `json:"began"`
	First   []pageTime `json:"first"`
	Last    []pageTime `json:"last"`
	Count   []int64    `json:"count"`
	Took    []int64    `json:"took"`
	Longest []int64    `json:"longest"`
	Bytes   []int64    `json:"bytes,omitempty"`
	Buckets [][]uint32 `json:"buckets,omitempty"`
	placeColumns
}

func name(title, filter string, index int) nameColumn {
	return nameColumn{title, filter, func(t *tables.Tally) string { return t.Name(index) }}
}

func (b *pageBuilder) addTables() {
	// The page is to stay under 5 MB with all of them full.
	const few, many = 1500, 5000
	kind := tables.RequestSource(b.Summary.Slices)
	requests := func(n int, keep func(*tables.Tally) bool) func(*tables.Tally) string {
		return where(n, func(t *tables.Tally) bool { return t.Source.Kind == kind && (keep == nil || keep(t)) })
	}
	add := func(id, title, note string, f figures, topic tables.Topic, by func(*tables.Tally) string, most int, columns ...nameColumn) {
		b.addTable(pageTable{ID: id, Title: title, Note: note, Figures: f, Columns: columns}, b.Summary.Divide(topic, by, most, b.edges))
	}
	user, client, resource, webhook := name("User", "client", 0), name("Client", "client", 0), name("Resource", "resource", 1), name("Webhook", "webhook", 0)
	if b.RequestTables != nil && b.RequestsFrom == tables.FromRequestLines {
		user = client
	}
	// Both logs tell of a denial.
	denied := where(1, func(t *tables.Tally) bool { return t.Source.Kind != frame.Audit || len(b.Apiservers) == 0 })

	add("users", "Users", "All requests. Watches and other streams count, but have no duration.", quantiles, tables.Users, requests(1, nil), 2*few, user)
	add("requests", "Requests", "All requests, by who asked what of which resource.", timings, tables.Calls, requests(3, nil), many, user, name("Verb", "", 2), resource)
	add("refusals", "Refused requests", "A 404 does not count, nor does a failed health check.", counts, tables.Calls, requests(4, tables.IsRefusal), few, name("Code", "", 3), user, name("Verb", "", 2), resource)
	b.addShares("phases", "Time by phase", "Where slow requests spent their time.", name("Phase", "", 0), tables.Calls, requests(0, nil), (*tables.Tally).Phases, nil)
	add("lists", "Lists without paging", "", timings, tables.Calls, requests(2, func(t *tables.Tally) bool { return t.Name(2) == tables.UnpagedList }), few, user, resource)
	add("writers", "Writers", "Writes that succeeded.", counts, tables.Calls, requests(2, tables.Wrote), few, user, resource)
	add("rewrites", "Rewritten objects", "Updates and patches that succeeded.", counts, tables.Rewrites, requests(3, nil), few, user, resource, name("Object", "", 2))
	add("deprecated", "Deprecated APIs", "", counts, tables.Deprecated, where(3, nil), few, user, name("API", "", 1), name("Removed in", "", 2))

	b.addShares("causes", "Time by cause", "Only requests of 500 ms or more are traced: this is the slow tail, not the API's latency.", name("Cause", "cause", 0),
		tables.SlowRequests, where(0, nil), (*tables.Tally).Causes, b.Causes)
	add("resources", "Slowest resources", "", timings, tables.SlowRequests, where(4, nil), few, name("Verb", "", 3),
		nameColumn{"Resource", "resource", func(t *tables.Tally) string { return resourceOf(tables.TargetOf(t)) }})
	add("clients", "Slowest clients", "By the name in their User-Agent.", timings, tables.SlowClients, where(1, nil), few, client)
	add("client-resources", "Slow requests by client and resource", "", timings, tables.SlowClients, where(2, nil), few, client, resource)
	add("leases", "Leases", "Slow requests on each. Those with * are heartbeats, and elect no leader.", timings, tables.Leases, where(1, nil), few, name("Lease", "", 0))
	add("webhook-calls", "Slow webhook calls", "For a call that got no answer, the time is an upper bound.", timings, tables.WebhookCalls, where(1, nil), few, webhook)
	add("denials", "Webhook denials", "Those of mutating webhooks are not logged.", counts, tables.WebhookDenials, denied, few, webhook)

	add("etcd-requests", "Slow requests in etcd", "", sizes, tables.EtcdRequests, where(2, nil), few, name("Operation", "", 1), name("Resource", "resource", 0))
	add("etcd-events", "etcd's events", "Each counts once, however many members logged it. The elections and lost peers that come with a member's start or stop are left out.", counts, tables.EtcdEvents,
		where(2, func(t *tables.Tally) bool { return t.Name(2) == "" }), few, name("Event", "", 1), name("Peer", "", 0))

	add("errors", "Errors", "Each failure counts once, and each retry again.", counts, tables.Errors, where(1, nil), few, name("Kind", "", 0))
	add("faults", "What the logs say is wrong", "One failure may write several records.", counts, tables.Faults,
		where(3, func(t *tables.Tally) bool { return !isWebhookFault(t) }), few, name("Kind", "", 2), name("Subject", "", 0), name("Reason", "", 1))
	add("unexplained", "Errors without a logged cause", "By the line of source code that wrote them.", counts, tables.Leftovers,
		where(1, b.Summary.Unexplained), few, name("Source", "", 0))
	add("namespaces", "Missing namespaces", "", counts, tables.MissingNamespaces, where(2, nil), few, name("Namespace", "", 0), name("During", "", 1))
	add("operations", "The apiserver's own slow work", "Before 1.26 this includes parts of slow requests.", timings, tables.Operations, where(1, nil), few, name("Operation", "", 0))
	add("unknown", "Unknown warnings and errors", "By the line of source code that wrote them.", counts, tables.Unknown, where(3, nil), few,
		name("Level", "", 1), name("Source", "", 0), name("During", "", 2))
}

func (b *pageBuilder) addTable(t pageTable, rows []tables.Row) {
	for i, row := range rows {
		var names []word
		for _, column := range t.Columns {
			names = append(names, b.word(column.of(row.Whole)))
		}
		t.Names, t.Quotes = append(t.Names, names), append(t.Quotes, b.word(privacy.Quote(row.Whole.Text)))
		b.addTally(&t, &t.Whole, i, row.Whole)
		for _, part := range row.Parts {
			b.addTally(&t, &t.Parts, i, part)
		}
	}
	if len(t.Names) > 0 {
		b.data.Tables = append(b.data.Tables, t)
	}
}

// addShares makes a row of each part of the time. whole, unless it is nil, is more exact than the tallies are.
func (b *pageBuilder) addShares(id, title, note string, column nameColumn, topic tables.Topic, by func(*tables.Tally) string,
	divide func(*tables.Tally) []tables.CauseTime, whole []tables.CauseTime,
) {
	t := pageTable{ID: id, Title: title, Note: note, Figures: shares, Columns: []nameColumn{column}}
	add := func(to *tallyColumns, of *tables.Tally, times []tables.CauseTime) {
		for _, c := range times {
			row := slices.IndexFunc(t.Names, func(names []word) bool { return names[0] == b.word(c.Cause) })
			if row < 0 {
				row, t.Names, t.Quotes = len(t.Names), append(t.Names, []word{b.word(c.Cause)}), append(t.Quotes, 0)
			}
			if c.Seconds > 0 {
				b.addTally(&t, to, row, &tables.Tally{Count: of.Count, Seconds: c.Seconds, Began: of.Began, First: of.First, Last: of.Last})
			}
		}
	}
	const steps = 300
	all := new(tables.Tally)
	for _, step := range b.Summary.Steps(steps, b.edges) {
		part := tables.Total(step, topic, func(t *tables.Tally) bool { return t.Spent != nil && by(t) != "" })
		all.Add(part)
		add(&t.Parts, part, divide(part))
	}
	if whole == nil {
		whole = divide(all)
	}
	if add(&t.Whole, all, whole); len(t.Whole.Row) > 0 {
		b.data.Tables = append(b.data.Tables, t)
	}
}

func (b *pageBuilder) addTally(table *pageTable, c *tallyColumns, row int, t *tables.Tally) {
	if t.Count == 0 {
		return
	}
	c.Row, c.Began, c.First, c.Last = append(c.Row, row), append(c.Began, b.micros(t.Began)), append(c.First, b.micros(t.First.Micros)), append(c.Last, b.micros(t.Last.Micros))
	c.Count, c.Took, c.Longest = append(c.Count, t.Count), append(c.Took, microseconds(t.Seconds)), append(c.Longest, microseconds(t.Longest))
	b.addPlace(&c.placeColumns, t.Slowest, t.AuditID)
	switch table.Figures {
	case sizes:
		c.Bytes = append(c.Bytes, t.Bytes)
	case quantiles:
		c.Buckets = append(c.Buckets, t.Latencies.Buckets())
	}
}
