// Package advice holds the commands that we print for someone to paste. Each is safe to paste whole, begins with
// what can be undone, and says what it can destroy.
//
// Remarks stand only inside a here-document, since an interactive zsh would run a line that begins with #.
package advice

import (
	"regexp"
	"strings"
	"unicode"
)

var needsNoQuotes = regexp.MustCompile(`^\w[\w.:/@-]*$`)

// Quoted makes text from a log one word of a shell command, and never an option.
func Quoted(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	// A terminal acts on a pasted control character before the shell sees the quotes.
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
	return "'" + strings.ReplaceAll(strings.TrimLeft(text, "-"), "'", `'\''`) + "'"
}
