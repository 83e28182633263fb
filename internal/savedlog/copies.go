package savedlog

import (
	"bytes"
	"io"
	"os"
	"slices"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// withoutCopies keeps one file of each text. A bundle often holds a log twice:
// `kind export logs` writes it to both containers/ and pods/.
func withoutCopies(files []File) (kept []File) {
	generations := map[string]int{}
	for _, f := range files {
		generations[apiserverOf(f.name.Live)]++
	}
	for _, f := range files {
		i := slices.IndexFunc(kept, func(k File) bool { return f.repeats(&k) })
		if i < 0 {
			kept = append(kept, f)
			continue
		}
		// Whichever is read, it stands among the most relatives, or one apiserver would become two.
		longer, shorter, place := kept[i], f, kept[i].name
		more := generations[apiserverOf(f.name.Live)] - generations[apiserverOf(place.Live)]
		if more > 0 || more == 0 && isKubelets(f.name) && !isKubelets(place) {
			longer, shorter, place = f, kept[i], f.name
		}
		if !os.SameFile(longer.info, shorter.info) && shorter.textBytes() > longer.textBytes() {
			longer, shorter = shorter, longer
		}
		longer.name, longer.named = place, longer.named || shorter.named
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
	shared := min(len(a.head), len(b.head))
	return (!f.named || !other.named) && a.stamp != "" && a.stamp == b.stamp && bytes.Equal(a.head[:shared], b.head[:shared])
}

// textBytes is the length after unpacking, as far as the file can be read.
func (f *File) textBytes() int64 {
	if !f.opening.packed {
		return f.Size
	}
	raw, err := os.Open(f.Path)
	if err != nil {
		return 0
	}
	defer func() { _ = raw.Close() }()
	text, err := logfile.Decompress(raw)
	if err != nil {
		return 0
	}
	n, _ := io.Copy(io.Discard, text)
	return n
}
