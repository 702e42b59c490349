package scan

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// headLines is how many filled lines are looked at to tell a title from a header.
const headLines = 8

var usualDelimiters = []rune{',', ';', '\t'}

// csvHeader is the shape that every row must have.
type csvHeader struct {
	// names is a []any of strings, boxed once for the metadata of every row.
	names any
	// keys holds each column's `"name":`, or nil for a column with no name.
	keys [][]byte
	// A row has from least to width cells. They differ when lines end in a separator.
	least, width int
}

// start settles the delimiter and reads the header.
func (r *csvReader) start() error {
	text := bufio.NewReader(&r.budget)
	consumed, head, err := r.readHead(text)
	if err != nil {
		return err
	}
	delimiter, err := r.chooseDelimiter(head)
	if err != nil {
		return err
	}
	if r.hasHeader {
		if err := r.checkHead(head, delimiter); err != nil {
			return err
		}
	}
	whole := io.MultiReader(bytes.NewReader(consumed), text)
	if r.lazyQuotes {
		whole = io.TeeReader(whole, &r.unparsed)
	}
	r.records = newRecords(whole, delimiter, r.lazyQuotes)
	r.records.ReuseRecord = true
	if !r.hasHeader {
		return nil
	}
	return r.readHeader()
}

func newRecords(text io.Reader, delimiter rune, lazyQuotes bool) *csv.Reader {
	records := csv.NewReader(text)
	records.Comma, records.LazyQuotes, records.FieldsPerRecord = delimiter, lazyQuotes, -1
	return records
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
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, nil, err
		}

		if lines == 2 && len(line) > 1 {
			delimiter, _ := r.chooseDelimiter(head)
			if found := outline(head, delimiter); len(found) == 2 && found[0].filled > 1 && found[0].cells == found[1].cells {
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

func outline(head []byte, delimiter rune) (shapes []recordShape) {
	records := newRecords(bytes.NewReader(head), delimiter, true)
	for {
		cells, err := records.Read()
		if err != nil {
			return shapes
		}
		if line, _ := records.FieldPos(0); filled(cells) > 0 {
			shapes = append(shapes, recordShape{line, len(cells), filled(cells)})
		}
	}
}

// chooseDelimiter picks the one that cuts the first line into the most cells.
func (r *csvReader) chooseDelimiter(head []byte) (rune, error) {
	if r.delimiter != 0 {
		return r.delimiter, nil
	}
	counts := map[rune]int{}
	quoted := false
	for _, c := range bytes.TrimLeft(head, "\n") {
		if c == '\n' && !quoted {
			break
		}
		if quoted = quoted != (c == '"'); !quoted {
			counts[rune(c)]++
		}
	}
	best := slices.MaxFunc(usualDelimiters, func(a, b rune) int { return counts[a] - counts[b] })
	rivals := slices.DeleteFunc(slices.Clone(usualDelimiters), func(other rune) bool {
		// Values hold commas far more often than names do, so without a header any rival counts.
		return other == best || counts[other] == 0 || r.hasHeader && counts[other] < counts[best]
	})
	if counts[best] == 0 && counts['|'] > 0 && r.hasHeader {
		rivals = []rune{'|'}
	}
	if len(rivals) > 0 {
		return best, fmt.Errorf("its first line does not show whether %q or %q separates the cells; set %s", best, rivals[0], r.delimiterField)
	}
	return best, nil
}

// checkHead names what stands above the real header.
func (r *csvReader) checkHead(head []byte, delimiter rune) error {
	if first := bytes.TrimLeft(head, "\n\""); len(first) > 4 && bytes.EqualFold(first[:4], []byte("sep=")) {
		return errors.New("it has a sep= line above the header; delete that line")
	}
	shapes := outline(head, delimiter)
	if len(shapes) == 0 {
		return nil
	}
	top, candidates := shapes[0], []rune{delimiter}
	if top.cells == 1 && r.delimiter == 0 {
		candidates = usualDelimiters
	}
	for _, candidate := range candidates {
		below := outline(head, candidate)
		// A table starts at a line that is wider than the top one, if the next is as wide.
		at := slices.IndexFunc(below, func(s recordShape) bool {
			return s.line > top.line && s.filled > top.filled && (top.filled == 1 || s.cells > top.cells)
		})
		if at >= 0 && at+1 < len(below) && below[at+1].cells == below[at].cells {
			return fmt.Errorf("line %d looks like a title above the header, since it fills %d of the %d cells that line %d has; delete the lines above the header, or name every column",
				top.line, top.filled, below[at].cells, below[at].line)
		}
	}
	return nil
}

func (r *csvReader) readHeader() error {
	// For `"a", "b"`. In a row the spaces are data.
	r.records.TrimLeadingSpace = !unicode.IsSpace(r.records.Comma)
	defer func() { r.records.TrimLeadingSpace = false }()
	for {
		cells, err := r.read()
		if unparsed, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("the header on line %d has a quote out of place; mend it, or use another input if this is not CSV", unparsed.StartLine)
		}
		if err != nil {
			return err
		}
		if filled(cells) > 0 {
			r.header, err = newHeader(cells)
			return err
		}
	}
}

func newHeader(cells []string) (csvHeader, error) {
	h := csvHeader{keys: make([][]byte, len(cells)), width: len(cells)}
	var names []any
	columns := map[string]int{}
	for i, cell := range cells {
		name := strings.TrimSpace(cell)
		switch earlier, repeated := columns[name]; {
		case name == "":
			continue
		case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
			return h, errors.New("its header is not UTF-8; save the file as UTF-8 (in Excel, as CSV UTF-8), or decompress it")
		case repeated:
			return h, fmt.Errorf("the header repeats the name %.100q, in columns %d and %d; rename one", name, earlier+1, i+1)
		}
		columns[name], names = i, append(names, name)
		h.keys[i], h.least = append(appendCell(nil, name), ':'), i+1
	}
	h.names = names
	return h, nil
}

// filledWithoutName returns the number, from 1, of a column whose value would be lost, or 0.
func (h *csvHeader) filledWithoutName(cells []string) int {
	for i, key := range h.keys {
		if key == nil && i < len(cells) && strings.TrimSpace(cells[i]) != "" {
			return i + 1
		}
	}
	return 0
}

func (h *csvHeader) object(cells []string) []byte {
	size := 1
	for i, cell := range cells {
		size += len(h.keys[i]) + len(cell) + len(`"",`)
	}
	text := append(make([]byte, 0, size), '{')
	for i, cell := range cells {
		if h.keys[i] != nil {
			text = append(appendCell(append(text, h.keys[i]...), cell), ',')
		}
	}
	text[len(text)-1] = '}'
	return text
}
