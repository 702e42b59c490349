package payload

import "encoding/base64"

// appendJSONObject writes a row's fields as a compact object.
func appendJSONObject(dst []byte, parser *parser, fields []field) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, f := range fields {
		dst = append(append(appendComma(dst, i), f.quotedName...), ':')
		if dst, err = appendJSONValue(dst, parser, f); err != nil {
			return nil, inColumn(f, err)
		}
	}
	return append(dst, '}'), nil
}

func appendJSONValue(dst []byte, parser *parser, f field) ([]byte, error) {
	if f.as == nil {
		if kind := f.kind(); kind == '{' || kind == '[' {
			return f.appendJSON(dst)
		}
		return append(dst, f.raw...), nil
	}

	typed, err := f.as.convert(parser, f.value, JSON)
	switch {
	case err != nil:
		return nil, err
	case typed.isNull:
		return append(dst, null.raw...), nil
	}
	switch f.as.kind {
	case kindString, kindDate, kindTime, kindTimestamp, kindTimestampTZ:
		return appendQuoted(dst, typed.text)
	case kindBytes:
		if f.as.readsBack {
			return appendQuoted(dst, typed.text) // It is in base64 already.
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), typed.text), '"'), nil
	case kindArray:
		return appendJSONMembers(dst, parser, typed.members, "[]")
	case kindMap, kindRow:
		return appendJSONMembers(dst, parser, typed.members, "{}")
	default:
		return append(dst, typed.text...), nil
	}
}

func appendJSONMembers(dst []byte, parser *parser, members []field, brackets string) (_ []byte, err error) {
	dst = append(dst, brackets[0])
	for i, member := range members {
		dst = appendComma(dst, i)
		if brackets == "{}" {
			if dst, err = appendQuoted(dst, member.name); err != nil {
				return nil, err
			}
			dst = append(dst, ':')
		}
		if dst, err = appendJSONValue(dst, parser, member); err != nil {
			return nil, err
		}
	}
	return append(dst, brackets[1]), nil
}
