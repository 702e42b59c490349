package scan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// csvHeader is the shape that every row must have.
type csvHeader struct {
	// names is a []any of strings, boxed once for the metadata of every row. It is nil if the cells have no names.
	names any
	// keys holds each column's `"name":`, or nil for a column with no name.
	keys [][]byte
	// A row has from least to width cells. They differ when lines end in a separator.
	least, width int
	keyBytes     int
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
		case strings.ContainsRune(name, 0):
			return h, errors.New("its header holds a zero byte, as binary or UTF-16 with no byte order mark does; if it is text, set " + fieldEncoding + ": utf-16le or utf-16be")
		case !utf8.ValidString(name):
			return h, errors.New("its header is not UTF-8; " + encodingCure)
		case repeated:
			return h, fmt.Errorf("the header repeats the name %.100q, in columns %d and %d; rename one, or set %s", name, earlier+1, i+1, fieldColumnNames)
		}
		columns[name], names = i, append(names, name)
		h.keys[i], h.least = append(appendString(nil, name), ':'), i+1
		h.keyBytes += len(h.keys[i])
	}
	h.names = names
	return h, nil
}

func (h *csvHeader) key(column int) []byte {
	if column < len(h.keys) {
		return h.keys[column]
	}
	return nil
}

// filledWithoutName returns the number, from 1, of a column whose value would be lost, or 0.
func (h *csvHeader) filledWithoutName(cells []string) int {
	for i, cell := range cells {
		if h.names != nil && h.key(i) == nil && strings.TrimSpace(cell) != "" {
			return i + 1
		}
	}
	return 0
}
