package payload

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	"github.com/xrash/smetrics"
)

type typeKind int

const (
	kindString typeKind = iota
	kindNull
	kindBoolean
	kindInteger
	kindFloat
	kindDecimal
	kindBytes
	kindDate
	kindTime
	kindTimestamp
	kindTimestampTZ
	kindArray
	kindMap
	kindRow
)

func (k typeKind) isTemporal() bool { return k >= kindDate && k <= kindTimestampTZ }

// columnType is one of SeaTunnel's types.
type columnType struct {
	kind typeKind
	// name is the type's keyword, for errors.
	name             string
	bits             int
	precision, scale int
	// A nil key or element is left as it came.
	key, element *columnType
	members      []rowMember
	// notation is the column's entry in column_formats, or nil.
	notation notation
	// readsBack is true on the way out of a queue, where a value may be in the type's own spelling already.
	readsBack bool
}

type rowMember struct {
	name string
	as   *columnType
}

const (
	maxPrecision = 1000
	maxTypeDepth = 32
)

var scalarTypes = map[string]columnType{
	"string":    {kind: kindString},
	"null":      {kind: kindNull},
	"boolean":   {kind: kindBoolean},
	"tinyint":   {kind: kindInteger, bits: 8},
	"smallint":  {kind: kindInteger, bits: 16},
	"int":       {kind: kindInteger, bits: 32},
	"bigint":    {kind: kindInteger, bits: 64},
	"float":     {kind: kindFloat, bits: 32},
	"double":    {kind: kindFloat, bits: 64},
	"bytes":     {kind: kindBytes},
	"date":      {kind: kindDate},
	"time":      {kind: kindTime},
	"timestamp": {kind: kindTimestamp},

	"timestamp_tz": {kind: kindTimestampTZ},
	"byte":         {kind: kindInteger, bits: 8},
	"short":        {kind: kindInteger, bits: 16},
	"long":         {kind: kindInteger, bits: 64},
}

var (
	untypedScalar = &columnType{kind: kindString}
	untypedArray  = &columnType{kind: kindArray}
	untypedMap    = &columnType{kind: kindMap}
)

// typeAsItCame returns the type that writes an untyped value as text.
func typeAsItCame(kind jsontext.Kind) *columnType {
	switch kind {
	case '[':
		return untypedArray
	case '{':
		return untypedMap
	default:
		return untypedScalar
	}
}

func (t *columnType) isNested() bool {
	return t.kind == kindArray || t.kind == kindMap || t.kind == kindRow
}

// typeParser reads this grammar, with keywords in any letter case:
//
//	type = scalar | decimal(p[,s]) | array<type> | map<type,type> | row<members> | {members}
//	members = name [":"|"="] type {"," members}
type typeParser struct {
	scanner scanner.Scanner
	token   string
	err     error
}

func parseType(text string) (*columnType, error) {
	var p typeParser
	p.scanner.Init(strings.NewReader(text))
	p.scanner.Mode = scanner.ScanIdents | scanner.ScanStrings
	p.scanner.IsIdentRune = func(r rune, _ int) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	p.scanner.Error = func(_ *scanner.Scanner, message string) { p.fail(errors.New(message)) }
	p.take()

	parsed := p.parse(0)
	if p.token != "" {
		p.fail(fmt.Errorf("unexpected %q after the type", p.token))
	}
	return parsed, p.err
}

// fail keeps the first error, so that parsing need not stop to check for one.
func (p *typeParser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *typeParser) take() string {
	taken := p.token
	p.scanner.Scan()
	p.token = p.scanner.TokenText()
	return taken
}

func (p *typeParser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.take()
	return true
}

func (p *typeParser) expect(token, example string) {
	if !p.accept(token) {
		p.fail(fmt.Errorf("expected %q, as in %s", token, example))
	}
}

func (p *typeParser) parse(depth int) *columnType {
	t := &columnType{name: strings.ToLower(p.take())}
	if depth > maxTypeDepth {
		p.fail(fmt.Errorf("the type nests deeper than %d levels", maxTypeDepth))
		return t
	}
	switch t.name {
	case "decimal":
		p.parseDecimal(t)
	case "array":
		const example = "array<int>"
		p.expect("<", example)
		t.kind, t.element = kindArray, p.parse(depth+1)
		p.expect(">", example)
	case "map":
		const example = "map<string, int>"
		p.expect("<", example)
		t.kind, t.key = kindMap, p.parse(depth+1)
		p.expect(",", example)
		t.element = p.parse(depth + 1)
		p.expect(">", example)
		if t.key.isNested() {
			p.fail(errors.New("a map's key cannot be an array, a map or a row"))
		}
	case "row":
		p.expect("<", rowExample)
		p.parseMembers(t, depth, ">")
	case "{":
		p.parseMembers(t, depth, "}")
	default:
		scalar, known := scalarTypes[t.name]
		if !known {
			p.fail(unknownType(t.name))
		}
		t.kind, t.bits = scalar.kind, scalar.bits
	}
	return t
}

// otherNames holds what other systems call a type, where the spelling alone would point to the wrong one.
var otherNames = map[string]string{
	"integer": "int", "int32": "int", "int64": "bigint", "varchar": "string", "char": "string", "text": "string", "datetime": "timestamp",
	"numeric": "decimal", "number": "decimal", "real": "float", "float64": "double", "binary": "bytes", "list": "array", "struct": "row",
}

func unknownType(name string) error {
	const all = "string, boolean, tinyint, smallint, int, bigint, float, double, decimal(p,s), bytes, date, time, timestamp, timestamp_tz, null, array<T>, map<K,V> and row<name T, ...>"
	names := append(slices.Sorted(maps.Keys(scalarTypes)), "decimal", "array", "map", "row")
	likeness := func(other string) float64 { return smetrics.JaroWinkler(name, other, 0.7, 4) }
	nearest := slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(likeness(a), likeness(b)) })
	if likeness(nearest) < 0.8 && otherNames[name] == "" {
		return fmt.Errorf("%q is not a type; the types are %s", name, all)
	}
	return fmt.Errorf("%q is not a type; did you mean %s?", name, cmp.Or(otherNames[name], nearest))
}

func (p *typeParser) parseDecimal(t *columnType) {
	const example = "decimal(10,2)"
	number := func() int {
		n, err := strconv.Atoi(p.take())
		if err != nil {
			p.fail(errors.New("expected a number, as in " + example))
		}
		return n
	}
	p.expect("(", example)
	t.kind, t.precision = kindDecimal, number()
	if p.accept(",") {
		t.scale = number()
	}
	p.expect(")", example+", which needs quotes inside {}")
	if t.precision < 1 || t.precision > maxPrecision || t.scale < 0 || t.scale > t.precision {
		p.fail(fmt.Errorf("a decimal's precision is 1 to %d, and its scale 0 to the precision", maxPrecision))
	}
	t.name = fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
}

const rowExample = "row<id int, name string>"

func (p *typeParser) parseMembers(t *columnType, depth int, closing string) {
	t.kind, t.name = kindRow, "row"
	seen := map[string]bool{}
	for more := true; more && p.err == nil; more = p.accept(",") {
		name := p.take()
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		} else if name == "" || !p.scanner.IsIdentRune([]rune(name)[0], 0) {
			p.fail(errors.New("expected a name, as in " + rowExample))
		}
		if seen[name] {
			p.fail(fmt.Errorf("the row names %q twice", name))
		}
		seen[name] = true
		_ = p.accept(":") || p.accept("=")
		t.members = append(t.members, rowMember{name, p.parse(depth + 1)})
	}
	p.expect(closing, rowExample)
}
