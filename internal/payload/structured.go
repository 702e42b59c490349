package payload

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

func structuredValue(native any) (value, error) {
	switch native.(type) {
	case map[string]any, []any:
		return value{native: native}, nil
	}
	raw, err := appendStructured(nil, native, 0)
	return value{raw: raw, native: native}, err
}

func (p *parser) splitStructured(native any, header []any) (fields []field, err error) {
	switch native := native.(type) {
	case []any:
		fields = p.allocate(len(native))
		for i, element := range native {
			if fields[i].value, err = structuredValue(element); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		fields = p.allocate(len(native))
		for i, key := range keysOf(native, header) {
			fields[i].name = []byte(key)
			if fields[i].quotedName, err = appendQuoted(nil, key); err != nil {
				return nil, err
			}
			if fields[i].value, err = structuredValue(native[key]); err != nil {
				return nil, err
			}
		}
	}
	return fields, nil
}

// keysOf returns a map's keys: in the header's order if it names each of them
// once, and otherwise sorted.
func keysOf(object map[string]any, header []any) []string {
	if len(header) == len(object) {
		keys := make([]string, 0, len(header))
		seen := make(map[string]bool, len(header))
		for _, name := range header {
			key, _ := name.(string)
			if _, has := object[key]; has && !seen[key] {
				keys, seen[key] = append(keys, key), true
			}
		}
		if len(keys) == len(object) {
			return keys
		}
	}
	return slices.Sorted(maps.Keys(object))
}

// appendStructured writes JSON as the engine would, except that it refuses
// what the engine drops or replaces in silence: NaN and invalid UTF-8.
func appendStructured(dst []byte, native any, depth int) (_ []byte, err error) {
	switch native := native.(type) {
	case string:
		return appendQuoted(dst, native)
	case int64:
		return strconv.AppendInt(dst, native, 10), nil
	case bool:
		return strconv.AppendBool(dst, native), nil
	case json.Number:
		if raw := jsontext.Value(native); raw.Kind() == '0' && raw.IsValid() {
			return append(dst, raw...), nil
		}
	case json.RawMessage:
		// The engine's json_array scanner yields these, with their keys in order.
		root, err := rootOf(Row{Bytes: native})
		if err != nil {
			return nil, err
		}
		return root.appendJSON(dst)
	case []any:
		if depth >= maxDepth {
			return nil, errTooDeep
		}
		dst = append(dst, '[')
		for i, element := range native {
			if dst, err = appendStructured(appendComma(dst, i), element, depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case map[string]any:
		if depth >= maxDepth {
			return nil, errTooDeep
		}
		dst = append(dst, '{')
		for i, key := range keysOf(native, nil) {
			if dst, err = appendQuoted(appendComma(dst, i), key); err != nil {
				return nil, err
			}
			if dst, err = appendStructured(append(dst, ':'), native[key], depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}

	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(native) != nil {
		return nil, fault.New(fault.BadValue, "the row holds a %T that JSON cannot hold, such as NaN or infinity; replace it in the mapping", native)
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}

func appendQuoted[S string | []byte](dst []byte, text S) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return nil, notUTF8([]byte(text))
	}
	return dst, nil
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}
