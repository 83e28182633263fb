package parser

import "encoding/binary"

// A sieve looks at so many bytes in one piece, and at a new piece every so many bytes.
const (
	pieceBytes, pieceStep = 8, 4
	// sievedBytes is the shortest phrase of which a whole piece is seen wherever it stands.
	sievedBytes = pieceBytes + pieceStep - 1
	sieveBits   = 13
)

// sieve rules out most of many phrases in less time than it takes to search for one.
type sieve [1 << sieveBits]uint32

func (s *sieve) slot(piece []byte) *uint32 {
	const fibonacci = 0x9e3779b97f4a7c15
	return &s[binary.LittleEndian.Uint64(piece)*fibonacci>>(64-sieveBits)]
}

// add gives a mark to a phrase of at least sievedBytes. It goes by the end, as many begin with "failed to".
func (s *sieve) add(phrase []byte, mark uint32) {
	for i := range pieceStep {
		*s.slot(phrase[len(phrase)-sievedBytes+i:]) |= mark
	}
}

// marksIn returns the marks of all phrases that a text has, and perhaps a few more.
func (s *sieve) marksIn(text []byte) (marks uint32) {
	for ; len(text) >= pieceBytes; text = text[pieceStep:] {
		marks |= *s.slot(text)
	}
	return marks
}
