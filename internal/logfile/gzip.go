package logfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
)

// BlockBytes is how much is read at a time. More is no faster, as it falls out of the processor's cache.
const BlockBytes = 64 << 10

// IsGzip tells by the first bytes, since people rename files and pipe them.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, []byte{0x1f, 0x8b, 0x08}) }

// Decompress returns the text in r, whether or not it is gzipped.
func Decompress(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	// An error comes again with the first read.
	if head, _ := buffered.Peek(3); !IsGzip(head) {
		return buffered, nil
	}
	return gzip.NewReader(buffered)
}
