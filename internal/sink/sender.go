package sink

import (
	"context"
	"time"

	"github.com/azqueueconnect/azqueue-connect/internal/blob"
	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/health"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/queue"
)

// parcel is the rows of one message. They are settled together, once it is stored or has failed.
type parcel struct {
	// ctx is that of one of its rows. The engine gives all writes the same one.
	ctx   context.Context
	rows  []*row
	delay int32
	// since is when its rows began to wait.
	since     time.Time
	isPointer bool
}

// sender takes parcels to the services. Its methods block until a request has a slot, and return while it is made.
type sender struct {
	encoder  *Encoder
	services health.Services
	report   *report
	ledger   *ledger.Ledger
	uploads  chan struct{}
}

func newSender(encoder *Encoder, services health.Services, report *report, account *ledger.Ledger) *sender {
	return &sender{encoder: encoder, services: services, report: report, ledger: account, uploads: make(chan struct{}, blob.MaxInFlight)}
}

// send calls ended, if it is not nil, when the request has ended.
func (s *sender) send(p parcel, text []byte, ended func()) {
	s.services.Queue.Submit(p.ctx, queue.Message{Text: text, DelaySeconds: p.delay, Since: p.since}, func(err error) {
		if ended != nil {
			ended()
		}
		// The other ways are not tried on this goroutine, which holds a slot.
		switch isRefused := err != nil && fault.CodeOf(err) == fault.Refused; {
		case isRefused && len(p.rows) > 1:
			go s.sendHalves(p)
		case isRefused && s.services.Blobs != nil && !p.isPointer:
			go s.sendByBlob(p)
		default:
			s.settle(p, err)
		}
	})
}

func (s *sender) settle(p parcel, err error) {
	if err != nil {
		s.report.rejected(err, len(p.rows))
	} else {
		s.report.sent(len(p.rows))
		// A dead letter has no ticket, and is no part of the run's messages.
		if p.rows[0].ticket != nil {
			s.ledger.CountMessage()
		}
	}
	for _, r := range p.rows {
		r.settle(ledger.Stored, err)
	}
}

// fill returns a packed message of the parcel's first rows. It leaves those in the parcel, and returns the rest.
func (s *sender) fill(p *parcel) (message []byte, rest []*row) {
	texts := make([][]byte, len(p.rows))
	for i, r := range p.rows {
		texts[i] = r.text
	}
	message, taken := s.encoder.Fill(texts)
	p.rows, rest = p.rows[:taken:taken], p.rows[taken:]
	return message, rest
}

// sendHalves narrows a refusal down to the rows that cause it.
func (s *sender) sendHalves(p parcel) {
	p.since = time.Now()
	half := len(p.rows) / 2
	for _, rest := range [][]*row{p.rows[:half], p.rows[half:]} {
		for len(rest) > 0 {
			var message []byte
			p.rows = rest
			message, rest = s.fill(&p)
			s.send(p, message, nil)
		}
	}
}

// sendByBlob sends the pointer for a parcel's one row, only once its blob is stored.
func (s *sender) sendByBlob(p parcel) {
	s.uploads <- struct{}{}
	go func() {
		name, pointer := s.encoder.Pointer(p.rows[0].text)
		err := s.services.Blobs.Put(p.ctx, name, p.rows[0].text)
		<-s.uploads
		if err != nil {
			s.settle(p, err)
			return
		}
		p.since, p.isPointer = time.Now(), true
		s.send(p, pointer, nil)
	}()
}
