package sink

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/catalog"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/health"
)

const gaugeLag = 20 * time.Millisecond

// report turns one output's work into metrics and log lines. The lock guards rejections, and the gauge.
type report struct {
	*health.Troubles
	log *service.Logger

	messages, rows, skips, letters counter
	rowsRejected                   *service.MetricCounter
	latency                        *service.MetricTimer
	inFlight                       *service.MetricGauge
	sending                        atomic.Int64
	showDue                        atomic.Bool

	mu         sync.Mutex
	rejections fault.Tally
}

// counter is a metric whose total can be read back.
type counter struct {
	metric *service.MetricCounter
	total  atomic.Int64
}

func (c *counter) add(n int) {
	c.metric.Incr(int64(n))
	c.total.Add(int64(n))
}

func newReport(resources *service.Resources) *report {
	metrics := resources.Metrics()
	r := &report{
		Troubles:     health.NewTroubles(resources, "rows rejected"),
		log:          resources.Logger(),
		messages:     counter{metric: metrics.NewCounter("azure_queue_messages_sent")},
		rows:         counter{metric: metrics.NewCounter("azure_queue_rows_sent")},
		skips:        counter{metric: metrics.NewCounter(catalog.MetricRowsSkipped)},
		letters:      counter{metric: metrics.NewCounter("azure_queue_rows_dead_lettered")},
		rowsRejected: metrics.NewCounter("azure_queue_rows_rejected", "code"),
		latency:      metrics.NewTimer("azure_queue_send_latency_ns"),
		inFlight:     metrics.NewGauge("azure_queue_in_flight"),
		rejections:   fault.Tally{},
	}
	// An alert sees a rise only in a series that was there before.
	for _, c := range []*counter{&r.messages, &r.rows, &r.skips, &r.letters} {
		c.add(0)
	}
	for code := range fault.Codes() {
		r.rowsRejected.Incr(0, string(code))
	}
	r.inFlight.Set(0)
	return r
}

func (r *report) sent(rows int) {
	r.messages.add(1)
	r.rows.add(rows)
}

func (r *report) skipped() { r.skips.add(1) }

func (r *report) deadLettered(rows int) {
	if rows > 0 {
		r.letters.add(rows)
	}
}

func (r *report) rejected(err error, rows int) {
	code := string(fault.CodeOf(err))
	r.rowsRejected.Incr(int64(rows), code)
	r.Failed(err, rows)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rejections[code] += int64(rows)
}

// Sending shows a change at once only when the output falls idle. The engine's
// gauges are slow to set, and this one changes twice for each message.
func (r *report) Sending(delta int64) {
	if r.sending.Add(delta) == 0 {
		r.showSending()
	} else if r.showDue.CompareAndSwap(false, true) {
		time.AfterFunc(gaugeLag, func() {
			r.showDue.Store(false)
			r.showSending()
		})
	}
}

// showSending holds the lock so that a stale value cannot land last.
func (r *report) showSending() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight.Set(r.sending.Load())
}

func (r *report) Stored(latency time.Duration) { r.latency.Timing(int64(latency)) }

func (r *report) close() {
	r.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	rejected, letters := r.rejections.Total(), r.letters.total.Load()
	totals := fmt.Sprintf("Closed: %d rows sent in %d messages, %d skipped, %d rejected", r.rows.total.Load(), r.messages.total.Load(), r.skips.total.Load(), rejected)
	if rejected > 0 {
		totals += fmt.Sprintf(" (%s)", r.rejections)
	}
	if letters > 0 {
		totals += fmt.Sprintf(", of which %d became dead letters", letters)
	}
	if rejected > letters {
		r.log.Error(totals)
	} else {
		r.log.Info(totals)
	}
}
