package analysis

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// These read a trace's text in place.

func is(text []byte, word string) bool { return string(text) == word }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && is(text[:len(prefix)], prefix)
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && is(text[len(text)-len(suffix):], suffix)
}

// lastComma is bytes.LastIndexByte, which looks at one byte at a time, by the word.
func lastComma(text []byte) int {
	const commas, lows = 0x2c2c2c2c2c2c2c2c, 0x7f7f7f7f7f7f7f7f
	end := len(text)
	for ; end >= 8; end -= 8 {
		// The word has a zero byte where text has a comma, and only there does the sum leave the high bit clear.
		word := binary.LittleEndian.Uint64(text[end-8:end]) ^ commas
		if found := ^((word&lows + lows) | word | lows); found != 0 {
			return end - 1 - bits.LeadingZeros64(found)/8
		}
	}
	return bytes.LastIndexByte(text[:end], ',')
}
