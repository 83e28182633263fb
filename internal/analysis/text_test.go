package analysis

import (
	"bytes"
	"testing"
)

func TestLastCommaWithEveryByteAtEveryPlace(t *testing.T) {
	const fields = "a-+b,-+c-+d-+e-+f-+"
	for i := range len(fields) {
		for c := range 256 {
			text := []byte(fields)
			text[i] = byte(c)
			if got, want := lastComma(text), bytes.LastIndexByte(text, ','); got != want {
				t.Errorf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}
