package export

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonStart tells JSON from prefixes such as [pod/NAME] and {label="value"}.
var jsonStart = regexp.MustCompile(`^[ \t\x1e]*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$))`)

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// readJSON reads values that follow one another, with any lines of text between them.
// If each has a line to itself, a broken one costs only that line.
func readJSON(inLines bool) func(*rows, *input) error {
	return func(r *rows, in *input) error {
		w := &walker{rows: r, in: in, Decoder: new(jsontext.Decoder)}
		var excerpt []byte
		for {
			start, _ := in.Peek(64)
			if !jsonStart.Match(start) || len(start) == 0 {
				line, err := in.restOfLine(nil)
				if errors.Is(err, io.EOF) {
					return nil
				} else if err == nil {
					err = r.holdText(line, in.line, in.lineOffset)
				}
				if err != nil {
					return err
				}
				continue
			}
			excerpt = append(excerpt[:0], start...)
			err := w.valuesToLineEnd(inLines)
			if err == nil {
				continue
			}
			if err = in.blame(err, "JSON"); !inLines || !errors.As(err, new(*brokenError)) || errors.Is(err, errByColumn) {
				return err
			}
			if r.noteBroken(err); in.midLine {
				_, _ = in.restOfLine(nil)
			}
			for in.progress(); len(r.open) > 0; r.drop() {
				if err := r.release(); err != nil {
					return err
				}
			}
			// Its start is enough for it to be counted as bad JSON.
			excerpt, _, _ = bytes.Cut(excerpt, []byte{'\n'})
			if err := r.holdText(excerpt, in.line, in.lineOffset); err != nil {
				return err
			}
		}
	}
}

// walker takes JSON apart into rows: each element of an array may be one.
type walker struct {
	*rows
	*jsontext.Decoder
	in *input
	// outer is the depth of the string that this JSON stood in.
	outer int
	// valueOffset finds the latest value, or the string that it stood in, where a line has many.
	valueOffset int64
	unquoted    []byte
}

func (w *walker) valuesToLineEnd(oneLine bool) error {
	// Reading nothing enters the line.
	_, _ = w.in.next(0)
	w.in.oneLine = oneLine
	defer func() { w.in.oneLine = false }()
	w.Reset(w.in, lenient...)
	for {
		if err := w.element(nil); err != nil {
			return err
		}
		for len(bytes.TrimSpace(w.UnreadBuffer())) == 0 {
			next, _ := w.in.Peek(1)
			if !w.in.midLine || len(next) == 0 {
				return nil
			}
			if next[0] > ' ' {
				break
			}
			_, _ = w.in.next(1)
		}
	}
}

// element reads a value of its own, or one within the array at a column.
func (w *walker) element(array *column) (err error) {
	w.begin()
	switch root := w.columns.root; w.PeekKind() {
	case '{':
		err = w.value(root)
	case '[':
		err = w.array(root, array != nil)
	default:
		err = w.value(w.columns.child(root, []byte("line")))
	}
	switch {
	case err != nil:
		return err
	case array != nil && (w.takePair(array) || w.takeName(array)):
		return nil
	}
	return w.end()
}

func (w *walker) value(c *column) error {
	if w.outer+w.StackDepth() > maxDepth && !c.body {
		return errTooDeep
	}
	switch kind := w.PeekKind(); {
	case c.body:
		return w.skip()
	case kind == '[':
		return w.array(c, false)
	case kind != '{':
		return w.scalar(c, false)
	}
	if _, err := w.ReadToken(); err != nil {
		return err
	}
	for w.PeekKind() != '}' {
		name, err := w.text()
		if err == nil {
			err = w.value(w.columns.child(c, name))
		}
		if err != nil {
			return err
		}
	}
	_, err := w.ReadToken()
	return err
}

// skip passes over a value of any size.
func (w *walker) skip() error {
	for depth := w.StackDepth(); ; {
		w.in.progress()
		if _, err := w.ReadToken(); err != nil || w.StackDepth() == depth {
			return err
		}
	}
}

// array reads the cells of a row, a list of plain values, or rows.
func (w *walker) array(c *column, mayBeRow bool) error {
	if w.outer+w.StackDepth() > maxDepth {
		return errTooDeep
	}
	_, err := w.ReadToken()
	isHeader := c.isOneOf("columns", "fields")
	if isHeader {
		w.header = nil
	}
	holdsLines := c == w.columns.root || c.isOneOf("lines", "logs", "messages")
	isRow := mayBeRow && (len(w.header) > 0 || isScalar(w.PeekKind()))
	for i := 0; err == nil && w.PeekKind() != ']'; i++ {
		switch kind := w.PeekKind(); {
		case isRow:
			err = w.value(w.cell(i))
		case i == 0 && kind == '0' && c.name == "MESSAGE":
			err = w.bytes(c)
		case isScalar(kind) && !holdsLines && !isHeader:
			err = w.scalar(c, true)
		default:
			err = w.element(c)
		}
	}
	if err == nil {
		_, err = w.ReadToken()
	}
	return err
}

