package tailer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/frame"
	"github.com/apiserverlogexporter/apiserver-log-exporter/internal/logfile"
)

// Replay asks for the text that lies before the positions from which following
// starts, restored or skipped to. It goes to streams of its own, and counts nowhere.
type Replay struct {
	// Within leaves out the files that were last written longer ago.
	Within time.Duration
	// Bytes bounds the text of each program's log, and so the time. The newest is kept.
	Bytes int64
	Open  OpenFunc
}

// stretch is the part of a generation that is replayed.
type stretch struct {
	*generation
	from int64
}

// replay covers each generation once, when its file is first seen, and so before it is followed.
func (s *source) replay(ctx context.Context, now time.Time) {
	opts := s.tailer.opts.Replay
	if opts == nil {
		return
	}
	pipesMissed := len(s.pipes) > 0 && s.tailer.restored && s.tailer.lastPoll.IsZero()
	stretches, whole := s.planReplay(opts, now)
	for _, l := range s.logs {
		if len(stretches[l]) > 0 {
			whole = s.replayLog(ctx, l, stretches[l]) && whole
		}
	}
	if !whole || pipesMissed {
		s.shortenedUntil = now.Add(opts.Within)
	}
}

// planReplay spends the budget from the newest text backwards.
func (s *source) planReplay(opts *Replay, now time.Time) (stretches map[*log][]stretch, whole bool) {
	stretches, whole = map[*log][]stretch{}, true
	for _, l := range slices.Backward(s.logs) {
		for _, g := range slices.Backward(l.Generations) {
			if !g.toReplay || g.entry == nil {
				continue
			}
			if g.toReplay = false; now.Sub(g.entry.info.ModTime()) > opts.Within {
				continue
			}
			from := max(g.Fingerprint.At, g.Offset-(opts.Bytes-s.replayed))
			if from > g.Fingerprint.At {
				if whole = false; g.entry.compressed {
					// Getting to its end would take as long as reading all of it.
					from, s.replayed = g.Offset, opts.Bytes
				}
			}
			if from < g.Offset {
				s.replayed += g.Offset - from
				stretches[l] = append(stretches[l], stretch{g, from})
			}
		}
		slices.Reverse(stretches[l])
	}
	return stretches, whole
}

func (s *source) replayLog(ctx context.Context, l *log, stretches []stretch) (whole bool) {
	stream := s.tailer.opts.Replay.Open(s.kind, l.Live, stretches[0].entry.info.ModTime())
	whole = true
	for i, part := range stretches {
		if i > 0 {
			stream.NextFile()
		}
		if s.replayStretch(ctx, stream, part) != nil {
			stream.Flush()
			whole = false
		}
	}
	// What the followed stream still holds will come from there.
	if l.stream == nil || !l.stream.Pending() {
		stream.Idle()
	}
	return whole
}

func (s *source) replayStretch(ctx context.Context, stream frame.Stream, part stretch) error {
	f, err := part.entry.open()
	if err != nil {
		return err
	}
	defer f.Close()
	var text io.Reader = io.NewSectionReader(f, part.from, part.Offset-part.from)
	if part.entry.compressed {
		if text, err = logfile.Decompress(f); err == nil {
			text = io.LimitReader(text, part.Offset)
			_, err = io.CopyN(io.Discard, text, part.from)
		}
	} else if part.from > part.Fingerprint.At {
		text = fromNextLine(text)
	}
	for err == nil {
		var n int
		n, err = text.Read(s.block)
		_, _ = stream.Write(s.block[:n])
		s.tailer.progress()
		if err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// fromNextLine drops the rest of a line. An error comes again with the next read.
func fromNextLine(text io.Reader) io.Reader {
	buffered := bufio.NewReader(text)
	for {
		if _, err := buffered.ReadSlice('\n'); err != bufio.ErrBufferFull { //nolint:errorlint // It is never wrapped.
			return buffered
		}
	}
}
