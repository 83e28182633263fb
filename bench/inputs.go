package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

const (
	megabyte   = 1e6
	inputBytes = 100 * megabyte
	stallsLog  = "testdata/cluster/v1.28-etcd-stalls.log"
)

// readLog returns a log that ends in a newline, so that it can be repeated.
func readLog(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := logfile.Decompress(f)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(r)
	return append(bytes.TrimSuffix(text, []byte{'\n'}), '\n'), err
}

func asCRI(log []byte) (wrapped []byte) {
	for line := range bytes.Lines(log) {
		wrapped = append(append(wrapped, "2026-04-08T22:51:00.123456789Z stderr F "...), line...)
	}
	return wrapped
}

// input is a log repeated to a size.
type input struct {
	path      string
	megabytes float64
}

// hours are the stamps of a log as far as their hour, each with its layout.
var hours = map[string]*regexp.Regexp{
	"0102 15":        regexp.MustCompile(`[IWEF](\d{4} \d\d):`),
	"02-Jan-2006 15": regexp.MustCompile(`\((\d\d-\w{3}-\d{4} \d\d):`),
	"2006-01-02T15":  regexp.MustCompile(`(\d{4}-\d\d-\d\dT\d\d):`),
	"15":             regexp.MustCompile(`\((\d\d):\d\d:\d\d\.`),
	"":               regexp.MustCompile(`"ts":(\d{10})`),
}

// repeat puts each copy an hour after the one before, or the exporter would drop it.
func (b *bench) repeat(name string, log []byte, size int) (input, error) {
	log, places := bytes.Clone(log), map[string][][]int{}
	for layout, stamp := range hours {
		places[layout] = stamp.FindAllSubmatchIndex(log, -1)
	}
	return b.save(name, size, func(int) []byte {
		for layout, found := range places {
			for _, at := range found {
				stamp := log[at[2]:at[3]]
				if layout == "" {
					seconds, _ := strconv.Atoi(string(stamp))
					copy(stamp, strconv.Itoa(seconds+3600))
				} else if t, err := time.Parse(layout, string(stamp)); err == nil {
					copy(stamp, t.Add(time.Hour).Format(layout))
				}
			}
		}
		return log
	})
}

// save writes pieces until they come to a size.
func (b *bench) save(name string, size int, piece func(n int) []byte) (input, error) {
	in := input{path: filepath.Join(b.dir, name+".log")}
	f, err := os.Create(in.path)
	if err != nil {
		return in, err
	}
	w, written := bufio.NewWriterSize(f, megabyte), 0
	for n := 0; written < size; n++ {
		text := piece(n)
		// The writer keeps its first error.
		_, _ = w.Write(text)
		written += len(text)
	}
	in.megabytes = float64(written) / megabyte
	return in, errors.Join(w.Flush(), f.Close())
}
