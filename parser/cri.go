package parser

import "time"

// splitCRI reads `<RFC 3339> <stream> <P or F>[:more tags] <content>`. It
// returns where the time ends and the content starts, or zeros.
func splitCRI(line []byte) (stampEnd, content int) {
	const shortestStamp, longestStamp = len("2006-01-02T15:04:05Z"), len(time.RFC3339Nano)
	if len(line) < shortestStamp || line[4] != '-' || line[10] != 'T' {
		return 0, 0
	}
	stampEnd = next(line[:min(len(line), longestStamp+1)], shortestStamp, ' ')
	content = stampEnd + len(" stderr F")
	if stampEnd > longestStamp || content > len(line) {
		return 0, 0
	}
	stream, tag := line[stampEnd:][:len(" stderr ")], line[content-1]
	switch {
	case string(stream) != " stderr " && string(stream) != " stdout ", tag != 'F' && tag != 'P':
	case content == len(line) || line[content] == '\r':
		return stampEnd, len(line)
	case line[content] == ' ':
		return stampEnd, content + 1
	case line[content] == ':':
		return stampEnd, len(line) - len(after(line[content:], " "))
	}
	return 0, 0
}

// criLine parses a line if it is a container runtime's, and reports whether it is.
func (p *Parser) criLine(line []byte, env *envelope) bool {
	stampEnd, content := splitCRI(line)
	if stampEnd == 0 {
		return false
	}
	env.stamp = line[:stampEnd]
	stdout, partial := line[stampEnd+len(" std")] == 'o', line[stampEnd+len(" stderr ")] == 'P'
	p.piece(stdout, trimCR(line[content:]), partial, env)
	return true
}

// pieces is a line of one stream that the container runtime has split.
type pieces struct {
	Text     []byte   `json:"text,omitempty"`
	Stamp    []byte   `json:"stamp,omitempty"`
	Position Position `json:"position"`
	TooLong  bool     `json:"too_long,omitempty"`
}

func (s *pieces) waiting() bool { return len(s.Text) > 0 || s.TooLong }

// piece joins split lines. The two streams interleave, so each has its own.
func (p *Parser) piece(stdout bool, text []byte, partial bool, env *envelope) {
	env.wrapped, env.prefix = true, 0
	s := &p.s.Stderr
	if stdout {
		s = &p.s.Stdout
	}
	if !s.waiting() {
		if !partial {
			p.content(text, env)
			return
		}
		s.Stamp, s.Position = append(s.Stamp[:0], env.stamp...), env.position
	}
	switch {
	case s.TooLong:
	case len(s.Text)+len(text) > maxLineBytes:
		p.reject(UnparsedLineTooLong, nil, s.Position)
		s.Text, s.TooLong = s.Text[:0], true
	default:
		s.Text = append(s.Text, text...)
	}
	if !partial {
		p.endPieces(s)
	}
}

func (p *Parser) endPieces(s *pieces) {
	if len(s.Text) > 0 {
		p.content(s.Text, &envelope{position: s.Position, stamp: s.Stamp, wrapped: true})
	}
	s.Text, s.Stamp, s.TooLong = s.Text[:0], s.Stamp[:0], false
}
