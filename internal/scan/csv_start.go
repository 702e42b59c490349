package scan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// headLines is how many filled lines are looked at to tell a title from a header.
const headLines = 8

// hiveDelimiter is never part of a name or a value, so it decides wherever it appears.
const hiveDelimiter = '\x01'

var (
	usualDelimiters = []rune{',', ';', '\t'}
	// separatorLine is how a file tells Excel its delimiter, and typeLine how PowerShell names its objects' type.
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"\r\n\x00\x{FFFD}])"?[,;\t]*\r?\n?$`)
	typeLine      = regexp.MustCompile(`^#TYPE [^\s,;]+\s*$|^#TYPE \S+\[.*\]\s*$`)
)

// start settles the dialect and the header.
func (r *csvReader) start() error {
	text := bufio.NewReaderSize(&r.budget, readSize)
	passed, first, err := r.passPreamble(text)
	if err != nil {
		return err
	}
	text = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(first), text), readSize)
	consumed, head, err := r.readHead(text)
	if err != nil {
		return err
	}
	if r.dialect, err = r.chooseDialect(head); err != nil {
		return err
	}
	shapes := outline(head, r.dialect)
	if r.hasHeader {
		if err := r.refuseTitle(head, shapes, passed); err != nil {
			return err
		}
	}
	records := r.dialect.records(io.MultiReader(bytes.NewReader(consumed), text))
	r.read = func() (record, error) {
		next, err := records()
		next.line += passed
		return next, err
	}

	switch {
	case r.hasHeader:
		return r.readHeader()
	case len(r.columnNames) > 0:
		r.header, err = newHeader(r.columnNames)
		r.header.width = max(r.header.width, min(usualWidth(shapes), r.header.least+1))
	default:
		r.header.width = usualWidth(shapes)
		r.header.least = r.header.width
	}
	return err
}

// passPreamble passes over skip_rows, and the lines that tools put above the header.
// It returns their number, and the line after them.
func (r *csvReader) passPreamble(text *bufio.Reader) (passed int, next []byte, _ error) {
	for ; ; passed++ {
		r.budget.renew()
		line, err := text.ReadBytes('\n')
		if err != nil && (err != io.EOF || len(line) == 0) { // A wrapped EOF is a file that is cut short
			return passed, nil, err
		}
		separator := separatorLine.FindSubmatch(line)
		if separator != nil && r.delimiter == 0 {
			r.delimiter, _ = utf8.DecodeRune(separator[1])
		}
		isEmpty := len(bytes.Trim(line, "\r\n")) == 0
		if passed >= r.skipRows && !isEmpty && separator == nil && (!r.hasHeader || !typeLine.Match(line)) {
			return passed, line, nil
		}
		if hasBareCR(line) {
			return passed, nil, errBareCR
		}
	}
}

// readHead returns the file's first lines, both as they are and with blank ones
// emptied. It stops as soon as they look like a header and its row, so that
// rows from a pipe are not held back.
func (r *csvReader) readHead(text *bufio.Reader) (consumed, head []byte, _ error) {
	for lines := 0; lines < headLines; {
		line, err := text.ReadBytes('\n')
		consumed = append(consumed, line...)
		if len(bytes.Trim(line, " \t\r\n,;")) == 0 {
			line = []byte("\n")
		} else if lines++; lines == 1 && hasBareCR(line) {
			return nil, nil, errBareCR
		}
		head = append(head, line...)
		if err == io.EOF { // A wrapped EOF is a file that is cut short
			break
		} else if err != nil {
			return nil, nil, err
		}

		if lines == 2 && len(line) > 1 {
			guess, _ := r.chooseDialect(head)
			if found := outline(head, guess); len(found) == 2 && found[0].filled > 1 && found[0].cells == found[1].cells {
				break
			}
		}
	}
	return consumed, head, nil
}

func hasBareCR(line []byte) bool {
	// Every second piece is inside quotes, where a CR is text.
	for i, piece := range bytes.Split(bytes.TrimSpace(line), []byte(`"`)) {
		if i%2 == 0 && bytes.IndexByte(piece, '\r') >= 0 && bytes.IndexByte(piece, 0) < 0 {
			return true
		}
	}
	return false
}

type recordShape struct{ line, cells, filled int }

func outline(head []byte, d dialect) (shapes []recordShape) {
	d.isLazy = true
	for records := d.records(bytes.NewReader(head)); ; {
		r, err := records()
		if err != nil {
			return shapes
		}
		if filled(r.cells) > 0 {
			shapes = append(shapes, recordShape{r.line, len(r.cells), filled(r.cells)})
		}
	}
}

// usualWidth keeps one odd first row from having all the others rejected. It returns 0 if there is no row to go by.
func usualWidth(shapes []recordShape) (width int) {
	counts := map[int]int{}
	for _, shape := range shapes {
		counts[shape.cells]++
	}
	for _, shape := range shapes {
		if counts[shape.cells] > counts[width] {
			width = shape.cells
		}
	}
	return width
}

