package sink

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// quietTime without a new row means that the input is waiting for us, or has no more.
	quietTime = 10 * time.Millisecond
	// maxLinger keeps the promise that a lone row leaves within 250 ms.
	maxLinger = 200 * time.Millisecond
)

// packer gathers the rows of all batches into messages. A full message leaves
// at once. For the others it follows Nagle: wait while a message is under way,
// since its acknowledgement is what lets the input bring more rows.
//
// Each row that was added and is not settled is either in open, or in a parcel that
// counts towards sending. The lock guards the fields below it, and each open parcel.
type packer struct {
	sender *sender
	// When waiting reaches writers, no row can arrive before a send ends.
	waiting atomic.Int64
	writers int64

	mu sync.Mutex
	// open holds the parcel being filled for each visibility delay.
	open     map[int32]*openParcel
	sending  int
	lastSent time.Time
}

type openParcel struct {
	parcel
	size              int
	opened, lastAdded time.Time
	timer             *time.Timer
}

func newPacker(sender *sender, writers int) *packer {
	return &packer{sender: sender, writers: int64(writers), open: map[int32]*openParcel{}}
}

// add blocks while a message that the row completed waits for a slot. The template has no rows.
func (p *packer) add(template parcel, r *row) { p.send(p.gather(template, []*row{r}, false)) }

// gather returns the parcel if the rows have made it full, and otherwise nil.
func (p *packer) gather(template parcel, rows []*row, areLeftOver bool) *openParcel {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	current := p.open[template.delay]
	if current == nil {
		current = &openParcel{ctx: template.ctx, delay: template.delay, opened: now}
		current.timer = time.AfterFunc(quietTime, func() { p.send(p.sealIfDue(current)) })
		p.open[template.delay] = current
	}
	if areLeftOver {
		// They go first, so that no row is left over again and again.
		current.rows = append(rows, current.rows...)
	} else {
		current.rows = append(current.rows, rows...)
	}
	for _, r := range rows {
		current.size += len(r.text)
	}
	current.lastAdded, current.since = now, template.since
	if !p.sender.encoder.IsEnough(len(current.rows), current.size) {
		return nil
	}
	return p.seal(current)
}

func (p *packer) seal(full *openParcel) *openParcel {
	full.timer.Stop()
	delete(p.open, full.delay)
	p.sending++
	return full
}

func (p *packer) sealIfDue(current *openParcel) *openParcel {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.open[current.delay] != current:
	case p.isDue(current):
		return p.seal(current)
	default:
		current.timer.Reset(quietTime / 2)
	}
	return nil
}

func (p *packer) isDue(current *openParcel) bool {
	overdue := time.Since(current.opened) >= maxLinger
	if p.sending > 0 {
		// In a backlog the row is not alone, and a half-empty message would only lengthen it.
		return overdue && p.waiting.Load() < p.writers
	}
	return overdue || time.Since(current.lastAdded) >= quietTime && time.Since(p.lastSent) >= quietTime
}

// send takes a sealed parcel, or nil. The rows that do not fit go back to be gathered.
func (p *packer) send(sealed *openParcel) {
	for sealed != nil {
		full := sealed.parcel
		message, rest := p.sender.fill(&full)
		sealed = nil
		if len(rest) > 0 {
			sealed = p.gather(full, rest, true)
		}
		p.sender.send(full, message, p.ended)
	}
}

func (p *packer) ended() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sending--
	p.lastSent = time.Now()
}
