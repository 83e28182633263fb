package savedlog

import (
	"bytes"
	"io"
	"os"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
	"github.com/apiserverlogexporter/apiserver-log-exporter/parser"
)

// withoutCopies keeps one file of each text. A bundle often holds a log twice:
// `kind export logs` writes it to both containers/ and pods/.
func withoutCopies(files []File) (kept []File) {
	generations := map[string]int{}
	for _, f := range files {
		generations[f.origin.log]++
	}
	for _, f := range files {
		i := slices.IndexFunc(kept, func(k File) bool { return f.repeats(&k) })
		if i < 0 {
			kept = append(kept, f)
			continue
		}
		// Whichever is read, it stands among the most relatives, or one apiserver would become two.
		longer, shorter := kept[i], f
		more := generations[f.origin.log] - generations[longer.origin.log]
		if more > 0 || more == 0 && isKubelets(f.name) && !isKubelets(longer.name) {
			longer, shorter = f, kept[i]
		}
		name, origin := longer.name, longer.origin
		if !os.SameFile(longer.info, shorter.info) && shorter.longerThan(&longer) {
			longer, shorter = shorter, longer
		}
		longer.name, longer.origin, longer.named = name, origin, longer.named || shorter.named
		longer.Copies = slices.Concat(longer.Copies, shorter.Copies, []string{shorter.Path})
		kept[i] = longer
	}
	return kept
}

func isKubelets(name logfile.Name) bool {
	_, ok := logfile.RestartCount(name.Live)
	return ok
}

// repeats reports whether one of the files is the other, or was copied from it at some time.
func (f *File) repeats(other *File) bool {
	if os.SameFile(f.info, other.info) {
		return true
	}
	a, b := &f.opening, &other.opening
	return (!f.named || !other.named) && a.stamp != "" && (a.stamp == b.stamp && a.startsLike(b) || a.rewraps(b))
}

func (o *opening) startsLike(other *opening) bool {
	shared := min(len(o.head), len(other.head))
	return bytes.Equal(o.head[:shared], other.head[:shared])
}

// rewraps reports whether both start with the same record, to the microsecond, in
// different envelopes: as the kubelet's file and the output of `kubectl logs` do.
func (o *opening) rewraps(other *opening) bool {
	return o.header != "" && o.header == other.header && o.column != other.column
}

func (f *File) longerThan(other *File) bool {
	if !f.opening.packed && !other.opening.packed && f.opening.startsLike(&other.opening) {
		return f.Size > other.Size
	}
	return f.records() > other.records()
}

type recordCount int64

func (n *recordCount) Record(*parser.Record)   { *n++ }
func (*recordCount) Unparsed(*parser.Unparsed) {}

// records counts as far as the file can be read.
func (f *File) records() (n recordCount) {
	raw, err := os.Open(f.Path)
	if err != nil {
		return 0
	}
	defer func() { _ = raw.Close() }()
	if text, err := logfile.Decompress(raw); err == nil {
		p := parser.New(&n, parser.Options{})
		_, _ = io.Copy(p, text)
		p.Flush()
	}
	return n
}