// firstRecord returns the head's first record, less what is in quotes.
func (r *csvReader) firstRecord(head []byte) string {
	var outside strings.Builder
	isQuoted, last := false, byte(' ')
	for _, c := range bytes.TrimLeft(head, "\n") {
		// A quote in the middle of a word opens nothing.
		mayOpen := last == '"' || last >= utf8.RuneSelf || !isWordByte(last)
		switch last = c; {
		case c == '"' && r.quoting != quotingNone && (isQuoted || mayOpen):
			isQuoted = !isQuoted
			outside.WriteByte(c)
		case isQuoted:
		case c == '\n':
			return strings.TrimSuffix(outside.String(), "\r")
		default:
			outside.WriteByte(c)
		}
	}
	return outside.String()
}

func isWordByte(c byte) bool { return c >= '0' && c <= '9' || c|' ' >= 'a' && c|' ' <= 'z' }

func (r *csvReader) chooseDialect(head []byte) (d dialect, err error) {
	first := r.firstRecord(head)
	d = dialect{delimiter: r.delimiter, isUnquoted: r.quoting == quotingNone, isLazy: r.lazyQuotes}
	if d.delimiter == 0 {
		d.delimiter, err = r.chooseDelimiter(first)
	}
	delimiter := string(d.delimiter)
	first = strings.TrimSuffix(first, delimiter)
	count := strings.Count(first, delimiter)
	d.isSpaced = r.hasHeader && delimiter != " " && count > 0 && strings.Count(first, delimiter+" ") == count
	r.isPadded = d.isSpaced && strings.Count(first, " "+delimiter) == count
	return d, err
}

// chooseDelimiter picks the one that cuts the first record into the most cells.
func (r *csvReader) chooseDelimiter(first string) (rune, error) {
	count := func(delimiter rune) int { return strings.Count(first, string(delimiter)) }
	best := slices.MaxFunc(usualDelimiters, func(a, b rune) int { return count(a) - count(b) })
	rivals := slices.DeleteFunc(slices.Clone(usualDelimiters), func(other rune) bool {
		// Values hold commas far more often than names do, so without a header any rival counts.
		return other == best || count(other) == 0 || r.hasHeader && count(other) < count(best)
	})
	switch {
	case count(hiveDelimiter) > 0:
		return hiveDelimiter, nil
	case count(best) == 0 && count('|') > 0 && r.hasHeader:
		return '|', nil
	case count(best) == 0 && count('|') > 0:
		return best, fmt.Errorf("it has no header to show whether %q separates the cells or is part of a value; set %s", '|', r.delimiterField)
	case len(rivals) > 0:
		return best, fmt.Errorf("its first line does not show whether %q or %q separates the cells; set %s", best, rivals[0], r.delimiterField)
	}
	return best, nil
}

// refuseTitle names what stands above the real header.
func (r *csvReader) refuseTitle(head []byte, shapes []recordShape, passed int) error {
	if len(shapes) == 0 {
		return nil
	}
	top, candidates := shapes[0], []rune{r.dialect.delimiter}
	if top.cells == 1 && r.delimiter == 0 {
		candidates = append(slices.Clone(usualDelimiters), '|', hiveDelimiter)
	}
	for _, candidate := range candidates {
		below := outline(head, dialect{delimiter: candidate, isUnquoted: r.dialect.isUnquoted})
		// A table starts at a line that is wider than the top one, if the next is as wide.
		at := slices.IndexFunc(below, func(s recordShape) bool {
			return s.line > top.line && s.filled > top.filled && (top.filled == 1 || s.cells > top.cells)
		})
		if at >= 0 && at+1 < len(below) && below[at+1].cells == below[at].cells {
			header := passed + below[at].line
			return fmt.Errorf("line %d looks like a title, since it fills %d of the %d cells that line %d has; set %s: %d to start at line %[4]d, or else name every column",
				passed+top.line, top.filled, below[at].cells, header, fieldSkipRows, header-1)
		}
	}
	return nil
}

func (r *csvReader) readHeader() error {
	for {
		first, err := r.read()
		switch {
		case err != nil:
			return err
		case first.misquoted != nil:
			// A space before a quote is no data in a name, even if only some names have one.
			spaced := r.dialect
			spaced.isSpaced = true
			again, _ := spaced.records(bytes.NewReader(first.text))()
			if first.cells = again.cells; first.cells == nil {
				return fmt.Errorf("the header on line %d has a quote out of place; %s", first.line, r.quoteCure(first))
			}
		case filled(first.cells) == 0:
			continue
		}
		return r.name(first)
	}
}

func (r *csvReader) name(first record) (err error) {
	if len(r.columnNames) == 0 {
		if r.isTranscoded && bytes.ContainsRune(first.text, utf8.RuneError) {
			return errors.New("its header has bytes that its encoding does not have; check " + fieldEncoding)
		}
		r.header, err = newHeader(first.cells)
		return err
	}
	// A separator at the end of the line adds a cell, and no column.
	named := len(r.columnNames)
	if len(first.cells) < named || filled(first.cells[named:]) > 0 {
		return fmt.Errorf("its header has %s, but %s has %d; name each column", cells(len(first.cells)), fieldColumnNames, named)
	}
	r.header, err = newHeader(r.columnNames)
	r.header.width = len(first.cells)
	return err
}
