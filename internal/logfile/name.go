// Package logfile knows how log files are named as they rotate, and how they are compressed.
package logfile

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// NotFetched names the file in which a fetched folder lists the logs that it lacks, one to a line.
const NotFetched = "not-fetched.txt"

// Name is a file's place among the generations of one log.
type Name struct {
	// Live is the path that the writer opens.
	Live string
	// Stamp is the time in the name of a file rotated by the kubelet, kube-log-runner, logrotate's dateext,
	// or lumberjack, which rotates the audit log and etcd's.
	Stamp string
	// Number is that of a file rotated by logrotate or Docker. Higher is older, and it changes at each rotation.
	Number     string
	Compressed bool
	// Temporary is an archive that the kubelet is still writing.
	Temporary bool
}

var (
	stampedAfter  = regexp.MustCompile(`^(.+)[.-](\d{8}(?:-?\d{2,})?)$`)
	stampedWithin = regexp.MustCompile(`^(.+)-(\d{8}-\d{6})(\.[A-Za-z]+)$`)
	lumberjack    = regexp.MustCompile(`^(.+)-(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3})(\.[^.]+)?$`)
	// The part before the number must end in a letter, or "apiserver-v1.28" would be a rotated file.
	numbered = regexp.MustCompile(`^(.*[A-Za-z])\.(\d{1,4})$`)
)

// Parse reads a path.
func Parse(path string) Name {
	dir, base := filepath.Split(path)
	var n Name
	base, n.Temporary = strings.CutSuffix(base, ".tmp")
	if ext := filepath.Ext(base); ext == ".gz" || ext == ".zst" {
		base, n.Compressed = strings.TrimSuffix(base, ext), true
	}
	if m := stampedAfter.FindStringSubmatch(base); m != nil {
		base, n.Stamp = m[1], m[2]
	} else if m := stampedWithin.FindStringSubmatch(base); m != nil {
		base, n.Stamp = m[1]+m[3], m[2]
	} else if m := lumberjack.FindStringSubmatch(base); m != nil {
		base, n.Stamp = m[1]+m[3], m[2]
	} else if m := numbered.FindStringSubmatch(base); m != nil {
		base, n.Number = m[1], m[2]
	}
	if n.Temporary && !n.Rotated() {
		return Name{Live: path}
	}
	n.Live = dir + base
	return n
}

// Rotated reports whether the writer has moved on from the file.
func (n Name) Rotated() bool { return n.Stamp != "" || n.Number != "" || n.Compressed }

// Generation is the same for a file and its archive.
func (n Name) Generation() string {
	if n.Stamp == "" && n.Number == "" && n.Compressed {
		return "gz"
	}
	return n.Stamp + n.Number
}

// Compare orders the generations of one log, oldest first, and a file before its archive.
func Compare(a, b Name) int {
	number := func(n Name) int {
		i, _ := strconv.Atoi(n.Number)
		return i
	}
	return cmp.Or(
		trueFirst(a.Rotated(), b.Rotated()),
		trueFirst(a.Stamp != "", b.Stamp != ""),
		cmp.Compare(a.Stamp, b.Stamp),
		cmp.Compare(number(b), number(a)),
		trueFirst(!a.Compressed, !b.Compressed),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// RestartCount returns the N of the kubelet's N.log.
func RestartCount(live string) (count int, ok bool) {
	digits, ok := strings.CutSuffix(filepath.Base(live), ".log")
	count, err := strconv.Atoi(digits)
	return count, ok && err == nil
}
