package tailer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/health"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// drain reads what is new in a log, oldest generation first. It returns false if a file moved under it.
func (s *source) drain(ctx context.Context, l *log, now func() time.Time) (settled bool) {
	for i, g := range l.Generations {
		// The runtime writes to a renamed file until it reopens. Those late lines must not land inside another file's line.
		late := g.Begun || slices.Contains(l.Generations[i:], l.midLine)
		if late && l.midLine != nil && l.midLine != g && now().Sub(l.lastData) < idleAfter {
			continue
		}
		var err error
		switch {
		case g.Finished, g.entry == nil && g.file == nil:
		case g.file == nil && g.entry.compressed:
			err = s.readArchive(ctx, l, g, now)
		default:
			err = s.readFile(ctx, l, g, now)
		}
		if err != nil {
			// Going on to a later generation would put lines out of order.
			l.stale = true
			if errors.Is(err, errMoved) || ctx.Err() != nil {
				return false
			}
			s.cannotRead(err)
			return true
		}
	}
	if s.tailer.caughtUp.IsZero() && l.written().Before(now()) {
		// An old file has been silent since it was written, not since we read it.
		l.lastData = l.written()
		s.tailer.takeIdleRecord(&l.input, now())
	}
	return true
}

func (s *source) readFile(ctx context.Context, l *log, g *generation, now func() time.Time) error {
	if g.file == nil {
		if g.Offset >= g.Size && !g.isLive() {
			return nil
		}
		f, err := g.entry.open()
		if err != nil {
			return err
		}
		g.file, g.active = f, now()
	}
	info, err := g.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < g.Offset {
		return errMoved
	}
	// Stopping at this size keeps a fast writer from starving the other logs.
	for end := info.Size(); g.Offset < end && ctx.Err() == nil; {
		n, err := g.file.ReadAt(s.block[:min(int64(len(s.block)), end-g.Offset)], g.Offset)
		// Checked after the read, so that a truncation at any moment cannot pass off new text as old.
		if err == io.EOF || err == nil && !g.intact() {
			return errMoved
		} else if err != nil {
			return err
		}
		g.Size = end
		s.deliver(l, g, s.block[:n], now())
	}
	return ctx.Err()
}

// intact reports whether the open file still holds the text that we have been reading.
func (g *generation) intact() bool {
	var head [fingerprintBytes]byte
	n, _ := g.file.ReadAt(head[:], g.Fingerprint.At)
	info, err := g.file.Stat()
	return err == nil && info.Size() >= g.Offset && bytes.HasPrefix(head[:n], g.Fingerprint.Bytes)
}

func (s *source) readArchive(ctx context.Context, l *log, g *generation, now func() time.Time) error {
	if g.Offset == g.entry.textSize && !g.entry.guessed {
		// The usual case: we had read it all before it was compressed.
		g.Finished = true
		return nil
	}
	f, err := g.entry.open()
	if err != nil {
		return err
	}
	defer f.Close()
	text, err := logfile.Decompress(f)
	if err == nil {
		_, err = io.CopyN(io.Discard, text, g.Offset)
	}
	for err == nil && ctx.Err() == nil {
		var n int
		if n, err = text.Read(s.block); n > 0 {
			s.deliver(l, g, s.block[:n], now())
		}
	}
	_, unreadable := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return ctx.Err()
	case unreadable:
		return err
	case errors.Is(err, io.EOF):
	case now().Sub(g.entry.info.ModTime()).Abs() < idleAfter:
		// It may still be on its way here.
		return errMoved
	default:
		s.dataMayBeGone(health.Lost, g.entry.path, "A rotated log is damaged, and its lines from the damage on are lost: "+err.Error())
		s.flush(l)
	}
	g.Finished, s.tailer.changed = true, true
	return nil
}

func (s *source) deliver(l *log, g *generation, data []byte, now time.Time) {
	switch {
	case l.stream == nil:
		l.stream = s.tailer.opts.Open(s.kind, l.Live, l.firstWritten(now))
		s.supersedeOthers(l)
	case !g.Begun:
		if g.afterGap {
			l.stream.Flush()
		}
		l.stream.NextFile()
		s.health.CountRotation()
	}
	s.write(&l.input, data, now)
	g.Begun, g.active, l.Superseded = true, now, false
	g.Offset += int64(len(data))
	if l.midLine = g; data[len(data)-1] == '\n' {
		l.midLine = nil
	}
	s.setLag(max(s.status.LagBytes-int64(len(data)), 0))
	s.tailer.progress()
}

// firstWritten is a time soon after the log's first record, which gives its year.
func (l *log) firstWritten(now time.Time) time.Time {
	if len(l.entries) == 0 {
		return now
	}
	return l.entries[0].info.ModTime()
}
