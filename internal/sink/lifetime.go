package sink

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/options"
)

const (
	day = 24 * time.Hour
	// week is both the service's default lifetime and its longest delay.
	week = 7 * day

	delayAdvice = "a duration such as 30s, up to 7 days and below ttl, which is 7 days by default"
)

// parseDuration reads Go's durations and, in front of them, days: "7d", "1d12h".
func parseDuration(text string) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	var days uint64
	if before, after, found := strings.Cut(text, "d"); found {
		var err error
		if days, err = strconv.ParseUint(before, 10, 16); err != nil {
			return 0, false
		}
		text = "0s" + after
	}
	rest, err := time.ParseDuration(text)
	total := time.Duration(days)*day + rest
	return total, err == nil && total >= 0 && total.Seconds() <= math.MaxInt32
}

// wholeSeconds rounds up, so that a message neither shows nor expires early.
func wholeSeconds(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }

func parseTTL(r *options.Reader) int32 {
	if !r.Has(fieldTTL) {
		return 0
	}
	text := strings.ToLower(strings.TrimSpace(r.Text(fieldTTL, "never")))
	if text == "never" {
		return -1
	}
	ttl, ok := parseDuration(text)
	if !ok || ttl < time.Second {
		r.Fail(fieldTTL, "must be a duration of at least 1s, such as 90m or 30d, or never")
	}
	return wholeSeconds(ttl)
}

// delayRule gives each row its visibility delay.
type delayRule struct {
	// expression is nil when all rows have the fixed delay.
	expression  *service.InterpolatedString
	fixed, most int32
}

func parseDelay(r *options.Reader, ttlSeconds int32) delayRule {
	rule := delayRule{most: wholeSeconds(week)}
	switch {
	case ttlSeconds == 0:
		rule.most--
	case ttlSeconds > 0:
		rule.most = min(rule.most, ttlSeconds-1)
	}
	if !r.Has(fieldDelay) {
		return rule
	}

	expression := r.Get(r.FieldInterpolatedString, fieldDelay)
	if expression == nil {
		return rule
	}
	text, isStatic := expression.Static()
	if !isStatic {
		rule.expression = expression
		return rule
	}
	var ok bool
	if rule.fixed, ok = rule.parse(text); !ok {
		r.Fail(fieldDelay, "must be "+delayAdvice)
	}
	return rule
}

func (r delayRule) parse(text string) (seconds int32, ok bool) {
	if text == "" {
		return 0, true
	}
	delay, ok := parseDuration(text)
	return wholeSeconds(delay), ok && wholeSeconds(delay) <= r.most
}

// of leaves the value out of its error, since it comes from the row.
func (r delayRule) of(message *service.Message) (int32, error) {
	if r.expression == nil {
		return r.fixed, nil
	}
	text, err := r.expression.TryString(message)
	seconds, ok := r.parse(text)
	if err != nil || !ok {
		return 0, fault.New(fault.BadDelay, `visibility_delay must give %s; give rows that lack one a default, as in ${! @delay.or("0s") }`, delayAdvice)
	}
	return seconds, nil
}
