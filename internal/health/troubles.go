package health

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

// Trouble is summed up soon after it starts, and then at a slower pace.
const firstSummaryAfter, summaryInterval = 2 * time.Second, 30 * time.Second

// Troubles sums up retries and failures in the log, where a line for each would flood it.
// The lock guards the fields below it, and summary is nil while there is nothing to say.
type Troubles struct {
	log     *service.Logger
	retries *service.MetricCounter
	// failures is what the component calls the things that Failed counts.
	failures string

	mu                 sync.Mutex
	since, lastSummary time.Time
	retried, failed    fault.Tally
	latest             string
	summary            *time.Timer
}

// NewTroubles takes a name for the failures, such as "rows rejected".
func NewTroubles(resources *service.Resources, failures string) *Troubles {
	t := &Troubles{log: resources.Logger(), retries: resources.Metrics().NewCounter("azure_queue_retries", "reason"), failures: failures}
	for _, reason := range []storage.Reason{storage.Throttled, storage.ServerError, storage.Network, storage.Stalled} {
		t.retries.Incr(0, string(reason))
	}
	return t
}

// Retrying implements storage.Observer.
func (t *Troubles) Retrying(reason storage.Reason, detail string) {
	t.retries.Incr(1, string(reason))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note(detail)
	t.retried[string(reason)]++
}

// Failed counts failures that share an error.
func (t *Troubles) Failed(err error, count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.note(err.Error())
	t.failed[string(fault.CodeOf(err))] += int64(count)
}

func (t *Troubles) note(text string) {
	t.latest = text
	if t.summary == nil {
		t.since, t.retried, t.failed = time.Now(), fault.Tally{}, fault.Tally{}
		t.summary = time.AfterFunc(max(firstSummaryAfter, summaryInterval-time.Since(t.lastSummary)), t.summarize)
	}
}

func (t *Troubles) summarize() {
	t.mu.Lock()
	var parts []string
	if n := t.retried.Total(); n > 0 {
		parts = append(parts, fmt.Sprintf("retries: %d (%s)", n, t.retried))
	}
	if n := t.failed.Total(); n > 0 {
		parts = append(parts, fmt.Sprintf("%s: %d (%s)", t.failures, n, t.failed))
	}
	line := fmt.Sprintf("In the last %s, %s; the latest: %s", time.Since(t.since).Round(time.Second), strings.Join(parts, ", "), t.latest)
	t.summary, t.lastSummary = nil, time.Now()
	t.mu.Unlock()
	t.log.Warn(line)
}

// Close drops a summary that is due.
func (t *Troubles) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.summary != nil {
		t.summary.Stop()
	}
}
