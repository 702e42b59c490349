package payload

import (
	"strings"
	"time"
)

const (
	errNotDate mismatch = "the value is not a date; write it as 2024-03-09, or give its pattern in column_formats, such as %d/%m/%y"
	errNotTime mismatch = "the value is not a time of day; write it as 07:05:00, or give its pattern in column_formats, such as %H.%M"
	errIsCount mismatch = "the value is a number; say what it counts in column_formats: epoch_days, epoch_seconds, epoch_millis, epoch_micros or excel"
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
// a fraction of a second and text does not, unless the type has a zone.
func convertTemporal(text string, kind typeKind, format Format) ([]byte, error) {
	local, offset, hasZone := cutZone(text)
	parse := parseTimestamp
	if kind == kindTime {
		parse = parseClock
	}
	moment, err := parse(local)
	switch {
	case err != nil && strings.Trim(text, "-.0123456789") == "" && strings.Count(text, ".") <= 1 && strings.LastIndex(text, "-") <= 0:
		return nil, errIsCount
	case err != nil:
		return nil, err
	case kind == kindTimestampTZ && !hasZone:
		return nil, mismatch("the value has no zone offset; use timestamp")
	case kind == kindTimestampTZ:
		moment = moment.Add(-offset).In(time.FixedZone("", int(offset.Seconds())))
	case offset != 0:
		// UTC alone is accepted, since dropping it moves no time.
		return nil, mismatch("the value has a zone offset, which this type cannot hold; use timestamp_tz, or string")
	case kind == kindDate && sinceMidnight(moment) != 0:
		return nil, mismatch("the value has a time of day; use timestamp")
	}
	layout := layoutOf(kind, format)
	return moment.AppendFormat(make([]byte, 0, len(layout)), layout), nil
}

func layoutOf(kind typeKind, format Format) string {
	switch {
	case kind == kindDate:
		return time.DateOnly
	case kind == kindTimestampTZ:
		return time.RFC3339Nano
	case kind == kindTime && format == JSON:
		return "15:04:05.999999999"
	case kind == kindTime:
		return time.TimeOnly
	case format == JSON:
		return "2006-01-02T15:04:05.999999999"
	}
	return time.DateTime
}

// cutZone takes off the Z, UTC or offset that follows a time of day.
func cutZone(text string) (local string, offset time.Duration, hasZone bool) {
	clock := strings.IndexByte(text, ':')
	if clock < 0 {
		return text, 0, false
	}
	at := strings.IndexAny(text[clock:], "+-ZzUu")
	if at < 0 {
		return text, 0, false
	}
	local, zone := strings.TrimSpace(text[:clock+at]), strings.ToUpper(text[clock+at:])
	if zone == "Z" || zone == "UTC" {
		return local, 0, true
	}
	parsed, ok := parseFirst([]string{"-07:00", "-0700", "-07"}, zone)
	if _, seconds := parsed.Zone(); ok && max(seconds, -seconds) <= 18*3600 {
		return local, time.Duration(seconds) * time.Second, true
	}
	return text, 0, false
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
			return time.Time{}, mismatch("the date reads two ways, day first or month first; say which in column_formats, as in %d/%m/%Y or %m/%d/%Y, with %H:%M:%S if it has a time")
		case dayErr == nil:
			return dayFirst, nil
		case monthErr == nil:
			return monthFirst, nil
		}
	}
	return time.Time{}, errNotDate
}

func parseClock(text string) (time.Time, error) {
	if clock, ok := parseFirst(clockLayouts, strings.ToUpper(strings.TrimSpace(text))); ok {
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
