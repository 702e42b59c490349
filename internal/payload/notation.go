package payload

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/itchyny/timefmt-go"
)

// notation is an entry of column_formats. It rewrites a value in the spelling that its type reads by itself.
type notation func(text []byte, wasString bool) ([]byte, error)

// The two ways to group digits, each with its decimal mark.
var numberNotations = map[string]notation{
	"1,234.5": groupedNumber("1,234.5", ",", "."),
	"1.234,5": groupedNumber("1.234,5", ".", ","),
}

var epochUnits = map[string]time.Duration{
	"epoch_days": 24 * time.Hour, "epoch_seconds": time.Second, "epoch_millis": time.Millisecond, "epoch_micros": time.Microsecond,
}

func parseNotation(name string, kind typeKind) (notation, error) {
	switch {
	case kind == kindInteger || kind == kindFloat || kind == kindDecimal:
		if number, known := numberNotations[name]; known {
			return number, nil
		}
		return nil, errors.New(`a number's format is "1,234.5" or "1.234,5"`)
	case !kind.isTemporal():
		return nil, errors.New("only a number, date, time or timestamp has a format")
	}

	read := func(text []byte) (time.Time, error) { return fromEpoch(text, epochUnits[name], 1, kind) }
	switch {
	case epochUnits[name] != 0:
	case name == "excel":
		read = func(text []byte) (time.Time, error) { return fromExcel(text, kind) }
	default:
		if err := checkPattern(name, kind); err != nil {
			return nil, err
		}
		read = func(text []byte) (time.Time, error) { return fromPattern(string(text), name) }
	}
	return func(text []byte, _ bool) ([]byte, error) {
		moment, err := read(text)
		if err != nil {
			return nil, err
		}
		if kind == kindTime {
			return moment.AppendFormat(nil, "15:04:05.999999999Z07:00"), nil
		}
		return moment.AppendFormat(nil, time.RFC3339Nano), nil
	}, nil
}

func groupedNumber(name, group, mark string) notation {
	// Groups of two are India's.
	shape := regexp.MustCompile(fmt.Sprintf(`^[+-]?([1-9]\d{0,2}(\%[1]s\d{2,3})*\%[1]s\d{3}|\d*)(\%[2]s\d+)?([eE][+-]?\d+)?$`, group, mark))
	plain := strings.NewReplacer(group, "", mark, ".")
	return func(text []byte, wasString bool) ([]byte, error) {
		switch {
		case !wasString:
			return text, nil
		case len(text) > maxNumberBytes || !shape.Match(text):
			return nil, mismatch("the value is not a number written as " + name + "; mend the value, or its entry in column_formats")
		}
		return []byte(plain.Replace(string(text))), nil
	}
}

const errNoEpoch mismatch = "the value is not in the years 1 to 9999, or for a time not within a day; check the unit in column_formats"

// exact has room for every digit that a number may have.
var exact = apd.BaseContext.WithPrecision(2 * maxNumberBytes)

// fromEpoch reads a count of units since 1970, and rounds it to a multiple of grain.
func fromEpoch(text []byte, unit, grain time.Duration, kind typeKind) (time.Time, error) {
	count, err := parseExact(text)
	if err != nil {
		return time.Time{}, mismatch("the value is not a number, as its entry in column_formats needs; mend one of them")
	}
	var whole, fraction apd.Decimal
	work := apd.MakeErrDecimal(exact)
	work.Mul(count, count, apd.New(int64(unit), -9)).Modf(&whole, &fraction)
	work.RoundToIntegralValue(&fraction, work.Mul(&fraction, &fraction, apd.New(1, 9)))
	seconds, nanoseconds := work.Int64(&whole), work.Int64(&fraction)
	moment := time.Unix(seconds, nanoseconds).UTC().Round(grain)
	const farOutOfRange = 1 << 40
	switch {
	case work.Err() != nil, seconds > farOutOfRange, seconds < -farOutOfRange, moment.Year() < 1, moment.Year() > 9999:
		return moment, errNoEpoch
	case kind == kindTime && (moment.Year() != 1970 || moment.YearDay() != 1):
		return moment, errNoEpoch
	}
	return moment, nil
}

// fromExcel reads days since 1900. Excel keeps them as floats that are good to a millisecond.
func fromExcel(text []byte, kind typeKind) (time.Time, error) {
	moment, err := fromEpoch(text, 24*time.Hour, time.Millisecond, kind)
	if err != nil || kind == kindTime {
		return moment, err
	}
	// Excel counts a 29 February 1900 that never was, so the days before it are off by one.
	const daysTo1970, falseLeapDay = 25569, 60
	switch day := moment.Unix() / 86400; {
	case day < 1 || day == falseLeapDay:
		return moment, mismatch("the value is no day of Excel's calendar; mend the value, or its entry in column_formats")
	case day < falseLeapDay:
		moment = moment.AddDate(0, 0, 1)
	}
	return moment.AddDate(0, 0, -daysTo1970), nil
}

// checkPattern refuses a pattern that cannot give back all that the type holds.
func checkPattern(pattern string, kind typeKind) error {
	model := time.Date(2024, time.March, 19, 19, 5, 0, 0, time.FixedZone("", 3600))
	read, err := timefmt.Parse(timefmt.Format(model, pattern), pattern)
	_, offset := read.Zone()
	switch {
	case strings.Contains(pattern, "%Z") || strings.Contains(pattern, "%+"):
		return errors.New("a zone's name, as %Z reads it, does not give its offset; use %z, or write the name out in the pattern if it is UTC")
	case err != nil || !strings.Contains(pattern, "%"):
		return errors.New(`write a strftime pattern such as "%d/%m/%Y", or epoch_days, epoch_seconds, epoch_millis, epoch_micros or excel`)
	case strings.Contains(pattern, "%s"):
		return errors.New("write epoch_seconds in place of %s")
	case kind != kindTime && (read.Year() != model.Year() || read.YearDay() != model.YearDay()):
		return errors.New("the pattern needs a year, a month and a day, as in %d/%m/%Y")
	case read.Hour() != model.Hour() && (kind == kindTime || read.Hour() != 0):
		return errors.New("the pattern needs the hour as %H, or as %I with %p")
	case kind == kindTimestampTZ && offset == 0:
		return errors.New("the pattern needs %z, since timestamp_tz holds an offset")
	}
	return nil
}

func fromPattern(text, pattern string) (time.Time, error) {
	moment, err := timefmt.Parse(text, pattern)
	// The library reads 31 April as 1 May, and 24 as the year 24.
	rolledOver := moment.Day() <= 3 && significantDigits(text) != significantDigits(timefmt.Format(moment, pattern))
	shortYear := moment.Year() < 1000 && !strings.Contains(text, moment.Format("2006"))
	if err != nil || rolledOver || shortYear {
		return moment, mismatch("the value is not a real date or time written as " + pattern + "; mend the value, or its entry in column_formats")
	}
	return moment, nil
}

func significantDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}
