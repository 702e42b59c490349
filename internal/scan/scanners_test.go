package scan

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

// scanAll returns "line:row" for each row, "line:!code" for one at fault, and
// the error that ended the file early, if one did.
func scanAll(t *testing.T, open creator, source io.Reader) (rows []string, failure string) {
	scanner, err := open.Create(io.NopCloser(source), func(context.Context, error) error { return nil }, nil)
	require.NoError(t, err)
	for {
		batch, _, err := scanner.NextBatch(t.Context())
		if err == io.EOF { //nolint:errorlint // as the input does
			return rows, ""
		} else if err != nil {
			return rows, err.Error()
		}
		text, _ := batch[0].AsBytes()
		if err := batch[0].GetError(); err != nil {
			text = []byte("!" + fault.CodeOf(err))
		}
		if line, has := batch[0].MetaGet(metaLine); has && len(text) > 0 {
			rows = append(rows, line+":"+string(text))
		} else if len(text) > 0 {
			rows = append(rows, string(text))
		}
	}
}

type scanCase struct {
	name    string
	open    creator
	text    string
	want    []string
	failure string
}

func checkScans(t *testing.T, cases []scanCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			// A pipe may deliver any number of bytes at a time.
			for _, source := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
				rows, failure := scanAll(t, c.open, source)
				assert.Equal(t, c.want, rows)
				assert.Equal(t, c.failure == "", failure == "", failure)
				assert.Contains(t, failure, c.failure)
			}
		})
	}
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func linesOf(delimiter string, limit int) creator {
	return creator{open: func(text io.Reader) nextFunc { return newLineReader(text, delimiter, limit).next }}
}

// csvWith returns the csv scanner with the given fields, in YAML.
func csvWith(t testing.TB, fields string) creator {
	parsed, err := testedCSVSpec.ParseYAML("{"+fields+"}", nil)
	require.NoError(t, err)
	c, err := options.Read(parsed, parseCSVScanner)
	require.NoError(t, err)
	return c
}

var testedCSVSpec = csvScannerSpec()

func TestLines(t *testing.T) {
	plain, both := linesOf("", 100), []string{"1:é", "3:b"}
	checkScans(t, []scanCase{
		{"clean", plain, "é\n\nb\n", both, ""},
		{"CRLF, a BOM and no final newline", plain, "\uFEFFé\r\n\r\nb", both, ""},
		{"UTF-16LE", plain, utf16(unicode.LittleEndian, unicode.UseBOM, "é\r\n\r\nb\r\n"), both, ""},
		{"UTF-16BE", plain, utf16(unicode.BigEndian, unicode.UseBOM, "é\n\nb"), both, ""},
		{"invalid UTF-8 is not replaced", plain, "\uFEFF\xe9\n", []string{"1:\xe9"}, ""},
		{"a CR inside a line", plain, "a\rb\n", []string{"1:a\rb"}, ""},
		{"bare CR line ends", plain, "{}\r{}\r", nil, "bare CR"},
		{"bare CR line ends in a long file", linesOf("", 4), "{}\r{}\r{}\r{}\r", nil, "bare CR"},
		{"long lines", linesOf("", 3), "abc\r\nabcd\n" + strings.Repeat("x", 200_000) + "\nb\nabcdefgh", []string{"1:abc", "2:!too_large", "3:!too_large", "4:b", "5:!too_large"}, ""},
		{"a custom delimiter", linesOf("<>", 3), "a\r<>toolong<>b<", []string{"1:a\r", "2:!too_large", "3:b<"}, ""},
		{"a document", plain, "\n[\n{\"a\":1}\n]", nil, "json_array"},
		{"a document with a row on its first line", plain, "[{\"a\":1},\n{\"a\":2}]", nil, "json_array"},
		{"a wrapped document", plain, "{\"rows\": [\n{\"a\":2}\n]}", nil, "json_array"},
		{"a first row that is only cut short", plain, "{\"a\":1,\n{}", []string{`1:{"a":1,`, "2:{}"}, ""},
		{"a log line", plain, "[info] {\n", []string{"1:[info] {"}, ""},
	})
}

func TestJSONScanners(t *testing.T) {
	array := parseJSONArray(nil)
	documents := jsonReader{}.creator()
	const row = `{"z":12345678901234567890,"a":1.10}`
	checkScans(t, []scanCase{
		{"arrays", array, "\uFEFF[\n {\"z\": 12345678901234567890,\n  \"a\": 1.10},\n [1]\n]\n[][2]", []string{row, "[1]", "2"}, ""},
		{"an array that is cut off", array, "[" + row, []string{row}, "cut short"},
		{"an array that is cut off at a comma", array, "[" + row + ",", []string{row}, "cut short"},
		{"no array", array, row, nil, "not a JSON array"},
		{"documents", documents, row + "\n" + row, []string{row, row}, ""},
		{"a bad document", documents, row + " {secret}", []string{row}, "at byte 37"},
		{"deep nesting", documents, strings.Repeat("[", 100_000), nil, "nests too deep"},
	})
}

