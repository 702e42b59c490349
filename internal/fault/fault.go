// Package fault names every way in which a row can fail to be stored. Each
// failure has a stable code, and each code a kind that says who must act.
package fault

import (
	"errors"
	"fmt"
	"iter"
	"maps"
)

// Code is the stable word that starts an error's text.
type Code string

// The codes. Users match on them, so none is ever renamed.
const (
	NotJSON          Code = "not_json"
	NotARow          Code = "not_a_row"
	ColumnsUnknown   Code = "columns_unknown"
	ColumnsDiffer    Code = "columns_differ"
	BadValue         Code = "bad_value"
	BadDelay         Code = "bad_delay"
	InvalidUTF8      Code = "invalid_utf8"
	IllegalCharacter Code = "illegal_character"
	TooLarge         Code = "too_large"
	TooDeep          Code = "too_deep"
	ProcessorFailed  Code = "processor_failed"
	Refused          Code = "refused"
	// BadMessage is a queue message that cannot be decoded, or whose blob is missing or altered.
	BadMessage Code = "bad_message"

	AuthFailed        Code = "auth_failed"
	QueueNotFound     Code = "queue_not_found"
	QueueUnavailable  Code = "queue_unavailable"
	ContainerNotFound Code = "container_not_found"

	Timeout          Code = "timeout"
	DeadLetterFailed Code = "dead_letter_failed"
)

// Kind says who is at fault, and so whether sending the row again can help.
type Kind int

const (
	// Other is an error that is not ours, such as another output's.
	Other Kind = iota
	// Row means that this row will fail wherever and whenever it is sent.
	Row
	// Destination means that every row will fail until someone acts.
	Destination
	// Retryable means that the row may well be stored if it is sent again.
	Retryable
)

var kinds = map[Code]Kind{
	NotJSON: Row, NotARow: Row, ColumnsUnknown: Row, ColumnsDiffer: Row, BadValue: Row, BadDelay: Row, InvalidUTF8: Row,
	IllegalCharacter: Row, TooLarge: Row, TooDeep: Row, ProcessorFailed: Row, Refused: Row, BadMessage: Row,
	AuthFailed: Destination, QueueNotFound: Destination, QueueUnavailable: Destination, ContainerNotFound: Destination,
	Timeout: Retryable, DeadLetterFailed: Retryable,
}

// Codes yields every code, in no order.
func Codes() iter.Seq[Code] { return maps.Keys(kinds) }

// Kind returns Other for a word that is not a code.
func (c Code) Kind() Kind { return kinds[c] }

// RowMark ends the text of every error of kind Row, so that a fallback
// needs one short test rather than a list of codes.
const RowMark = "[bad row]"

// Error is one line: a code, what happened, and what to do about it. It wraps
// no cause, because a cause may hold a credential or a row's content.
type Error struct {
	Code   Code
	Detail string
}

// New formats an error's detail as fmt.Sprintf does.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	text := string(e.Code) + ": " + e.Detail
	if e.Code.Kind() == Row {
		return text + " " + RowMark
	}
	return text
}

// CodeOf returns an error's code, or "" if it is not ours.
func CodeOf(err error) Code {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed.Code
	}
	return ""
}

// KindOf returns the kind of a non-nil error.
func KindOf(err error) Kind { return CodeOf(err).Kind() }
