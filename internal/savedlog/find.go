// Package savedlog reads logs that are no longer being written, for the one-shot commands.
package savedlog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Stdin is the argument that stands for standard input.
const Stdin = "-"

// Log is the files of one apiserver, oldest first, or a file that mixes several.
type Log struct {
	// Name is the live file's path, or for the kubelet's layout the pod's.
	Name  string
	Files []File

	// named is set if the user gave one of its files by name, and so expects it to hold a log.
	named bool
}

// File is one input. A parser.Position's File is its index in the Log.
type File struct {
	Path string
	// Size is on disk, and 0 for a pipe.
	Size int64
	// Copies are the paths that were left out because this file holds all that they do.
	Copies []string

	// name is the file's place in its log, which it may have taken over from a copy.
	name    logfile.Name
	named   bool
	info    fs.FileInfo
	opening opening
}

// Find turns files, directories and globs into logs, ordered by their first records.
func (r *Reader) Find(args []string) ([]Log, error) {
	var files []File
	for _, arg := range args {
		paths, named, err := expand(arg)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			file := File{Path: path, name: logfile.Parse(path), named: named}
			if path != Stdin {
				if file.info, err = os.Stat(path); err != nil {
					return nil, err
				}
				if file.info.Mode().IsRegular() {
					file.Size, file.opening = file.info.Size(), r.peekFile(&file)
				}
			}
			files = append(files, file)
		}
	}
	var logs []Log
	for _, file := range withoutCopies(files) {
		name := apiserverOf(file.name.Live)
		i := slices.IndexFunc(logs, func(l Log) bool { return l.Name == name })
		if i < 0 {
			i, logs = len(logs), append(logs, Log{Name: name})
		}
		logs[i].Files, logs[i].named = append(logs[i].Files, file), logs[i].named || file.named
	}
	for i := range logs {
		logs[i].order()
	}
	slices.SortStableFunc(logs, func(a, b Log) int { return compareStarts(a.Files[0].opening.first, b.Files[0].opening.first) })
	return logs, nil
}

// compareStarts puts an unknown time last.
func compareStarts(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

func expand(arg string) (paths []string, named bool, err error) {
	if arg == Stdin {
		return []string{arg}, true, nil
	}
	roots := []string{filepath.Clean(arg)}
	info, err := os.Stat(arg)
	switch {
	case err == nil && !info.IsDir():
		return roots, true, nil
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(arg, "*?["):
		if roots, err = filepath.Glob(arg); err != nil {
			return nil, false, fmt.Errorf("%s: %w", arg, err)
		}
	case errors.Is(err, fs.ErrNotExist):
		return nil, false, fmt.Errorf("%s: no such file or directory; give a saved kube-apiserver log, or - for standard input", arg)
	case err != nil:
		return nil, false, err
	}
	for _, root := range roots {
		found, err := filesBelow(root)
		if err != nil {
			return nil, false, err
		}
		paths = append(paths, found...)
	}
	if len(paths) == 0 {
		return nil, false, fmt.Errorf("%s: no files there", arg)
	}
	return paths, false, nil
}

// filesBelow walks a directory. A support bundle holds the klog of many
// programs, so if some paths name the apiserver, only those are taken.
func filesBelow(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	var all, ours []string
	// The trailing separator makes the walk follow a root that is a symlink.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
			return err
		}
		if logfile.Parse(path).Temporary {
			return nil
		}
		if all = append(all, path); namesApiserver(strings.TrimPrefix(path, root)) {
			ours = append(ours, path)
		}
		return nil
	})
	if len(ours) > 0 {
		return ours, err
	}
	return all, err
}

func namesApiserver(path string) bool {
	if _, kubelets := logfile.RestartCount(logfile.Parse(path).Live); kubelets {
		// The pod's other containers lie beside it.
		return strings.HasSuffix(filepath.Dir(path), "apiserver")
	}
	return strings.Contains(path, "apiserver")
}

// apiserverOf is the same for all logs of one apiserver: across restarts, and
// across the new directory that each edit of its manifest brings.
func apiserverOf(live string) string {
	if _, ok := logfile.RestartCount(live); !ok {
		return live
	}
	container := filepath.Dir(live)
	pod := filepath.Dir(container)
	if strings.Count(filepath.Base(pod), "_") == 2 {
		return pod[:strings.LastIndexByte(pod, '_')] + "/" + filepath.Base(container)
	}
	return container
}

// order sorts the files, and drops an archive that lies beside its original.
func (l *Log) order() {
	podStart := map[string]time.Time{}
	for _, f := range l.Files {
		if dir := filepath.Dir(f.name.Live); compareStarts(f.opening.first, podStart[dir]) < 0 {
			podStart[dir] = f.opening.first
		}
	}
	slices.SortStableFunc(l.Files, func(a, b File) int {
		dirA, dirB := filepath.Dir(a.name.Live), filepath.Dir(b.name.Live)
		restartsA, _ := logfile.RestartCount(a.name.Live)
		restartsB, _ := logfile.RestartCount(b.name.Live)
		return cmp.Or(compareStarts(podStart[dirA], podStart[dirB]), cmp.Compare(dirA, dirB),
			cmp.Compare(restartsA, restartsB), logfile.Compare(a.name, b.name))
	})
	all := slices.Clone(l.Files)
	l.Files = slices.DeleteFunc(l.Files, func(archive File) bool {
		return archive.name.Compressed && slices.ContainsFunc(all, func(f File) bool {
			return f.Path+".gz" == archive.Path && bytes.Equal(f.opening.head, archive.opening.head)
		})
	})

	// People and `split` number their parts upwards, unlike logrotate.
	numbered := 0
	for numbered < len(l.Files) && l.Files[numbered].name.Number != "" {
		numbered++
	}
	if numbered > 1 {
		const week = 7 * 24 * time.Hour
		if back := l.Files[0].opening.first.Sub(l.Files[numbered-1].opening.first); back > 0 && back < week {
			slices.Reverse(l.Files[:numbered])
		}
	}
}