func TestCSV(t *testing.T) {
	plain := csvWith(t, "")
	lazy := csvWith(t, "lazy_quotes: true")
	headless := csvWith(t, "parse_header_row: false")
	first, second := `2:{"z":"é","a":"1"}`, `3:{"z":"b","a":""}`
	both := []string{first, second}
	checkScans(t, []scanCase{
		{"clean", plain, "z,a\né,1\nb,\n", both, ""},
		{"a spreadsheet's", plain, "\uFEFF\"z\";\"a\"\r\né;1\r\nb;\r\n;\r\n;", both, ""},
		{"Excel's Unicode text", plain, utf16(unicode.LittleEndian, unicode.UseBOM, "z\ta\r\né\t1\r\nb\t\r\n"), both, ""},
		{"a separator at the end of every line", plain, "z,a,\né,1,\nb,,\n", both, ""},
		{"spaces around names", plain, " z , \"a\"\né,1\nb,\n", both, ""},
		{"an empty first column", plain, ",z,a\n,é,1\n,b,\n", both, ""},
		{"blank lines above the header", plain, "\n;;\n \nz;a\né;1", []string{`5:{"z":"é","a":"1"}`}, ""},
		{"commas in the values of a ; file", plain, "z;a\n1,5;2,5,1\n1,5;2,5,1", []string{`2:{"z":"1,5","a":"2,5,1"}`, `3:{"z":"1,5","a":"2,5,1"}`}, ""},
		{"a comma in a quoted name", plain, "\"z,\n,y\";a\n1;2", []string{`3:{"z,\n,y":"1","a":"2"}`}, ""},
		{"a cell over two lines", plain, "z,a\n\"x\r\n\"\"y\",1\nb,2", []string{`2:{"z":"x\n\"y","a":"1"}`, `4:{"z":"b","a":"2"}`}, ""},
		{"one column", plain, "z\na;b\nc", []string{`2:{"z":"a;b"}`, `3:{"z":"c"}`}, ""},
		{"only a header", plain, "z,a", nil, ""},
		{"nothing", plain, "", nil, ""},
		{"a configured delimiter", csvWith(t, "custom_delimiter: '|'"), "z,y|a\n1|2", []string{`2:{"z,y":"1","a":"2"}`}, ""},
		{"no header", headless, "a;1\nb\nc;3", []string{`1:["a","1"]`, "2:!columns_differ", `3:["c","3"]`}, ""},

		{"ragged rows", plain, "z,a\nDoe, Jo,\nb,\nc\n", []string{"2:!columns_differ", second, "4:!columns_differ"}, ""},
		{"padded rows", csvWith(t, "pad_short_rows: true"), "z,a\né,1\nb\n1,2,3", append(both, "4:!columns_differ"), ""},
		{"a late value with no name", plain, "z,a,\né,1,\nb,,note", []string{first, "3:!columns_differ"}, ""},
		{"a stray quote", plain, "z,a\n5\" disk,1\nb,", []string{"2:!bad_value", second}, ""},
		{"a stray quote with lazy_quotes", lazy, "z\n5\" disk", []string{`2:{"z":"5\" disk"}`}, ""},
		{"a lazy quote that swallows rows", lazy, "z,a\né,1\n1,\"Big\" nail\n2,screw\n", []string{first, "3:!bad_value"}, ""},
		{"a proper cell of two lines with lazy_quotes", lazy, "z,a\n\n\"x\n\"\"y\",1\n5\",2", []string{`3:{"z":"x\n\"y","a":"1"}`, `5:{"z":"5\"","a":"2"}`}, ""},
		{"a quote that is never closed", plain, "z,a\né,1\n\"b,\nc,3", []string{first, "3:!bad_value"}, ""},
		{"Latin-1", plain, "z,a\n\xe9,1\nb,", []string{"2:!invalid_utf8", second}, ""},

		{"a title", plain, "Staff\nz;a\né;1", nil, "line 1 looks like a title"},
		{"a title of two lines", plain, "Staff\nMarch\n\nz,a\né,1", nil, "title"},
		{"a spreadsheet's title", plain, "Staff,\n,\nz,a\né,1", nil, "title"},
		{"a title with a comma", plain, "Staff, March\nz,a,b\né,1,2", nil, "title"},
		{"a sep= line", plain, "sep=;\nz;a\né;1", []string{`3:{"z":"é","a":"1"}`}, ""},
		{"a repeated name", plain, "z,a, z\n1,2,3", nil, `repeats the name "z", in columns 1 and 3`},
		{"a filled column with no name", plain, ",z,a\n0,é,1\n1,b,", nil, "column 1 has a value, but no name"},
		{"bare CR line ends", plain, "z,a\ré,1\r", nil, "bare CR"},
		{"a Latin-1 header", plain, "\xe9,a\n1,2", nil, "not UTF-8"},
		{"UTF-16 with no BOM", plain, utf16(unicode.LittleEndian, unicode.IgnoreBOM, "z,a\r\n1,2"), nil, "encoding: utf-16le"},
		{"pipes", plain, "z|a\n1|2", []string{`2:{"z":"1","a":"2"}`}, ""},
		{"two possible delimiters", plain, "z,y;a\n1;2", nil, "set custom_delimiter"},
		{"decimal commas with no header", headless, "1,5;2,5", nil, "set custom_delimiter"},
	})
}

