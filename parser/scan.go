package parser

import (
	"bytes"
	"strings"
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

// cutByte is strings.Cut for one byte, without the found result.
func cutByte(s string, sep byte) (before, rest string) {
	if i := strings.IndexByte(s, sep); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}
