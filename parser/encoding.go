package parser

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// leadBytes of a file show its encoding, and whether it starts with a record. No record is shorter.
const leadBytes = 32

type encoding string

const (
	utf8Text    encoding = ""
	utf16LEText encoding = "utf-16le"
	utf16BEText encoding = "utf-16be"
)

const (
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
)

// beginFile looks at the first bytes of a file, and then parses them.
func (p *Parser) beginFile() {
	if p.s.Begun || len(p.s.Lead) == 0 {
		return
	}
	lead := p.s.Lead
	p.s.Begun, p.s.Lead = true, nil
	switch {
	case hasPrefix(lead, byteOrderMark):
		p.s.Encoding, lead = utf8Text, lead[len(byteOrderMark):]
	case hasPrefix(lead, "\xff\xfe"):
		p.s.Encoding, lead = utf16LEText, lead[2:]
	case hasPrefix(lead, "\xfe\xff"):
		p.s.Encoding, lead = utf16BEText, lead[2:]
	case len(lead) == leadBytes && lead[0] != 0 && lead[1] == 0 && bytes.Count(lead, []byte{0}) == leadBytes/2:
		p.s.Encoding = utf16LEText
	}
	text := p.decode(lead)
	p.crossFiles(text)
	p.frame(text)
}

// decode returns b as UTF-8, with plain spaces for the no-break ones that a copy from a web page brings.
func (p *Parser) decode(b []byte) []byte {
	if len(p.s.HalfRune) > 0 {
		b, p.s.HalfRune = append(p.s.HalfRune, b...), nil
	}
	if p.s.Encoding != utf8Text {
		b = p.decodeUTF16(b)
	}
	if bytes.IndexByte(b, noBreakSpace[0]) < 0 {
		return b
	}
	if last := len(b) - 1; b[last] == noBreakSpace[0] {
		b, p.s.HalfRune = b[:last], []byte{b[last]}
	}
	if contains(b, noBreakSpace) {
		return bytes.ReplaceAll(b, []byte(noBreakSpace), []byte{' '})
	}
	return b
}

// decodeUTF16 reads what PowerShell writes. No library does, with half a character surviving in the saved state.
func (p *Parser) decodeUTF16(b []byte) []byte {
	unit := func(b []byte) rune {
		if p.s.Encoding == utf16BEText {
			return rune(b[0])<<8 | rune(b[1])
		}
		return rune(b[1])<<8 | rune(b[0])
	}
	p.decoded = p.decoded[:0]
	for len(b) >= 2 {
		r, size := unit(b), 2
		if utf16.IsSurrogate(r) {
			if len(b) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, unit(b[2:])); r != utf8.RuneError {
				size = 4
			}
		}
		p.decoded, b = utf8.AppendRune(p.decoded, r), b[size:]
	}
	p.s.HalfRune = bytes.Clone(b)
	return p.decoded
}
