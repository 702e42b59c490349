package payload

import (
	"bytes"
	"errors"
	"slices"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// typedValue is a value that fits its type: null, a scalar's spelling, or members.
type typedValue struct {
	isNull  bool
	text    []byte
	members []field
}

// mismatch says why a value does not fit its type, and what would.
type mismatch string

func (m mismatch) Error() string { return string(m) }

// inColumn turns a mismatch into the row's error.
func inColumn(f field, err error) error {
	if why, ok := errors.AsType[mismatch](err); ok {
		return fault.New(fault.BadValue, "column %q (%s): %s", f.name, f.as.name, why)
	}
	return err
}

// convert reads a value as this type, and spells it as SeaTunnel does in the given format.
func (t *columnType) convert(parser *parser, v value, format Format) (typedValue, error) {
	kind := v.kind()
	isNested := kind == '{' || kind == '['
	switch {
	case kind == 'n':
		return typedValue{isNull: true}, nil
	case isNested && t.kind == kindString:
		text, err := v.appendJSON(nil)
		return typedValue{text: text}, err
	case isNested && t.isNested():
		return t.convertNested(parser, v, format)
	case isNested:
		return typedValue{}, mismatch("the value is an object or an array; give it a nested type, or string")
	}

	if binary, is := v.native.([]byte); is && t.kind == kindBytes {
		return typedValue{text: binary}, nil
	}
	text, err := v.text()
	if err != nil || t.kind == kindString {
		return typedValue{text: text}, err
	}
	if t.kind != kindBytes {
		text = bytes.TrimSpace(text)
	}
	switch {
	case len(text) == 0:
		return typedValue{isNull: true}, nil
	case t.isNested():
		// A CSV cell holds a nested value as JSON.
		return t.convertNested(parser, value{raw: text}, format)
	}
	converted, err := t.convertNoted(text, kind == '"', format)
	if err == nil {
		return typedValue{text: converted}, nil
	}
	if marker := nullMarkers[string(bytes.ToLower(text))]; marker != "" {
		err = mismatch("the value is " + marker + ", which this type cannot hold; if it means null, list it in the csv input's null_values")
	}
	return typedValue{}, err
}

// nullMarkers holds what exports write for a missing value, by its lowercase form.
var nullMarkers = map[string]string{`\n`: `\N`, "null": "NULL", "nan": "NaN", "na": "NA", "n/a": "N/A", "#n/a": "#N/A", "none": "None", "nat": "NaT", "-": "a dash"}

// convertNoted applies the column's entry in column_formats, if it has one.
func (t *columnType) convertNoted(text []byte, wasString bool, format Format) ([]byte, error) {
	if t.notation == nil {
		return t.convertScalar(text, wasString, format)
	}
	converted, err := t.notation(text, wasString)
	if err == nil {
		converted, err = t.convertScalar(converted, false, format)
	}
	if !t.readsBack {
		return converted, err
	}
	// An output with the same fields has applied the format already.
	spelt, speltErr := t.convertScalar(text, wasString, Text)
	own, ownErr := t.convertScalar(text, wasString, JSON)
	switch {
	case speltErr != nil || ownErr != nil || !bytes.Equal(text, spelt) && !bytes.Equal(text, own):
		return converted, err
	case err == nil && !bytes.Equal(converted, own):
		return nil, mismatch("the value reads one way by column_formats, and another as our output writes it; remove the entry if our output sent it")
	}
	return own, nil
}

func (t *columnType) convertScalar(text []byte, wasString bool, format Format) ([]byte, error) {
	switch t.kind {
	case kindBoolean:
		return convertBoolean(text)
	case kindInteger:
		return convertInteger(text, t.bits, wasString)
	case kindFloat:
		return convertFloat(text, t.bits)
	case kindDecimal:
		return convertDecimal(text, t.precision, t.scale)
	case kindDate, kindTime, kindTimestamp, kindTimestampTZ:
		return convertTemporal(string(text), t.kind, format)
	case kindNull:
		return nil, mismatch("the value is not empty; give the column another type")
	default:
		return text, nil
	}
}

// booleans holds each value's spellings, with its own first.
var booleans = [][][]byte{bytes.Fields([]byte("true 1 t y yes")), bytes.Fields([]byte("false 0 f n no"))}

func convertBoolean(text []byte) ([]byte, error) {
	for _, spellings := range booleans {
		if slices.ContainsFunc(spellings, func(spelling []byte) bool { return bytes.EqualFold(text, spelling) }) {
			return spellings[0], nil
		}
	}
	return nil, mismatch("the value is none of true, false, 1, 0, t, f, y, n, yes and no; map it to one of them")
}

func (t *columnType) convertNested(parser *parser, v value, format Format) (typedValue, error) {
	kind := v.kind()
	switch {
	case t.kind == kindArray && kind != '[':
		return typedValue{}, mismatch("the value is not an array; write it as JSON, such as [1,2]")
	case t.kind == kindMap && kind != '{', kind != '{' && kind != '[':
		return typedValue{}, mismatch(`the value is not an object; write it as JSON, such as {"a":1}`)
	case nestsTooDeep(v.raw):
		return typedValue{}, errTooDeep
	}
	members, err := parser.split(v, nil)
	switch {
	case err != nil && fault.CodeOf(err) == fault.NotJSON:
		return typedValue{}, mismatch("the value is not valid JSON; mend it")
	case err != nil:
		return typedValue{}, err
	case t.kind == kindRow:
		return t.convertRow(parser, members, kind == '{')
	}

	for i := range members {
		members[i].as = t.element
	}
	if t.key != nil && t.key.kind != kindString {
		err = t.key.convertKeys(members, format)
	}
	return typedValue{members: members}, err
}

func (t *columnType) convertKeys(members []field, format Format) (err error) {
	seen := make(map[string]bool, len(members))
	for i := range members {
		if members[i].name, err = t.convertScalar(members[i].name, true, format); err != nil {
			return err
		}
		if seen[string(members[i].name)] {
			return mismatch("two of the map's keys are the same value of the key's type; remove one, or make the keys strings")
		}
		seen[string(members[i].name)] = true
	}
	return nil
}

func (t *columnType) convertRow(parser *parser, given []field, named bool) (typedValue, error) {
	if !named && len(given) != len(t.members) {
		return typedValue{}, mismatch("the array has another length than the row type; give one value for each member")
	}
	members := parser.allocate(len(t.members))
	used := 0
	for i, member := range t.members {
		members[i] = field{value: null, name: []byte(member.name), as: member.as}
		at := i
		// Members nearly always come in the type's order, which needs no search.
		if named && (i >= len(given) || string(given[i].name) != member.name) {
			at = slices.IndexFunc(given, func(f field) bool { return string(f.name) == member.name })
		}
		if at >= 0 {
			members[i].value = given[at].value
			used++
		}
	}
	if used < len(given) {
		return typedValue{}, mismatch("the object has a key that the row type lacks; add it to the type, or drop it in a mapping")
	}
	return typedValue{members: members}, nil
}
