package queue

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"
)

var errNotAList = errors.New("not a list of messages")

// parseList reads the reply to a receive or a peek. That XML has one fixed shape,
// and encoding/xml would take more CPU over it than all the rest of reading does.
// Each text is unescaped in place, so the messages share the body's memory.
func parseList(body []byte) (messages []Received, _ error) {
	list, _, found := element(body, "QueueMessagesList")
	if !found {
		return nil, errNotAList
	}
	for len(bytes.TrimSpace(list)) > 0 {
		var content []byte
		if content, list, found = element(list, "QueueMessage"); !found {
			return nil, errNotAList
		}
		message, isWhole := parseMessage(content)
		if !isWhole {
			return nil, errNotAList
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func parseMessage(content []byte) (message Received, isWhole bool) {
	isWhole = true
	var values [5][]byte
	// All are found before any is unescaped, since that may put a tag in a text.
	for i, name := range [...]string{"MessageId", "PopReceipt", "InsertionTime", "DequeueCount", "MessageText"} {
		var found bool
		values[i], _, found = element(content, name)
		// A peek gives no receipt.
		isWhole = isWhole && (found || name == "PopReceipt") && bytes.IndexByte(values[i], '<') < 0
	}
	for i := 0; isWhole && i < len(values); i++ {
		values[i], isWhole = unescape(values[i])
	}
	inserted, timeErr := time.Parse(http.TimeFormat, string(values[2]))
	count, countErr := strconv.Atoi(string(values[3]))
	message = Received{ID: string(values[0]), Receipt: string(values[1]), Inserted: inserted, DequeueCount: count, Text: values[4]}
	return message, isWhole && timeErr == nil && countErr == nil
}

// element returns the content of the first element of that name, and what follows it.
func element(xml []byte, name string) (content, rest []byte, found bool) {
	_, xml, found = nextTag(xml, "<"+name)
	attributes, xml, _ := bytes.Cut(xml, []byte(">"))
	if !found || bytes.HasSuffix(attributes, []byte("/")) {
		return nil, xml, found
	}
	content, xml, found = nextTag(xml, "</"+name)
	_, rest, _ = bytes.Cut(xml, []byte(">"))
	return content[:len(content):len(content)], rest, found
}

// nextTag cuts around the first tag that has exactly that opening.
func nextTag(xml []byte, opening string) (before, after []byte, found bool) {
	for at := 0; ; {
		next := bytes.Index(xml[at:], []byte(opening))
		if next < 0 {
			return nil, nil, false
		}
		at += next + len(opening)
		if at < len(xml) && (xml[at] == '>' || xml[at] == '/' || xml[at] <= ' ') {
			return xml[:at-len(opening)], xml[at:], true
		}
	}
}

// unescape works in place, since a character is never longer than its reference.
// Unlike an XML parser it leaves a bare CR as it is, because Azurite writes a text's CR so.
func unescape(text []byte) (_ []byte, isValid bool) {
	plain := text[:0]
	for {
		before, after, found := bytes.Cut(text, []byte("&"))
		plain = append(plain, before...)
		if !found {
			return plain, true
		}
		var name []byte
		name, text, found = bytes.Cut(after, []byte(";"))
		character := referenced(name)
		if !found || character < 0 {
			return nil, false
		}
		plain = utf8.AppendRune(plain, character)
	}
}

// referenced returns -1 for a name that stands for no character.
func referenced(name []byte) rune {
	switch string(name) {
	case "quot":
		return '"'
	case "amp":
		return '&'
	case "lt":
		return '<'
	case "gt":
		return '>'
	case "apos":
		return '\''
	}
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	base := 10
	if hex, isHex := bytes.CutPrefix(digits, []byte("x")); isHex {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	if !isNumber || err != nil || !utf8.ValidRune(rune(code)) {
		return -1
	}
	return rune(code)
}
