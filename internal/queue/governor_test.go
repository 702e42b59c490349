package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// meter decides, in simulated time, whether the service takes a request.
type meter func(at time.Duration) bool

func tokenBucket(perSecond func(time.Duration) float64, burstSeconds float64) meter {
	tokens, last := perSecond(0)*burstSeconds, time.Duration(0)
	return func(at time.Duration) bool {
		tokens, last = min(perSecond(at)*burstSeconds, tokens+perSecond(at)*(at-last).Seconds()), at
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func perSecondQuota(quota int) meter {
	used := map[time.Duration]int{}
	return func(at time.Duration) bool {
		used[at.Truncate(time.Second)]++
		return used[at.Truncate(time.Second)] <= quota
	}
}

func strayRefusals(share float64) meter {
	random := rand.New(rand.NewPCG(3, 4))
	return func(time.Duration) bool { return random.Float64() >= share }
}

func outage(from, to time.Duration) meter {
	return func(at time.Duration) bool { return at < from || at >= to }
}

func both(first, second meter) meter {
	return func(at time.Duration) bool { return first(at) && second(at) }
}

func steady(perSecond float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return perSecond }
}

// simulate runs clients of 100 slots, 10 ms from the service, for 20 seconds. It
// returns the rate stored from the given second on, and the share of requests refused.
func simulate(clients int, weight float64, from time.Duration, accepts meter) (perSecond, refusedShare float64) {
	const length, tick, roundTrip = 20 * time.Second, 250 * time.Microsecond, 10 * time.Millisecond
	type slot struct {
		began, until, pause time.Duration
		sending, refused    bool
	}
	type client struct {
		governor
		tokens float64
		slots  [100]slot
	}
	random, epoch := rand.New(rand.NewPCG(1, 2)), time.Unix(1e9, 0)
	all := slices.Repeat([]client{{weight: weight}}, clients)
	var stored, requests, refusals float64

	for now := time.Duration(0); now < length; now += tick {
		for _, c := range random.Perm(clients) {
			c := &all[c]
			c.tokens = min(1+c.rate*burstTime.Seconds(), c.tokens+c.rate*tick.Seconds())
			for i := range c.slots {
				switch s := &c.slots[i]; {
				case now < s.until:
				case s.sending:
					c.record(epoch.Add(s.began), epoch.Add(now), s.refused)
					s.sending, s.pause = false, min(max(2*s.pause, 25*time.Millisecond), 2*time.Second)
					if !s.refused {
						s.pause = 0
					}
					s.until = now + time.Duration(float64(s.pause)*(0.5+random.Float64()))
				case c.rate == 0 || c.tokens >= 1:
					c.tokens = max(0, c.tokens-1)
					s.began, s.until, s.sending, s.refused = now, now+roundTrip, true, !accepts(now)
					requests++
					if s.refused {
						refusals++
					} else if now >= from {
						stored++
					}
				}
			}
		}
	}
	return stored / (length - from).Seconds(), refusals / requests
}

func TestGovernorFindsTheRateThatIsAccepted(t *testing.T) {
	t.Run("a sender", func(t *testing.T) { testGovernor(t, senderWeight) })
	t.Run("a reader", func(t *testing.T) { testGovernor(t, readerWeight) })
}

func testGovernor(t *testing.T, weight float64) {
	changesAt5s := func(before, after float64) func(time.Duration) float64 {
		return func(at time.Duration) float64 {
			if at < 5*time.Second {
				return before
			}
			return after
		}
	}
	for _, c := range []struct {
		name                 string
		clients              int
		from                 time.Duration
		accepts              meter
		minRate, mostRefused float64
	}{
		{"a cap of 2000", 1, 0, tokenBucket(steady(2000), 0.05), 1900, 0.05},
		{"a cap of 500", 1, 0, tokenBucket(steady(500), 0.05), 475, 0.05},
		{"a cap of 50", 1, 0, tokenBucket(steady(50), 0.1), 45, 0.4},
		{"a cap with a second's burst", 1, time.Second, tokenBucket(steady(2000), 1), 1900, 0.05},
		{"a cap with hardly any burst", 1, 0, tokenBucket(steady(2000), 0.005), 1900, 0.05},
		{"a quota for each second", 1, 0, perSecondQuota(2000), 1900, 0.05},
		{"two clients under one cap", 2, 0, tokenBucket(steady(2000), 0.05), 1800, 0.05},
		{"a cap and stray refusals", 1, 0, both(strayRefusals(0.02), tokenBucket(steady(2000), 0.05)), 1800, 0.08},
		{"a low cap and stray refusals", 1, 0, both(strayRefusals(0.01), tokenBucket(steady(500), 0.05)), 450, 0.08},
		{"a short outage", 1, 13 * time.Second, both(outage(5*time.Second, 5750*time.Millisecond), tokenBucket(steady(2000), 0.05)), 1900, 0.05},
		{"a low quota for each second", 1, 0, perSecondQuota(500), 475, 0.1},
		{"a low cap with a second's burst", 1, time.Second, tokenBucket(steady(500), 1), 475, 0.05},
		{"a cap that drops", 1, 6 * time.Second, tokenBucket(changesAt5s(2000, 500), 0.05), 475, 0.05},
		{"a cap that lifts", 1, 13 * time.Second, tokenBucket(changesAt5s(500, 1e6), 0.05), 9000, 0.05},
		{"1% stray refusals", 1, 0, strayRefusals(0.01), 9000, 0.02},
		{"2% stray refusals", 1, 0, strayRefusals(0.02), 8000, 0.03},
		{"5% stray refusals", 1, 0, strayRefusals(0.05), 7000, 0.06},
		{"20% stray refusals", 1, 0, strayRefusals(0.2), 3500, 0.21},
	} {
		t.Run(c.name, func(t *testing.T) {
			perSecond, refused := simulate(c.clients, weight, c.from, c.accepts)
			t.Logf("%.0f/s, %.1f%% refused", perSecond, 100*refused)
			assert.GreaterOrEqual(t, perSecond, c.minRate)
			assert.LessOrEqual(t, refused, c.mostRefused)
		})
	}
}
