package parser

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A JSON log is read by hand for two reasons: encoding/json allocates for every
// line, and it replaces the invalid UTF-8 that a text log would keep.

// jsonValue is a value as written: a string still has its quotes and escapes.
type jsonValue []byte

func (v jsonValue) isString() bool { return len(v) >= 2 && v[0] == '"' }

// inner returns a string without its quotes, but still escaped.
func (v jsonValue) inner() []byte {
	if !v.isString() {
		return nil
	}
	return v[1 : len(v)-1]
}

// nextMember reads `"key":value` and the comma after it. At the closing brace
// the key is nil, and rest is what follows the object.
func nextMember(text []byte) (key []byte, value jsonValue, rest []byte, ok bool) {
	text = skipBlanks(text)
	if hasPrefix(text, "}") {
		return nil, nil, text[1:], true
	}
	end := stringEnd(text)
	if end < 0 {
		return nil, nil, nil, false
	}
	key = text[1 : end-1]
	if text, ok = cutPrefix(skipBlanks(text[end:]), ":"); !ok {
		return nil, nil, nil, false
	}
	text = skipBlanks(text)
	if end = valueEnd(text); end <= 0 {
		return nil, nil, nil, false
	}
	rest, _ = cutPrefix(skipBlanks(text[end:]), ",")
	return key, text[:end], rest, true
}

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

// stringEnd returns the index after the string with which text starts, or -1.
func stringEnd(text []byte) int {
	if !hasPrefix(text, `"`) {
		return -1
	}
	for i := 1; ; i++ {
		next := bytes.IndexByte(text[i:], '"')
		if next < 0 {
			return -1
		}
		i += next
		slashes := 0
		for text[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
	}
}

// valueEnd returns the index after the value with which text starts, or -1.
func valueEnd(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end := stringEnd(text[i:])
			if end < 0 || i == 0 {
				return end
			}
			i += end - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			} else if depth == 0 {
				return i + 1
			}
		case ',', ' ':
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// appendUnescaped undoes the escapes of a JSON or Go string. Unknown ones stay as they are.
func appendUnescaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i == len(text)-1 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:i]...), text[i:]
		size := 2
		switch c := text[1]; c {
		case '"', '\\', '/':
			dst = append(dst, c)
		case 'n':
			dst = append(dst, '\n')
		case 't':
			dst = append(dst, '\t')
		case 'r':
			dst = append(dst, '\r')
		default:
			var r rune
			if r, size = escapedRune(text); size == 0 {
				r, size = '\\', 1
			}
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
}

// escapedRune reads \uXXXX, or a surrogate pair of them. The size is 0 for anything else.
func escapedRune(text []byte) (r rune, size int) {
	unit := func(text []byte) rune {
		if len(text) >= 6 && hasPrefix(text, `\u`) {
			if n, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
				return rune(n)
			}
		}
		return -1
	}
	if r = unit(text); r < 0 {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, unit(text[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}
