// Package savedlog reads logs that are no longer being written, for the one-shot commands.
//
//	find.go, file.go        arguments to files, and files to logs
//	directory.go            which files of a directory or a bundle are read
//	archive.go, limits.go   zip and tar files as directories
//	unpack.go               compression
//	peek.go                 what the start of a file tells
//	authors.go              whose klog a file holds
//	pipe.go                 a pipe that must be read again
//	read.go                 a log's text to a stream
package savedlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Log is the files of one writer, oldest first, or a file that mixes several.
type Log struct {
	// Name is the live file's path, or for the kubelet's layout the pod's.
	Name  string
	Files []File

	// Named is set if the user gave one of its files by name.
	Named bool
	// Holds are the kinds of records with which its files start. A pipe may hold any.
	Holds frame.Kind
	// Location, if set, is the zone of its times that name none, whatever else speaks for another.
	Location *time.Location

	// dated is a time from which its records can take their year, or zero.
	dated time.Time
}

// Find turns files, directories and globs into logs, ordered by their first records.
func (r *Reader) Find(args []string) ([]Log, error) {
	var files []File
	for _, arg := range args {
		said := len(r.LeftOut)
		found, err := r.expand(arg)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 && len(r.LeftOut) == said {
			r.LeftOut = append(r.LeftOut, fmt.Errorf("%s: no files there", arg))
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, errors.Join(r.LeftOut...)
	}
	for i := range files {
		if f := &files[i]; f.pipe && len(files) > 1 {
			f.kept = &keptPipe{open: f.open}
			f.open = f.kept.reopen
		}
	}
	logs := logsOf(files)
	// Of two copies the first is read, and its path should tell as much as it can.
	slices.SortStableFunc(logs, func(a, b Log) int {
		return cmp.Or(compareStarts(a.Files[0].opening.first, b.Files[0].opening.first),
			len(b.Files)-len(a.Files), len(b.Files[0].Origin.Container)-len(a.Files[0].Origin.Container))
	})
	date(logs)
	return logs, nil
}

func (r *Reader) expand(arg string) (files []File, err error) {
	if arg == Stdin {
		return []File{r.standardInput()}, nil
	}
	paths := []string{filepath.Clean(arg)}
	_, err = stat(arg)
	named := !errors.Is(err, fs.ErrNotExist)
	if !named {
		if !strings.ContainsAny(arg, "*?[") {
			return nil, fmt.Errorf("%s: no such file or directory; give a saved log, or - for standard input", arg)
		}
		if paths, err = filepath.Glob(arg); len(paths) == 0 {
			return nil, fmt.Errorf("%s: %w", arg, cmp.Or(err, errors.New("no files there")))
		}
	}
	for _, path := range paths {
		info, err := stat(path)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			files = append(files, r.choose(path, r.walk(path))...)
		default:
			f := onDisk(path, info)
			f.named = named
			if r.peekFile(&f); f.opening.archive == "" {
				files = append(files, f)
				continue
			}
			members, err := r.membersOf(&f, 1)
			if err != nil {
				return nil, f.explain(err)
			}
			files = append(files, r.choose(path, members)...)
		}
	}
	return files, nil
}

func logsOf(files []File) (logs []Log) {
	index := map[string]int{}
	for _, f := range files {
		i, known := index[f.Origin.Log]
		if !known {
			i, index[f.Origin.Log], logs = len(logs), len(logs), append(logs, Log{Name: f.Origin.Log})
		}
		l := &logs[i]
		if !slices.ContainsFunc(l.Files, func(known File) bool { return known.Path == f.Path && known.Size == f.Size }) {
			l.Files = append(l.Files, f)
		}
		if l.Named, l.Holds = l.Named || f.named, l.Holds|f.opening.holds; f.pipe {
			l.Holds = anyKind
		}
	}
	for i := range logs {
		logs[i].order()
	}
	return logs
}

// compareStarts puts an unknown time last.
func compareStarts(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// order goes by the files' names where those tell, and else by their first records.
func (l *Log) order() {
	starts := map[string]time.Time{}
	for _, f := range l.Files {
		if compareStarts(f.opening.first, starts[f.Origin.Series]) < 0 {
			starts[f.Origin.Series] = f.opening.first
		}
	}
	slices.SortStableFunc(l.Files, func(a, b File) int {
		return cmp.Or(compareStarts(starts[a.Origin.Series], starts[b.Origin.Series]), cmp.Compare(a.Origin.Series, b.Origin.Series),
			cmp.Compare(a.Origin.Restarts, b.Origin.Restarts), logfile.Compare(a.name, b.name))
	})
	// A number does not tell: logrotate counts down to the newest, but people and split count up.
	numbered := 0
	for numbered < len(l.Files) && l.Files[numbered].name.Number != "" {
		numbered++
	}
	// More than this between two starts is rather a year that was guessed wrong.
	const longest = 180 * 24 * time.Hour
	if numbered > 1 {
		if back := l.Files[0].opening.first.Sub(l.Files[numbered-1].opening.first); back > 0 && back < longest {
			slices.Reverse(l.Files[:numbered])
		}
	}
}

// date finds each log a record with a year, which klog does not write: its own, or else etcd's or the audit log's beside it.
func date(logs []Log) {
	var beside time.Time
	for i := range logs {
		for _, f := range logs[i].Files {
			logs[i].dated, beside = cmp.Or(logs[i].dated, f.opening.dated), cmp.Or(beside, f.opening.beside)
		}
	}
	dated := slices.IndexFunc(logs, func(l Log) bool { return !l.dated.IsZero() })
	for i := range logs {
		logs[i].dated = cmp.Or(logs[i].dated, logs[i].Files[0].opening.beside, beside)
		if logs[i].dated.IsZero() && dated >= 0 && authorOf(logs[i].Files...).IsController() {
			logs[i].dated = logs[dated].dated.AddDate(0, 6, 0)
		}
	}
}

// BeginsRun reports whether a file is another process's than the one before it, and not a rotation.
func (l *Log) BeginsRun(file int) bool {
	return file > 0 && l.Files[file].name.Live != l.Files[file-1].name.Live
}

// DisplayName is the name of the log's only file, or else its own.
func (l *Log) DisplayName() string {
	if len(l.Files) > 1 {
		return l.Name
	}
	return l.Files[0].DisplayName()
}
