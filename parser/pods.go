package parser

import "bytes"

const podPrefix = "kube-apiserver-"

// notePod looks for an apiserver's pod in text that stands around records: a
// prefix, a section's title, or a member of an export. Pods are named alike
// wherever they run, so one rule serves kubectl, stern, tail and the clouds.
func (p *Parser) notePod(text []byte) {
	const longestName = 253
	at := bytes.Index(text, []byte(podPrefix))
	if at < 0 {
		return
	}
	name := text[at:min(len(text), at+longestName)]
	for i, c := range name {
		if (c < 'a' || c > 'z') && !isDigit(c) && c != '-' && c != '.' {
			name = name[:i]
			break
		}
	}
	// kube-log-runner's rotated files are named like pods, but are one apiserver's.
	if string(name) != p.s.Pod && len(name) > len(podPrefix) && !contains(name, ".log") {
		p.s.Pod = string(name)
	}
}
