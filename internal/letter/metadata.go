package letter

import (
	"encoding/base64"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Metadata is written as plain JSON, so that any tool can read it. JSON alone
// gives back a string, an int, a bool, nil, a list or a map. The name of any
// other type goes in metadata_types, which has the same shape as the metadata.

// encodedKey starts a key that is written in base64, because it is not UTF-8 or starts so itself.
const encodedKey = "base64:"

// appendValue also returns the value's entry in metadata_types, or nil if it needs none.
func appendValue(dst []byte, value any) (_ []byte, types any) {
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case bool, int:
		return fmt.Append(dst, v), nil
	case int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		return fmt.Append(dst, v), fmt.Sprintf("%T", v)
	case float32:
		return appendFloat(dst, float64(v)), "float32"
	case float64:
		return appendFloat(dst, v), "float64"
	case jsonv1.Number:
		return appendString(dst, string(v)), "number"
	case string:
		if !utf8.ValidString(v) {
			return appendBase64(dst, []byte(v)), "string_base64"
		}
		return appendString(dst, v), nil
	case []byte:
		return appendBase64(dst, v), "bytes_base64"
	case time.Time:
		return appendTime(dst, v)
	case []any:
		return appendList(dst, v)
	case map[string]any:
		return appendMap(dst, v)
	}
	// The engine has no other type. One from a plugin is kept as its JSON, or else as text.
	var plain any
	text, err := json.Marshal(value)
	if err == nil {
		plain, err = readValue(jsontext.NewDecoder(strings.NewReader(string(text))), nil)
	}
	if err != nil {
		plain = fmt.Sprint(value)
	}
	return appendValue(dst, plain)
}

func appendFloat(dst []byte, number float64) []byte {
	text := strconv.FormatFloat(number, 'g', -1, 64)
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return appendString(dst, text)
	}
	return append(dst, text...)
}

func appendTime(dst []byte, at time.Time) (_ []byte, types any) {
	text, err := at.MarshalText()
	if _, offset := at.Zone(); err != nil || offset%60 != 0 {
		// RFC 3339 has no form for such a year or zone.
		return fmt.Appendf(dst, `"%d %d %d"`, at.Unix(), at.Nanosecond(), offset), "time_unix"
	}
	return appendString(dst, text), "time"
}

func appendList(dst []byte, list []any) (_ []byte, types any) {
	itemTypes := make([]any, len(list))
	dst = append(dst, '[')
	for i, item := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, itemTypes[i] = appendValue(dst, item)
		if itemTypes[i] != nil {
			types = itemTypes
		}
	}
	return append(dst, ']'), types
}

func appendMap(dst []byte, object map[string]any) (_ []byte, types any) {
	memberTypes := map[string]any{}
	dst = append(dst, '{')
	for i, key := range slices.Sorted(maps.Keys(object)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case !utf8.ValidString(key) || strings.HasPrefix(key, encodedKey):
			dst = appendString(dst, encodedKey+base64.StdEncoding.EncodeToString([]byte(key)))
		case i == 0 && (key == "code" || key == "error"):
			// The same key to any JSON reader, but Cut cannot take it for a letter's opening.
			dst = fmt.Appendf(dst, `"\u%04x%s"`, key[0], key[1:])
		default:
			dst = appendString(dst, key)
		}
		var memberType any
		dst, memberType = appendValue(append(dst, ':'), object[key])
		if memberType != nil {
			memberTypes[key], types = memberType, memberTypes
		}
	}
	return append(dst, '}'), types
}

var errWrongType = errors.New("a value does not have its type")

func readValue(decoder *jsontext.Decoder, types any) (any, error) {
	switch decoder.PeekKind() {
	case '{':
		return readMap(decoder, types)
	case '[':
		return readList(decoder, types)
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if name, isNamed := types.(string); isNamed {
		return parseAs(name, token.String())
	}
	switch token.Kind() {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '0':
		if integer, err := strconv.Atoi(token.String()); err == nil {
			return integer, nil
		}
		return jsonv1.Number(token.String()), nil
	}
	return token.String(), nil
}

func readList(decoder *jsontext.Decoder, types any) ([]any, error) {
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	itemTypes, _ := types.([]any)
	list := []any{}
	for decoder.PeekKind() != ']' {
		var itemType any
		if len(list) < len(itemTypes) {
			itemType = itemTypes[len(list)]
		}
		item, err := readValue(decoder, itemType)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := decoder.ReadToken()
	return list, err
}

func readMap(decoder *jsontext.Decoder, types any) (map[string]any, error) {
	if brace, err := decoder.ReadToken(); err != nil || brace.Kind() != '{' {
		return nil, errWrongType
	}
	memberTypes, _ := types.(map[string]any)
	object := map[string]any{}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		key := name
		if encoded, isEncoded := strings.CutPrefix(name, encodedKey); isEncoded {
			decoded, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return nil, err
			}
			key = string(decoded)
		}
		object[key], err = readValue(decoder, memberTypes[name])
		if err != nil {
			return nil, err
		}
	}
	_, err := decoder.ReadToken()
	return object, err
}

func parseAs(typeName, text string) (any, error) {
	switch typeName {
	case "int8":
		return parseInteger[int8](text)
	case "int16":
		return parseInteger[int16](text)
	case "int32":
		return parseInteger[int32](text)
	case "int64":
		return parseInteger[int64](text)
	case "uint":
		return parseInteger[uint](text)
	case "uint8":
		return parseInteger[uint8](text)
	case "uint16":
		return parseInteger[uint16](text)
	case "uint32":
		return parseInteger[uint32](text)
	case "uint64":
		return parseInteger[uint64](text)
	case "float32":
		number, err := strconv.ParseFloat(text, 32)
		return float32(number), err
	case "float64":
		return strconv.ParseFloat(text, 64)
	case "number":
		return jsonv1.Number(text), nil
	case "string_base64":
		data, err := base64.StdEncoding.DecodeString(text)
		return string(data), err
	case "bytes_base64":
		return base64.StdEncoding.DecodeString(text)
	case "time":
		return time.Parse(time.RFC3339Nano, text)
	case "time_unix":
		var seconds, nanoseconds int64
		var offset int
		_, err := fmt.Sscanf(text, "%d %d %d", &seconds, &nanoseconds, &offset)
		return time.Unix(seconds, nanoseconds).In(time.FixedZone("", offset)), err
	}
	return nil, errWrongType
}

func parseInteger[Integer any](text string) (Integer, error) {
	var integer Integer
	err := json.Unmarshal([]byte(text), &integer)
	return integer, err
}
