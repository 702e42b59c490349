package payload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize/english"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// columnSet holds `columns` and `column_types`. It is nil when neither is set.
type columnSet struct {
	columns []*column
	// selects is false when the columns come from column_types alone, and so
	// neither pick nor order a row's fields.
	selects bool
	exact   map[string]int
	// loose holds -1 for a spelling that several columns share.
	loose map[string]int
	notes Notes
}

type column struct {
	// empty is the column as it is written for a row that lacks it.
	empty  field
	warned atomic.Bool
}

func looseName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func newColumnSet(config Config, notes Notes) (*columnSet, error) {
	names, types := config.Columns, config.ColumnTypes
	if len(names) == 0 && len(types) == 0 && len(config.ColumnFormats) == 0 {
		return nil, nil
	}
	typedNames := slices.Sorted(maps.Keys(types))
	set := &columnSet{selects: len(names) > 0, exact: map[string]int{}, loose: map[string]int{}, notes: notes}
	source := "columns"
	if !set.selects {
		names, source = typedNames, "column_types"
	}
	for _, name := range names {
		if err := set.add(name); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}

	for _, name := range typedNames {
		target := set.find(name)
		if target == nil {
			return nil, fmt.Errorf("column_types: %q is not one of columns", name)
		}
		if target.as != nil {
			return nil, fmt.Errorf("column_types: %q is given two types", target.name)
		}
		var err error
		if target.as, err = parseType(types[name]); err != nil {
			return nil, fmt.Errorf("column_types: %q: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(config.ColumnFormats)) {
		target := set.find(name)
		if target == nil || target.as == nil {
			return nil, fmt.Errorf("column_formats: %q has no type; give it one in column_types", name)
		}
		var err error
		if target.as.notation, err = parseNotation(config.ColumnFormats[name], target.as.kind); err != nil {
			return nil, fmt.Errorf("column_formats: %q: %w", name, err)
		}
	}
	return set, nil
}

// find returns nil for a name that is not exactly one column's.
func (s *columnSet) find(name string) *field {
	at, known := s.exact[name]
	if !known {
		at, known = s.loose[looseName(name)]
	}
	if !known || at < 0 {
		return nil
	}
	return &s.columns[at].empty
}

func (s *columnSet) add(name string) error {
	quoted, err := appendQuoted(nil, name)
	if err != nil || looseName(name) == "" {
		return fmt.Errorf("%q is not a name", name)
	}
	if _, repeated := s.exact[name]; repeated {
		return fmt.Errorf("%q is listed twice", name)
	}
	at := len(s.columns)
	s.exact[name] = at
	if _, shared := s.loose[looseName(name)]; shared {
		at = -1
	}
	s.loose[looseName(name)] = at
	s.columns = append(s.columns, &column{empty: field{value: null, name: []byte(name), quotedName: quoted}})
	return nil
}

func (s *columnSet) picks() bool { return s != nil && s.selects }

// match calls found for each field that is a column: the exact matches, and
// then the loose ones for the columns that had none. It returns which columns
// were found.
func (s *columnSet) match(fields []field, found func(column int, f *field)) []bool {
	present, count := make([]bool, len(s.columns)), 0
	for i := range fields {
		if at, is := s.exact[string(fields[i].name)]; is {
			if !present[at] {
				present[at] = true
				count++
			}
			found(at, &fields[i])
		}
	}
	if count == len(s.columns) {
		return present
	}
	exactly := slices.Clone(present)
	for i := range fields {
		if at, is := s.loose[looseName(string(fields[i].name))]; is && at >= 0 && !exactly[at] {
			present[at] = true
			found(at, &fields[i])
		}
	}
	return present
}

// pick returns one field for each configured column.
func (s *columnSet) pick(parser *parser, fields []field, named, isCSV bool) ([]field, error) {
	picked := parser.allocate(len(s.columns))
	if !named {
		if len(fields) != len(s.columns) {
			return nil, fault.New(fault.ColumnsDiffer, "the row has %s, but columns names %d; name each field, or check the delimiter", english.Plural(len(fields), "field", ""), len(s.columns))
		}
		for at, c := range s.columns {
			picked[at] = c.empty
			picked[at].value = fields[at].value
		}
		return picked, nil
	}

	var err error
	present := s.match(fields, func(at int, f *field) {
		if picked[at].name != nil {
			err = fault.New(fault.ColumnsDiffer, "two of the row's keys match column %q; remove or rename one", picked[at].name)
		}
		picked[at] = s.columns[at].empty
		picked[at].value = f.value
	})
	if err != nil {
		return nil, err
	}
	if !slices.Contains(present, true) {
		return nil, fault.New(fault.ColumnsDiffer, "the row has none of the configured columns; check columns against the row's keys")
	}
	for at, c := range s.columns {
		switch {
		case present[at]:
		case isCSV:
			return nil, fault.New(fault.ColumnsDiffer, "the CSV header has no column %q; mend columns, or name the cells by position with column_names", c.empty.name)
		default:
			picked[at] = c.empty
			s.warnOnce(c, "A row lacks column %q, which is written as null")
		}
	}
	return picked, nil
}

// assignTypes gives their types to the fields that column_types names.
func (s *columnSet) assignTypes(fields []field) {
	if s == nil {
		return
	}
	present := s.match(fields, func(at int, f *field) { f.as = s.columns[at].empty.as })
	for at, c := range s.columns {
		if !present[at] {
			s.warnOnce(c, "A row lacks column %q, which column_types names")
		}
	}
}

func (s *columnSet) warnOnce(c *column, format string) {
	if !c.warned.Load() && c.warned.CompareAndSwap(false, true) {
		s.notes.Warnf(format+". This is said once for each column", c.empty.name)
	}
}
