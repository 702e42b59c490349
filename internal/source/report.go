package source

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// report turns the input's work into metrics and log lines.
type report struct {
	*health.Troubles
	log *service.Logger

	received, deleted, poisoned, lost *service.MetricCounter
	depth                             *service.MetricGauge

	// named keeps a queue full of bad messages from flooding the log with their IDs.
	named       rate.Sometimes
	waiting     sync.Once
	cannotRenew atomic.Bool
}

func newReport(resources *service.Resources) *report {
	counter := func(name string) *service.MetricCounter {
		c := resources.Metrics().NewCounter(name)
		// An alert sees a rise only in a series that was there before.
		c.Incr(0)
		return c
	}
	return &report{
		Troubles: health.NewTroubles(resources, "requests failed"),
		log:      resources.Logger(),
		received: counter("azure_queue_messages_received"),
		deleted:  counter("azure_queue_messages_deleted"),
		poisoned: counter("azure_queue_messages_poisoned"),
		lost:     counter("azure_queue_leases_lost"),
		depth:    resources.Metrics().NewGauge("azure_queue_depth"),
		named:    rate.Sometimes{First: 100, Interval: time.Second},
	}
}

// renewed takes the outcome of an update.
func (r *report) renewed(err error) {
	switch {
	case errors.Is(err, queue.ErrCannotRenew) && !r.cannotRenew.Swap(true):
		r.log.Warn("The credential may not update messages, so leases are neither renewed nor released early. Reading goes on; to mend it, give a SAS token sp=pu, or an identity the Storage Queue Data Contributor role")
	case err != nil && !isFinal(err):
		r.Failed(err, 1)
	}
}

// Sending implements queue.Observer. Only the poison queue is sent to, and it has its own counter.
func (*report) Sending(int64) {}

// Stored implements queue.Observer.
func (*report) Stored(time.Duration) {}
