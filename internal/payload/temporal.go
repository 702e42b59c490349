package payload

import (
	"strings"
	"time"
)

const (
	errNotDate mismatch = "the value is not a date; write it as 2024-03-09"
	errNotTime mismatch = "the value is not a time of day; write it as 07:05:00"
)

// Dates that read one way only. ISO 8601 comes first, being the commonest.
var dateLayouts = []string{
	time.DateOnly, "2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2006年1月2日",
	"2 Jan 2006", "2-Jan-2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006",
}

// Dates in which either number may be the month.
var eitherWayLayouts = [][2]string{{"2/1/2006", "1/2/2006"}, {"2.1.2006", "1.2.2006"}, {"2-1-2006", "1-2-2006"}}

var clockLayouts = []string{time.TimeOnly, "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}

// convertTemporal spells a date, time or timestamp. As in SeaTunnel, JSON keeps
// a fraction of a second and text does not.
func convertTemporal(text string, kind typeKind, format Format) ([]byte, error) {
	parse, layout := parseTimestamp, time.DateTime
	switch kind {
	case kindDate:
		layout = time.DateOnly
	case kindTime:
		parse, layout = parseClock, time.TimeOnly
	default:
		if format == JSON {
			layout = "2006-01-02T15:04:05"
		}
	}
	if format == JSON && kind != kindDate {
		layout += ".999999999"
	}

	moment, err := parse(text)
	if err != nil {
		return nil, err
	}
	if kind == kindDate && sinceMidnight(moment) != 0 {
		return nil, mismatch("the value has a time of day; use timestamp")
	}
	return moment.AppendFormat(make([]byte, 0, len(layout)), layout), nil
}

func parseTimestamp(text string) (time.Time, error) {
	before, _, ok := strings.Cut(text, ":")
	if !ok {
		return parseDate(text)
	}
	gap := strings.LastIndexAny(before, " Tt")
	if gap < 0 {
		return time.Time{}, errNotDate
	}
	date, err := parseDate(strings.TrimRight(text[:gap], " ,"))
	if err != nil {
		return date, err
	}
	clock, err := parseClock(text[gap+1:])
	return date.Add(sinceMidnight(clock)), err
}

func parseDate(text string) (time.Time, error) {
	if date, ok := parseFirst(dateLayouts, text); ok {
		return date, nil
	}
	for _, layouts := range eitherWayLayouts {
		dayFirst, dayErr := time.Parse(layouts[0], text)
		monthFirst, monthErr := time.Parse(layouts[1], text)
		switch {
		case dayErr == nil && monthErr == nil && !dayFirst.Equal(monthFirst):
			return time.Time{}, mismatch("the date reads two ways, day first or month first; write it as 2024-03-09, or convert it with ts_strptime in a mapping")
		case dayErr == nil:
			return dayFirst, nil
		case monthErr == nil:
			return monthFirst, nil
		}
	}
	return time.Time{}, errNotDate
}

// parseClock accepts UTC as a zone, since dropping it moves no time.
func parseClock(text string) (time.Time, error) {
	text = strings.ToUpper(text)
	for _, utc := range []string{"Z", " UTC", "+00:00", "+0000", "+00"} {
		text = strings.TrimSuffix(text, utc)
	}
	if strings.ContainsAny(text, "+-") {
		return time.Time{}, mismatch("the value has a zone offset, which this type cannot hold; convert it to UTC in a mapping, or use string")
	}
	if clock, ok := parseFirst(clockLayouts, strings.TrimSpace(text)); ok {
		return clock, nil
	}
	return time.Time{}, errNotTime
}

func parseFirst(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

func sinceMidnight(moment time.Time) time.Duration {
	return moment.Sub(moment.Truncate(24 * time.Hour))
}
