package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// scanAll returns "line:row" for each row, "line:!code" for one at fault, and
// the error that ended the file early, if one did.
func scanAll(t *testing.T, open openFunc, source io.Reader) (rows []string, failure string) {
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
	open    openFunc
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

func linesOf(delimiter string, limit int) openFunc {
	return func(text io.Reader) nextFunc { return newLineReader(text, delimiter, limit, false).next }
}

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
	array, _ := jsonOpener(true)(nil)
	documents, _ := jsonOpener(false)(nil)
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
	options := func(change func(*csvOptions)) openFunc {
		o := csvOptions{hasHeader: true, delimiterField: fieldDelimiter}
		change(&o)
		return o.open
	}
	plain := options(func(*csvOptions) {})
	lazy := options(func(o *csvOptions) { o.lazyQuotes = true })
	headless := options(func(o *csvOptions) { o.hasHeader = false })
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
		{"a configured delimiter", options(func(o *csvOptions) { o.delimiter = '|' }), "z,y|a\n1|2", []string{`2:{"z,y":"1","a":"2"}`}, ""},
		{"no header", headless, "a;1\nb\nc;3", []string{`1:["a","1"]`, "2:!columns_differ", `3:["c","3"]`}, ""},

		{"ragged rows", plain, "z,a\nDoe, Jo,\nb,\nc\n", []string{"2:!columns_differ", second, "4:!columns_differ"}, ""},
		{"padded rows", options(func(o *csvOptions) { o.padShortRows = true }), "z,a\né,1\nb\n1,2,3", append(both, "4:!columns_differ"), ""},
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
		{"a sep= line", plain, "sep=;\nz;a\né;1", nil, "sep="},
		{"a repeated name", plain, "z,a, z\n1,2,3", nil, `repeats the name "z", in columns 1 and 3`},
		{"a filled column with no name", plain, ",z,a\n0,é,1\n1,b,", nil, "column 1 has a value, but no name"},
		{"bare CR line ends", plain, "z,a\ré,1\r", nil, "bare CR"},
		{"a Latin-1 header", plain, "\xe9,a\n1,2", nil, "not UTF-8"},
		{"UTF-16 with no BOM", plain, utf16(unicode.LittleEndian, unicode.IgnoreBOM, "z,a\r\n1,2"), nil, "not UTF-8"},
		{"pipes", plain, "z|a\n1|2", nil, "set delimiter"},
		{"two possible delimiters", plain, "z,y;a\n1;2", nil, "set delimiter"},
		{"decimal commas with no header", headless, "1,5;2,5", nil, "set delimiter"},
	})
}

func TestAFailedReadYieldsNoPartialRow(t *testing.T) {
	for _, open := range []openFunc{linesOf("", 100), csvOptions{}.open} {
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
	documents, _ := jsonOpener(false)(nil)
	for start, open := range map[string]openFunc{"a,b\n1,2\n\"": csvOptions{hasHeader: true}.open, "": csvOptions{}.open, `"`: documents} {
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

func FuzzCSV(f *testing.F) {
	f.Add("a;b;\n\"1\"\"\";2;\n3", true, false)
	f.Add("Title\n\n,a\tb\r\n", false, true)
	f.Fuzz(func(t *testing.T, text string, hasHeader, lenient bool) {
		rows, _ := scanAll(t, csvOptions{hasHeader: hasHeader, lazyQuotes: lenient, padShortRows: lenient}.open, strings.NewReader(text))
		for _, row := range rows {
			_, content, _ := strings.Cut(row, ":")
			require.True(t, content[0] == '!' || json.Valid([]byte(content)), row)
		}
	})
}