func TestExports(t *testing.T) {
	plain, both := csvWith(t, ""), []string{`2:{"a":"1","b":"x"}`, `3:{"a":"2","b":"y"}`}
	headless := csvWith(t, "parse_header_row: false")
	checkScans(t, []scanCase{
		{"a sep= line in quotes", plain, "\"sep=|\"\r\na,|b\r\n1|x", []string{`3:{"a,":"1","b":"x"}`}, ""},
		{"a sep= line above a title", csvWith(t, "skip_rows: 2"), "sep=;\nTitle \"\na;b\n1;x", []string{`4:{"a":"1","b":"x"}`}, ""},
		{"a title's cure", plain, "sep=;\nTitle\n\na;b\n1;x\n2;y\n", nil, "skip_rows: 3"},
		{"a title above pipes", plain, "Title\na|b\n1|x\n2|y\n", nil, "skip_rows: 1"},
		{"0x01 beside commas, with no header", headless, "1,5\x01x\n", []string{`1:["1,5","x"]`}, ""},
		{"a space after each tab", plain, "a\t b\n1\t x\n2\t y", both, ""},
		{"spaces on both sides", plain, "a | b\n1 | x\n2 | y", both, ""},
		{"a space after only some", plain, "a, b,c\n1, x,y", []string{`2:{"a":"1","b":" x","c":"y"}`}, ""},
		{"psql's rule and count", plain, " a | b \n---+---\n 1 | x\n(1 row)\n", []string{"2:!not_a_row", `3:{"a":"1","b":"x"}`, "4:!not_a_row"}, ""},
		{"dashes as values", plain, "a,b\n-,-\n--,--", []string{`2:{"a":"-","b":"-"}`, `3:{"a":"--","b":"--"}`}, ""},
		{"a real cell of two lines in TSV", plain, "a\tb\n1\t\"x\ny\"", []string{`2:{"a":"1","b":"x\ny"}`}, ""},
		{"lines joined on request", csvWith(t, "quoting: rfc4180"), "a\tb\n1\t\"x\n2\ty\"", []string{`2:{"a":"1","b":"x\n2\ty"}`}, ""},
		{"an odd first row sets no width", headless, "1,x,z\n2,y\n3,z", []string{"1:!columns_differ", `2:["2","y"]`, `3:["3","z"]`}, ""},
		{"names for a file with no header", csvWith(t, "parse_header_row: false, column_names: [a, b]"), "\n1,x,\n2,y,\n3", append(both, "4:!columns_differ"), ""},
		{"names for a header that repeats one", csvWith(t, "column_names: [a, b]"), "n,n\n1,x\n2,y", both, ""},
		{"too few names", csvWith(t, "column_names: [a]"), "n,m\n1,x", nil, "column_names has 1"},
		{"GBK", csvWith(t, "encoding: gbk"), "a\n\xba\xbc\n\x81\n", []string{`2:{"a":"杭"}`, "3:!invalid_utf8"}, ""},
		{"UTF-16 with no mark", csvWith(t, "encoding: utf-16le"), utf16(unicode.LittleEndian, unicode.IgnoreBOM, "a,b\n1,x\n2,y"), both, ""},
	})
	for start, want := range map[string]string{"PK\x03\x04": "workbook", "\xd0\xcf\x11\xe0": "workbook", "PAR1\x15": "Parquet", "\x1f\x8b\x08": "gzip"} {
		for _, open := range []creator{plain, linesOf("", 100), parseJSONArray(nil)} {
			_, failure := scanAll(t, open, strings.NewReader(start+"\n"))
			assert.Contains(t, failure, want)
		}
	}
}

