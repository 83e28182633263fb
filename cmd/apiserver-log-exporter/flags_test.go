package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/testlog"
)

const flagsIntro = `<!-- Made from the command line's declarations by "make generate". Do not edit. -->

# Commands and flags

Each flag has an environment variable: ~--source.path~ is ~APISERVER_LOG_EXPORTER_SOURCE_PATH~. The flag wins. Separate
the values of a repeatable flag with newlines. The exit status is 0 on success and 1 otherwise.

~serve~ is the default command. It answers on ~/metrics~, ~/-/healthy~, ~/-/ready~ and ~/~, and stops cleanly on SIGTERM.
On Linux it also takes ~--web.systemd-socket~, for socket activation.

## All commands
`

func TestFlagReferenceIsCurrent(t *testing.T) {
	model := newApplication().Model()
	var doc strings.Builder
	doc.WriteString(strings.ReplaceAll(flagsIntro, "~", "`"))
	describeFlags(&doc, model.Flags)
	for _, cmd := range model.Commands {
		fmt.Fprintf(&doc, "\n## %s\n\n%s\n", cmd.Name, cmd.Help)
		for _, arg := range cmd.Args {
			fmt.Fprintf(&doc, "\n`%s...`: %s\n", strings.ToUpper(arg.Name), arg.Help)
		}
		describeFlags(&doc, cmd.Flags)
	}
	testlog.Golden(t, "docs/flags.md", []byte(doc.String()))
}

func describeFlags(doc *strings.Builder, flags []*kingpin.FlagModel) {
	doc.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
	for _, flag := range flags {
		// The page must come out the same on every system.
		if flag.Hidden || flag.Name == "web.systemd-socket" {
			continue
		}
		value := strings.Join(flag.Default, ", ")
		if value != "" {
			value = "`" + value + "`"
		}
		fmt.Fprintf(doc, "| `--%s` | %s | %s |\n", flag.Name, value, strings.ReplaceAll(flag.Help, "|", `\|`))
	}
}
