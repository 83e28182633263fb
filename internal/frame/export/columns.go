package export

import (
	"regexp"
	"slices"
	"strings"
)

// role is what a field is for.
type role uint8

const (
	roleNone role = iota
	roleText
	roleTime
	// These name the program, the most exact first.
	roleContainer
	roleCategory
	rolePod
	roleSource
	roleHost
	roleCluster
	// These are the pieces of a klog header that has been taken apart.
	roleSeverity
	roleFile
	roleLine
)

// fieldNames are matched with the last words of a field's path, however those are joined: "pod name"
// is kubernetes.pod.name, pod_name and PodName. Where a row has several, the earlier name counts.
var fieldNames = [...][]string{
	roleText: {"full message", "log", "log s", "message", "text payload", "line", "raw", "body", "log message", "log entry", "content", "msg", "text", "column 2"},
	roleTime: {"time unix nano", "ts ns", "realtime timestamp", "time", "timestamp", "time generated", "datetime", "date", "ts", "column 1"},

	roleContainer: {"container name", "container"},
	roleCategory:  {"category", "component name"},
	rolePod:       {"pod name", "pod", "pod s", "log stream name", "log stream"},
	roleSource: {
		"syslog identifier", "systemd unit", "unit", "component", "file path", "filename", "log name", "tag",
		"service name", "service", "app", "appname", "program", "ident", "job", "source",
	},
	roleHost:    {"component location", "hostname", "node name"},
	roleCluster: {"cluster name", "cluster", "resource id", "log group"},

	roleSeverity: {"severity"},
	roleFile:     {"source location file"},
	roleLine:     {"source location line"},
}

// column is what is known of a path within a row.
type column struct {
	// path is dotted, and is prefix and name together.
	path, prefix, name string
	role               role
	// rank is lowest for the column that serves its role best.
	rank int
	// proven is set once it has held a line of a control plane's log.
	proven bool
	// utc is set if a header says so of its times.
	utc bool
	// body is set within the objects that an audit event may carry. They can hold secrets, and are never looked at.
	body     bool
	children map[string]*column
}

// columns is a tree, so that each name is judged once.
type columns struct {
	root  *column
	count int
}

func newColumns() *columns { return &columns{root: &column{}} }

func (c *columns) child(parent *column, name []byte) *column {
	const longestName, mostColumns = 200, 2 * maxFields
	name = name[:min(len(name), longestName)]
	if known := parent.children[string(name)]; known != nil {
		return known
	}
	child := newColumn(parent.path, string(name))
	if c.count < mostColumns {
		if c.count++; parent.children == nil {
			parent.children = map[string]*column{}
		}
		parent.children[string(name)] = child
	}
	return child
}

var (
	// remark follows a name in a header, as in "TimeGenerated [UTC]".
	remark = regexp.MustCompile(` *[\[(].*[\])] *$`)
	word   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+|[0-9]+`)
	// valueType is how OpenTelemetry's JSON says of which type a value is.
	valueType = regexp.MustCompile(`\.(?:(?:string|int|double|bool)Value|kvlistValue\.values)`)
	auditBody = regexp.MustCompile(`(?:^|\.)(?:[rR]e(?:quest|sponse)Object|protoPayload\.re(?:quest|sponse))(?:\.|$)`)
)

func newColumn(parent, name string) *column {
	const longestPath = 400
	c := &column{utc: strings.Contains(remark.FindString(name), "UTC"), rank: unranked}
	if c.path = strings.TrimSpace(remark.ReplaceAllString(name, "")); parent != "" {
		c.path = valueType.ReplaceAllString(parent[:min(len(parent), longestPath)]+"."+c.path, "")
	}
	c.prefix = c.path[:strings.LastIndexByte(c.path, '.')+1]
	c.name = c.path[len(c.prefix):]
	if c.body = auditBody.MatchString(c.path); c.body {
		return c
	} else if c.name == "@log" {
		// It is CloudWatch's name for the log group.
		c.role, c.rank = roleCluster, 0
		return c
	}
	words, own, longest := wordsOf(c.path), wordsOf(c.name), 0
	for index, names := range fieldNames {
		for i, name := range names {
			if strings.HasSuffix(words, " "+name) && len(name) > longest {
				c.role, longest = role(index), len(name)
				// So timestamp goes before ingestionTime, and before the time within a message.
				c.rank = strings.Count(c.prefix, ".")*len(names) + i
				if len(own) > len(" "+name) {
					c.rank += unranked / 2
				}
			}
		}
	}
	if c.role == roleCategory && c.rank >= unranked/2 {
		// A stranger's category refuses a line, so _sourceCategory and the like are not taken for one.
		c.role = roleSource
	}
	return c
}

// unranked is the rank of a column that is known only by its values.
const unranked = 1 << 16

func wordsOf(name string) string {
	return strings.ToLower(" " + strings.Join(word.FindAllString(name, -1), " "))
}

// better reports whether a column serves its role better than another.
func (c *column) better(other *column) bool {
	return c.proven && !other.proven || c.proven == other.proven && c.rank < other.rank
}

func (c *column) isOneOf(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(c.name, name) })
}
