package parser

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"
)

// Each test puts every byte at every place, and compares the arithmetic on words with the plain way.

func eachChange(text string, check func(changed []byte)) {
	for i := range len(text) {
		for c := range 256 {
			changed := []byte(text)
			changed[i] = byte(c)
			check(changed)
		}
	}
}

func TestEightDigits(t *testing.T) {
	eachChange("90817263", func(text []byte) {
		if got, want := eightDigits(binary.LittleEndian.Uint64(text)), number(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	})
}

func TestNext(t *testing.T) {
	eachChange("-+-+-+-+-+-+-+-+-+-", func(text []byte) {
		for from := range text {
			want := len(text)
			if i := bytes.IndexByte(text[from:], ','); i >= 0 {
				want = from + i
			}
			if got := next(text, from, ','); got != want {
				t.Errorf("%q from %d: got %d, want %d", text, from, got, want)
			}
		}
	})
}

func TestTimeOfDay(t *testing.T) {
	eachChange("19:28:37.465", func(text []byte) {
		hours, minutes, seconds, millis := number(text[:2]), number(text[3:5]), number(text[6:8]), number(text[9:])
		want := time.Duration(((hours*60+minutes)*60+seconds)*1000+millis) * time.Millisecond
		if min(hours, minutes, seconds, millis) < 0 || text[2] != ':' || text[5] != ':' || text[8] != '.' {
			want = -1
		}
		if got := timeOfDay(text); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	})
}
