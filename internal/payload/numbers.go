package payload

import (
	"bytes"
	"math"
	"regexp"
	"strconv"

	"github.com/cockroachdb/apd/v3"
)

const (
	errNotNumber  mismatch = "the value is not a number; if it has a decimal comma or grouped digits, set column_formats to \"1.234,5\" or \"1,234.5\""
	errOutOfRange mismatch = "the value is out of the type's range; use a wider type"

	// maxNumberBytes bounds the work on a number, which grows faster than its length.
	maxNumberBytes = 4 * maxPrecision
)

// isPlainNumber rules out what Go reads as a number and people do not: NaN, Inf, hex, underscores.
func isPlainNumber(text []byte) bool {
	return len(text) <= maxNumberBytes && len(bytes.TrimLeft(text, "0123456789+-.eE")) == 0
}

// groupedThousand is one in some countries and a thousand in others.
var groupedThousand = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}\.000$`)

func convertInteger(text []byte, bits int, wasString bool) ([]byte, error) {
	n, err := strconv.ParseInt(string(text), 10, bits)
	if err == nil {
		if first := text[0]; first >= '1' && first <= '9' {
			return text, nil
		}
		return strconv.AppendInt(nil, n, 10), nil
	}
	if wasString && groupedThousand.Match(text) {
		return nil, mismatch("the value reads two ways, since its point may group thousands; set column_formats to \"1.234,5\" if it does, and to \"1,234.5\" if not")
	}

	// Spreadsheets write whole numbers as 30.0 or 1E+3.
	number, err := parseExact(text)
	if err != nil {
		return nil, err
	}
	if number.Exponent < 0 {
		return nil, mismatch("the value has a fraction; use decimal or double")
	}
	if number.Exponent > 19 {
		return nil, errOutOfRange
	}
	plain := number.Append(nil, 'f')
	if _, err := strconv.ParseInt(string(plain), 10, bits); err != nil {
		return nil, errOutOfRange
	}
	return plain, nil
}

// parseExact returns a number with no trailing zeros, and zero with no sign.
func parseExact(text []byte) (*apd.Decimal, error) {
	// The library takes a sign after the point for a digit.
	if !isPlainNumber(text) || bytes.Contains(text, []byte(".-")) || bytes.Contains(text, []byte(".+")) {
		return nil, errNotNumber
	}
	number, _, err := apd.NewFromString(string(text))
	if err != nil {
		return nil, errNotNumber
	}
	number.Reduce(number)
	number.Negative = number.Negative && !number.IsZero()
	return number, nil
}

func convertDecimal(text []byte, precision, scale int) ([]byte, error) {
	number, err := parseExact(text)
	switch {
	case err != nil:
		return nil, err
	case int(-number.Exponent) > scale:
		return nil, mismatch("the value has more decimal places than the type; round it in a mapping, or raise the scale")
	case !number.IsZero() && int(number.NumDigits())+int(number.Exponent) > precision-scale:
		return nil, errOutOfRange
	}
	return number.Append(nil, 'f'), nil
}

// convertFloat spells a number as Java's toString does: plain from 0.001 up to
// ten million, otherwise with an exponent, and always with a decimal point.
func convertFloat(text []byte, bits int) ([]byte, error) {
	if !isPlainNumber(text) {
		return nil, errNotNumber
	}
	f, err := strconv.ParseFloat(string(text), bits)
	switch {
	case math.IsInf(f, 0), err == nil && f == 0 && !spellsZero(text):
		return nil, errOutOfRange
	case err != nil:
		return nil, errNotNumber
	}

	buffer := make([]byte, 0, 32)
	if size := math.Abs(f); f == 0 || size >= 1e-3 && size < 1e7 {
		return withPoint(strconv.AppendFloat(buffer, f, 'f', -1, bits)), nil
	}
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer, f, 'E', -1, bits), []byte("E"))
	power, _ := strconv.Atoi(string(exponent))
	return strconv.AppendInt(append(withPoint(digits), 'E'), int64(power), 10), nil
}

func spellsZero(text []byte) bool {
	rest := bytes.TrimLeft(text, "+-0.")
	return len(rest) == 0 || rest[0] == 'e' || rest[0] == 'E'
}

func withPoint(digits []byte) []byte {
	if bytes.IndexByte(digits, '.') < 0 {
		return append(digits, ".0"...)
	}
	return digits
}
