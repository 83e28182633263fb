package parser

import (
	"bytes"
	"math/bits"
)

// These take the constant side as a string, and let the same code read a line
// in place and a trace that has been copied.

type chars interface{ ~string | ~[]byte }

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func hasSuffix(b []byte, suffix string) bool {
	return len(b) >= len(suffix) && string(b[len(b)-len(suffix):]) == suffix
}

func cutPrefix(b []byte, prefix string) ([]byte, bool) {
	if hasPrefix(b, prefix) {
		return b[len(prefix):], true
	}
	return b, false
}

// after returns what follows the first sep, or nil.
func after(b []byte, sep string) []byte {
	_, rest, _ := bytes.Cut(b, []byte(sep))
	return rest
}

func contains(b []byte, part string) bool {
	return bytes.Contains(b, []byte(part))
}

func containsAny(b []byte, parts ...string) bool {
	for _, part := range parts {
		if contains(b, part) {
			return true
		}
	}
	return false
}

func firstWord(b []byte) []byte {
	if end := bytes.IndexAny(b, " \t\r\n"); end >= 0 {
		return b[:end]
	}
	return b
}

func trimCR(b []byte) []byte {
	for len(b) > 0 && b[len(b)-1] == '\r' {
		b = b[:len(b)-1]
	}
	return b
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func isDigit(c byte) bool { return c-'0' <= 9 }

// number reads decimal digits. It returns -1 for anything else, for nothing, and for too many to fit.
func number[T chars](digits T) int64 {
	if len(digits) == 0 || len(digits) > 18 {
		return -1
	}
	var n int64
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return -1
		}
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

// leadingDigits counts the digits with which s starts.
func leadingDigits[T chars](s T) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

// indexNear is strings.IndexByte for a byte that is only a few words away,
// where the call into assembly would cost more than the search.
func indexNear(s string, c byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i, pattern := 0, uint64(c)*ones
	for ; i+8 <= len(s); i += 8 {
		w := s[i : i+8]
		// The word has a zero byte where s has c, and the subtraction sets that byte's high bit.
		word := pattern ^ (uint64(w[0]) | uint64(w[1])<<8 | uint64(w[2])<<16 | uint64(w[3])<<24 |
			uint64(w[4])<<32 | uint64(w[5])<<40 | uint64(w[6])<<48 | uint64(w[7])<<56)
		if found := (word - ones) &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for ; i < len(s); i++ {
		if s[i] == c {
			return i
		}
	}
	return -1
}

// cutByte is strings.Cut for one byte that is near, without the found result.
func cutByte(s string, sep byte) (before, rest string) {
	if i := indexNear(s, sep); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}
