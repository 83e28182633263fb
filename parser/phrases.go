package parser

import (
	"bytes"
	"cmp"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/catalog"
)

// An error reads from the outside in: "what was tried: whom that called: why it
// failed". The first phrase that names a callee says whose fault it is, because
// all that follows is about that callee, or in its words.
type phrase struct {
	text string
	// read gets the text from the phrase on. A Fault without a kind means that nothing is wrong.
	read func(text []byte) Fault
	// vague is set if other programs use the same words for other things. The
	// kubelet shares the log of k3s, and calls its runtime by gRPC.
	vague bool
	// quotes is set if a client or a webhook may have chosen what follows.
	quotes bool
}

var phrases = []phrase{
	{text: "failed calling webhook ", read: admissionFault, quotes: true},
	{text: "failed calling admission webhook ", read: admissionFault, quotes: true},
	{text: "conversion webhook for ", read: conversionFault, quotes: true},

	{text: "etcdserver: ", read: datastoreFault},
	{text: "database is locked", read: datastoreFault},
	{text: "error creating storage factory", read: datastoreFault},
	{text: "Unable to create storage backend", read: datastoreFault},
	{text: "error getting data from etcd", read: datastoreFault},
	{text: "compact failed: ", read: datastoreFault},
	{text: "rpc error: code = ", read: datastoreFault, vague: true},
	{text: "statusError{Code:", read: datastoreFault, vague: true},

	{text: "unable to transform key ", read: encryptionFault},
	{text: "StorageError: corrupt object", read: encryptionFault},
	{text: "failed to decrypt ", read: encryptionFault, vague: true},
	{text: "failed to encrypt ", read: encryptionFault, vague: true},
	{text: "no matching prefix found", read: encryptionFault},
	{text: "invalid padding on input", read: encryptionFault},
	{text: "identity transformer tried to read encrypted data", read: encryptionFault},
	{text: "KMS Provider ", read: encryptionFault},

	{text: noAgent, read: tunnelFault},
	{text: dialBackstop, read: tunnelFault},
	{text: proxyError, read: tunnelFault},
	{text: "error dialing backend: ", read: nodeFault},
	{text: "containerLogs/", read: nodeFault},

	{text: deadlineExceeded, read: deadlineFault, vague: true},
	{text: "deadlineExceededError", read: deadlineFault},

	// What follows these is in the words of a client or a webhook.
	{text: "denied the request", read: noFault, quotes: true},
	{text: "denied request", read: noFault, quotes: true},
	{text: "is invalid: ", read: noFault, quotes: true},
	{text: "cannot be handled as a ", read: noFault, quotes: true},
	{text: "failed to create typed ", read: noFault, quotes: true},
	{text: "failed to convert new object", read: noFault, quotes: true},
	{text: "an error on the server ", read: noFault, quotes: true},
}

var phrasesByInitial = func() (index [256][]phrase) {
	for _, p := range phrases {
		index[p.text[0]] = append(index[p.text[0]], p)
	}
	return index
}()

func noFault([]byte) Fault { return Fault{} }

// FaultsIn appends what an error of the apiserver says is wrong, such as the
// message of a status that it answered with. Names in quotes and the words of a
// denial are ignored, as clients and webhooks choose those.
func FaultsIn(text []byte, into []Fault) []Fault {
	if len(text) == 0 {
		return into
	}
	own, _ := cutPrefix(text, "Internal error occurred: ")
	if f := cmp.Or(MessageIn(catalog.Audit, Error, own), faultIn(text, true)); f.Kind != "" {
		return append(into, f)
	}
	return into
}

func (r *Record) addFault(f Fault) {
	if f.Kind != "" {
		r.Faults = append(r.Faults, f)
	}
}

// faultIn reads an error. Unless that is certain to be the apiserver's own, vague phrases are passed over.
func faultIn(text []byte, own bool) Fault {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = skipName(text, i)
			continue
		}
		candidates := phrasesByInitial[text[i]]
		for c := range candidates {
			p := &candidates[c]
			if last := i + len(p.text) - 1; last < len(text) && text[last] == p.text[len(p.text)-1] && hasPrefix(text[i:], p.text) && (own || !p.vague) {
				return p.read(withoutEscapes(text[i:]))
			}
		}
		for isLetter(text[i]) && i+1 < len(text) && isLetter(text[i+1]) {
			i++
		}
	}
	return Fault{}
}

func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }

// skipName returns the index of the closing quote if the one at i opens a name,
// or the value of a key that is no error. Otherwise it returns i.
func skipName(text []byte, i int) int {
	before := bytes.TrimRight(text[:i], `\`)
	name := hasSuffix(before, " ") && !hasSuffix(before, "desc = ") || hasSuffix(before, "(")
	value := hasSuffix(before, "=") && !hasSuffix(before, " err=") && !hasSuffix(before, " error=") && !hasSuffix(before, " msg=")
	if !name && !value {
		return i
	}
	// Quotes within the name are escaped more deeply than its own.
	depth := i - len(before)
	for i = next(text, i+1, '"'); i < len(text); i = next(text, i+1, '"') {
		if escapes := i - len(bytes.TrimRight(text[:i], `\`)); escapes%(2*depth+2) == depth {
			break
		}
	}
	return i
}

// withoutEscapes lets one phrase match at any depth of quoting.
func withoutEscapes(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte{'\\'}, nil)
}

// maxSubjectBytes is above the longest name of an API object, and bounds what a consumer keeps.
const maxSubjectBytes = 512

// upTo returns the text before the first of the given bytes.
func upTo(text []byte, ends string) string {
	text = text[:min(len(text), maxSubjectBytes)]
	if end := bytes.IndexAny(text, ends); end >= 0 {
		text = text[:end]
	}
	return string(text)
}

func firstQuoted(text []byte) string { return upTo(after(text, `"`), `"`) }

// firstOf returns the first of the phrases, in their order, that the text has.
func firstOf(text []byte, phrases ...string) string {
	for _, phrase := range phrases {
		if contains(text, phrase) {
			return phrase
		}
	}
	return ""
}

func encryptionFault(text []byte) Fault {
	if containsAny(text, contextCanceled, "not decodable") {
		return Fault{}
	}
	key := cmp.Or(firstQuoted(after(text, "unable to transform key ")), upTo(after(text, ", Key: "), ","))
	return Fault{FaultEncryption, key, firstOf(text,
		"no matching prefix found", "identity transformer tried to read encrypted data", "invalid padding on input",
		"message authentication failed", "failed to decrypt DEK", "failed to encrypt DEK", "KMS Provider")}
}
