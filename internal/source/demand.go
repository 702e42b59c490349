package source

import "time"

const (
	// demandPeriod is about how much work is leased ahead.
	demandPeriod = 500 * time.Millisecond
	// maxWaitingBytes bounds the memory of messages that wait, and of receives under way.
	maxWaitingBytes = 8 << 20
)

// demand keeps the input from leasing more than it can work off, which would keep
// messages from other processes. It allows as many to wait as were started lately.
type demand struct {
	// reserved counts the messages that receives under way may bring, and waiting those not yet started.
	reserved, waiting int
	waitingBytes      int
	// usualBytes is a running mean of a message's size.
	usualBytes int

	// started and startedBefore count this period and the one before.
	started, startedBefore int
	periodStart            time.Time
}

func (d *demand) add(size int) {
	d.waiting++
	d.waitingBytes += size
	d.usualBytes += (size - d.usualBytes) / 8
}

func (d *demand) start(size int) {
	d.waiting--
	d.waitingBytes -= size
	if age := time.Since(d.periodStart); age >= demandPeriod {
		d.startedBefore, d.started, d.periodStart = d.started, 0, time.Now()
		if age >= 2*demandPeriod {
			d.startedBefore = 0
		}
	}
	d.started++
}

func (d *demand) wantsMore() bool {
	return d.waiting+d.reserved <= max(d.started, d.startedBefore) && d.waitingBytes+d.reserved*d.usualBytes < maxWaitingBytes
}
