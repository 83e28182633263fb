package savedlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Stdin is the argument that stands for standard input.
const Stdin = "-"

// File is one input. A parser.Position's File is its index in the Log.
type File struct {
	Path string
	// Size is as it is stored, and 0 for a pipe.
	Size int64
	// Copies has the path of the archive that it lies in.
	Copies []string
	// Warnings are what Read has found missing or doubled in it.
	Warnings []error

	// name and Origin are the file's place in its log.
	name   logfile.Name
	Origin logfile.Origin
	// named is set if the user gave it by name.
	named bool

	// open gives its bytes as they are stored, and for a pipe only once.
	open     func() (io.ReadCloser, error)
	pipe     bool
	kept     *keptPipe
	modified time.Time
	// stored and meter are set for an archive and its members.
	stored  io.ReaderAt
	meter   *meter
	opening opening
}

func newFile(path string, size int64, modified time.Time, open func() (io.ReadCloser, error)) File {
	name := nameOf(path)
	return File{Path: path, Size: size, name: name, Origin: logfile.OriginOf(name.Live), open: open, modified: modified}
}

func onDisk(path string, info fs.FileInfo) File {
	f := newFile(path, info.Size(), info.ModTime(), func() (io.ReadCloser, error) {
		file, err := os.Open(path)
		// Whoever reports it names the path.
		return file, errors.Unwrap(err)
	})
	if f.pipe = !info.Mode().IsRegular(); f.pipe {
		f.Size = 0
	}
	return f
}

func (r *Reader) standardInput() File {
	f := newFile(Stdin, 0, time.Now(), func() (io.ReadCloser, error) { return io.NopCloser(r.Stdin), nil })
	f.named, f.pipe = true, true
	return f
}

// DisplayName is the path, or words for standard input.
func (f *File) DisplayName() string {
	if f.Path == Stdin {
		return "standard input"
	}
	return f.Path
}

// stat says where a link leads if nothing is there.
func stat(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		return info, nil
	}
	if target, linkErr := os.Readlink(path); linkErr == nil {
		return nil, deadLink(path, target)
	}
	return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
}

func deadLink(path, target string) error {
	return fmt.Errorf("%s: it is a link to %s, which cannot be reached; copy the logs again and follow links, as cp -L and tar -h do", path, target)
}

// nameOf also knows the compressions that only a saved log may have.
func nameOf(path string) logfile.Name {
	if ext := filepath.Ext(path); ext == ".xz" || ext == ".bz2" {
		path = strings.TrimSuffix(path, ext) + ".gz"
	}
	return logfile.Parse(path)
}