func TestAFailedReadYieldsNoPartialRow(t *testing.T) {
	for _, open := range []creator{linesOf("", 100), csvWith(t, "parse_header_row: false")} {
		rows, failure := scanAll(t, open, io.MultiReader(strings.NewReader("1,a\n2,b\n3,cut"), iotest.ErrReader(errors.New("disk fault"))))
		assert.Len(t, rows, 2)
		assert.Equal(t, "disk fault", failure)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestAnEndlessRowIsRefused(t *testing.T) {
	documents := jsonReader{}.creator()
	for start, open := range map[string]creator{"a,b\n1,2\n\"": csvWith(t, ""), "": csvWith(t, "parse_header_row: false"), `"`: documents} {
		_, failure := scanAll(t, open, io.MultiReader(strings.NewReader(start), endless('x')))
		assert.Contains(t, failure, "too_large")
	}
}

func FuzzLines(f *testing.F) {
	f.Add("abc||defghi||j|", "||", 3)
	f.Add("a\n\nbcd", "\n", 2)
	f.Fuzz(func(t *testing.T, text, delimiter string, limit int) {
		text = "." + text // Keeps a byte order mark out.
		if delimiter == "" || limit < 1 || limit > 1000 {
			return
		}
		var want []string
		for i, line := range strings.Split(text, delimiter) {
			if len(line) > limit {
				line = "!too_large"
			}
			if line != "" {
				want = append(want, fmt.Sprintf("%d:%s", i+1, line))
			}
		}
		rows, failure := scanAll(t, linesOf(delimiter, limit), iotest.OneByteReader(strings.NewReader(text)))
		require.Empty(t, failure)
		require.Equal(t, want, rows)
	})
}

// Each line of a file is in a row, is blank, or stands above the first row, unless the whole file fails.
func FuzzCSV(f *testing.F) {
	f.Add("a;b;\n\"1\"\"\";2;\n3", uint8(1))
	f.Add("Title\n\n,a\tb\r\n", uint8(2))
	f.Add("sep=|\na| b\n\"1\n2\"| \"x\n\n,\n3|4", uint8(7))
	f.Add("a\tb\n1\t\"x\n2\ty\"\n", uint8(1))
	var scanners []creator
	for mode := range 8 {
		scanners = append(scanners, csvWith(f, fmt.Sprintf("parse_header_row: %t, pad_short_rows: %t, %s", mode&1 > 0, mode&2 > 0,
			[]string{"", "lazy_quotes: true", "quoting: none", "quoting: rfc4180"}[mode/2])))
	}
	f.Fuzz(func(t *testing.T, text string, mode uint8) {
		next := scanners[mode%8].open(strings.NewReader(text))
		lines, covered := strings.Split(text, "\n"), -1
		for {
			message, err := next()
			if err != nil && err != io.EOF { //nolint:errorlint // as the input does
				return
			}
			start := len(lines)
			if err == nil {
				line, _ := message.MetaGetMut(metaLine)
				start = line.(int) - 1
			}
			if covered < 0 && (mode&1 > 0 || isPreamble(lines[:start])) {
				covered = start
			}
			require.GreaterOrEqual(t, start, covered, "rows overlap")
			require.Empty(t, strings.Trim(strings.Join(lines[max(covered, 0):start], ""), "\r"), "lines are lost")
			if err != nil {
				return
			}
			covered = start + linesIn(t, message)
			if message.GetError() == nil && linesIn(t, message) == 0 {
				// A blank row may be white space in quotes, over any number of lines.
				for covered++; covered < len(lines) && strings.Count(strings.Join(lines[start:covered], ""), `"`)%2 == 1 && mode%8/2 != 2; {
					covered++
				}
			}
		}
	})
}

func isPreamble(lines []string) bool {
	return !slices.ContainsFunc(lines, func(line string) bool { return strings.Trim(line, "\r") != "" && !separatorLine.MatchString(line) })
}

// linesIn counts a row's lines by its own content, and returns 0 for a blank row.
func linesIn(t *testing.T, message *service.Message) int {
	content, _ := message.AsBytes()
	if message.GetError() != nil || len(content) == 0 {
		return min(len(content), 1) + bytes.Count(content, []byte("\n"))
	}
	count, decoder := 1, jsontext.NewDecoder(bytes.NewBuffer(content))
	for {
		token, err := decoder.ReadToken()
		if err == io.EOF { // A wrapped EOF is a cut-off value
			return count
		}
		require.NoError(t, err)
		if kind, length := decoder.StackIndex(decoder.StackDepth()); kind == '[' || length%2 == 0 {
			count += strings.Count(token.String(), "\n")
		}
	}
}
