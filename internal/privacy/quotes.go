package privacy

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/series"
)

const maxQuoteBytes = 400

// objectData is where an error that prints a Secret, as JSON or as Go does, comes to its values.
var objectData = regexp.MustCompile(`\b(?i:(?:string)?data)\\*"?: ?(?:\{|map\[)`)

// Keep copies as much of a message as may be quoted, which takes Quote. A long one loses its middle, as the cause of a Go error is at its end.
func (p *Policy) Keep(text []byte) string {
	const tailBytes, gap = maxQuoteBytes / 3, " [...] "
	if !p.ShowsAll() {
		return ""
	}
	// A webhook or a policy may quote the object in any words.
	for _, denied := range []string{"denied the request", "denied request"} {
		if at := bytes.Index(text, []byte(denied)); at >= 0 {
			text = text[:at+len(denied)]
		}
	}
	if bytes.Contains(text, []byte("ata")) {
		if at := objectData.FindIndex(text); at != nil {
			text = append(text[:at[1]:at[1]], "...]"...)
		}
	}
	if len(text) <= maxQuoteBytes+len(gap) {
		return string(text)
	}
	// Words stay whole, as only a whole secret has a shape to know it by.
	head, tail := text[:maxQuoteBytes-tailBytes], text[len(text)-tailBytes:]
	_, tail, _ = bytes.Cut(tail, []byte{' '})
	return string(head[:max(bytes.LastIndexByte(head, ' '), 0)]) + gap + string(tail)
}

// secrets are a URL's password, the values of its query, a JWT, and what follows a word such as "token=". Each keeps its first group.
var secrets = regexp.MustCompile(`(://[^/:@\s]*:)[^\s"]*@|([?&][\w.%-]+=)[^&\s"\\]+|()\beyJ[\w-]+\.[\w.-]+|` +
	`(\bBearer |(?i:passw(?:or)?d|secret|token|api_?key)\w*=\\?["']?)[^\s"'\\]+`)

// Scrub takes the credentials out of a text. They explain no fault.
func Scrub(text string) string {
	return secrets.ReplaceAllStringFunc(text, func(found string) string {
		kept := secrets.ReplaceAllString(found, "$1$2$3$4") + "..."
		if strings.HasPrefix(found, "://") {
			kept += "@"
		}
		return kept
	})
}

// Quote puts text that was kept onto one line, without credentials, and makes it safe for a terminal.
func Quote(kept string) string { return Clean(Scrub(strings.Join(strings.Fields(kept), " "))) }

// Clean makes text whose length is bounded already safe for a terminal.
func Clean(text string) string { return series.Clean(text, len(text)*utf8.UTFMax) }