func isScalar(kind jsontext.Kind) bool { return kind != '{' && kind != '[' }

// cell returns the column at an index, which has a number for a name unless a header gave it one.
func (r *rows) cell(i int) *column {
	if i < len(r.header) {
		return r.header[i]
	}
	return r.columns.child(r.columns.root, strconv.AppendInt([]byte("column "), int64(i+1), 10))
}

// text reads a name or a plain value, which is valid until the next.
func (w *walker) text() ([]byte, error) {
	w.in.progress()
	raw, err := w.ReadValue()
	if w.outer == 0 {
		w.valueOffset = w.in.offset - int64(len(w.UnreadBuffer())+len(raw))
	}
	if err != nil || raw[0] != '"' {
		return raw, err
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1], nil
	}
	// It fails only for invalid UTF-8, which it has replaced.
	w.unquoted, _ = jsontext.AppendUnquote(w.unquoted[:0], raw)
	return w.unquoted, nil
}

func (w *walker) scalar(c *column, listed bool) (err error) {
	f, kind := field{column: c, listed: listed}, w.PeekKind()
	if f.value, err = w.text(); err != nil || kind == 'n' {
		if err == nil && c.name == "MESSAGE" {
			w.lost++
		}
		return err
	}
	if f.line, f.offset = w.in.line, w.valueOffset; kind != '"' {
		f.kind = kindLiteral
	}
	return w.putValue(f, w.in, w.outer+w.StackDepth())
}

// bytes reads the numbers that journalctl writes for a message that is not plain text.
func (w *walker) bytes(c *column) error {
	var text []byte
	for w.PeekKind() == '0' {
		digits, err := w.ReadValue()
		if err != nil {
			return err
		}
		b, _ := strconv.ParseUint(string(digits), 10, 8)
		text = append(text, byte(b))
	}
	return w.put(field{column: c, value: text, line: w.in.line, offset: w.in.lineOffset})
}

// putValue adds a field, and those within it: a wrapper often holds another, or its labels, as a string.
func (r *rows) putValue(f field, in *input, depth int) error {
	if f.isOneOf("tags", "ddtags") {
		return r.putTags(f)
	}
	isObject := bytes.HasPrefix(f.value, []byte(`{`)) && !startsAsWritten(f.value)
	isList := f.isOneOf("sourceIPs", "steps") && bytes.HasPrefix(f.value, []byte(`[`))
	f.opened = (isObject || isList) && !f.isOneOf("msg", "err", "error") && !keepsDots(f.prefix) && jsontext.Value(f.value).IsValid(lenient...)
	if err := r.put(f); err != nil || !f.opened {
		return err
	}
	inner := walker{rows: r, in: in, outer: depth + 1, valueOffset: f.offset, Decoder: jsontext.NewDecoder(bytes.NewBuffer(r.fields[len(r.fields)-1].value), lenient...)}
	return inner.value(f.column)
}

// putTags reads "name:value,name:value".
func (r *rows) putTags(tags field) error {
	for tag := range bytes.SplitSeq(tags.value, []byte{','}) {
		name, value, _ := bytes.Cut(tag, []byte{':'})
		if c := r.columns.child(tags.column, name); c.role >= roleContainer {
			if err := r.put(field{column: c, value: value}); err != nil {
				return err
			}
		}
	}
	return nil
}

// takePair makes a field of the row around it out of a row such as {"field": "@message", "value": "..."}.
func (w *walker) takePair(array *column) bool {
	row := w.row()
	key := slices.IndexFunc(row, func(f field) bool { return f.prefix == "" && f.isOneOf("field", "key", "name") })
	if key < 0 || len(row) < 2 {
		return false
	}
	for i, f := range row {
		if i != key && f.path != "value" && !strings.HasPrefix(f.path, "value.") {
			return false
		}
	}
	named := w.columns.child(array, row[key].value)
	for i := range row {
		if below, ok := strings.CutPrefix(row[i].path, "value."); ok {
			row[i].column = w.columns.child(named, []byte(below))
		} else {
			row[i].column = named
		}
		row[i].kind = kindUntyped
	}
	at := len(w.fields) - len(row) + key
	w.fields, w.open = slices.Delete(w.fields, at, at+1), w.open[:len(w.open)-1]
	return true
}

// takeName adds to the header of a table, whose "columns" are names, or objects that have one.
func (w *walker) takeName(array *column) bool {
	row := w.row()
	name := slices.IndexFunc(row, func(f field) bool { return f.isOneOf("line", "name", "columnName", "text") })
	if name < 0 || !array.isOneOf("columns", "fields") || len(w.header) >= maxFields {
		return false
	}
	w.header = append(w.header, w.columns.child(w.columns.root, row[name].value))
	w.drop()
	return true
}
