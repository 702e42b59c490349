package payload

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// layout is what a consumer of text relies on: which field stands where.
type layout struct {
	named bool
	names []string
}

// holdToFirstRow refuses a row whose fields would land in other columns than the
// first row's. While there is no first row, it returns this one's layout.
func (e *Encoder) holdToFirstRow(named bool, fields []field) (*layout, error) {
	if len(fields) == 0 {
		return nil, fault.New(fault.NotARow, "the row has no fields to join; filter such rows out, or set columns")
	}
	if first := e.first.Load(); first != nil {
		return nil, first.compare(named, len(fields), func(i int) []byte { return fields[i].name })
	}
	shape, seen := &layout{named: named}, map[string]bool{}
	for i, f := range fields {
		if named && seen[string(f.name)] {
			return nil, fault.New(fault.ColumnsDiffer, "field %d repeats an earlier field's key; remove or rename one", i+1)
		}
		shape.names, seen[string(f.name)] = append(shape.names, string(f.name)), true
	}
	return shape, nil
}

func (first *layout) compare(named bool, count int, name func(int) []byte) error {
	if count != len(first.names) {
		return fault.New(fault.ColumnsDiffer, "the row has %s, but the first row had %d; set columns", english.Plural(count, "field", ""), len(first.names))
	}
	for i := range count {
		if named != first.named || string(name(i)) != first.names[i] {
			return fault.New(fault.ColumnsDiffer, "field %d has another name than in the first row; set columns", i+1)
		}
	}
	return nil
}

// MaySetColumns reports whether Accept could make this the row whose columns all others must have.
func (f Formatted) MaySetColumns() bool { return f.shape != nil }

// Accept makes the row the first one, or refuses it if another has become that and has other columns.
func (e *Encoder) Accept(row Formatted) error {
	shape := row.shape
	switch {
	case shape == nil:
	case !e.first.CompareAndSwap(nil, shape):
		return e.first.Load().compare(shape.named, len(shape.names), func(i int) []byte { return []byte(shape.names[i]) })
	case shape.named:
		e.notes.Infof("Text columns, from the first row: %.100q", shape.names)
	default:
		e.notes.Infof("Text columns, from the first row: %d unnamed fields", len(shape.names))
	}
	return nil
}

// orderByHeader puts the fields in the header's order, and reports whether the
// header still describes the row. A mapping may have left it stale.
func orderByHeader(fields []field, header []any) bool {
	if len(header) == 0 || len(header) != len(fields) {
		return false
	}
	inOrder := slices.EqualFunc(fields, header, func(f field, name any) bool {
		text, _ := name.(string)
		return text == string(f.name)
	})
	if inOrder {
		return true
	}

	byName := make(map[string]field, len(fields))
	for _, f := range fields {
		byName[string(f.name)] = f
	}
	ordered := make([]field, 0, len(fields))
	for _, name := range header {
		text, _ := name.(string)
		f, has := byName[text]
		if !has {
			return false
		}
		delete(byName, text)
		ordered = append(ordered, f)
	}
	copy(fields, ordered)
	return true
}
