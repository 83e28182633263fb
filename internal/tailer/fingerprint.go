package tailer

import (
	"bytes"
	"crypto/sha256"
	"io"
)

// fingerprintBytes tell two logs apart. 64 do not: every start begins with the same flags.
const fingerprintBytes = 1024

// fingerprint is the start of a file's text. It outlasts renaming, copying and
// compression, and changes with truncation and when an inode is used again.
type fingerprint struct {
	// At is past the hole that copytruncate leaves when the writer does not append.
	At    int64  `json:"at,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
	// Digest stands in the state file for the first Length bytes, which may hold a Secret from an audit event.
	Digest []byte `json:"sha256,omitempty"`
	Length int    `json:"length,omitempty"`
}

func (f fingerprint) length() int { return max(len(f.Bytes), f.Length) }

// agrees reports whether one may be the other at an earlier time. The other has been read from a file.
func (f fingerprint) agrees(other fingerprint) bool {
	if f.Digest != nil {
		return f.At == other.At && f.Length > 0 && f.Length <= len(other.Bytes) && bytes.Equal(f.Digest, digest(other.Bytes[:f.Length]))
	}
	n := min(len(f.Bytes), len(other.Bytes))
	return n > 0 && f.At == other.At && bytes.Equal(f.Bytes[:n], other.Bytes[:n])
}

// hashed returns the form that is saved.
func (f fingerprint) hashed() fingerprint {
	if f.Digest != nil {
		return f
	}
	return fingerprint{At: f.At, Digest: digest(f.Bytes), Length: len(f.Bytes)}
}

func digest(text []byte) []byte {
	sum := sha256.Sum256(text)
	return sum[:]
}

func (f *fingerprint) read(text io.Reader) error {
	block := make([]byte, fingerprintBytes)
	for len(f.Bytes) < fingerprintBytes {
		n, err := text.Read(block)
		data := block[:n]
		if len(f.Bytes) == 0 {
			data = bytes.TrimLeft(data, "\x00")
			f.At += int64(n - len(data))
		}
		f.Bytes = append(f.Bytes, data[:min(len(data), fingerprintBytes-len(f.Bytes))]...)
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
