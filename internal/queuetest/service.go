package queuetest

import (
	"bytes"
	"cmp"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// api is what the queue service and the blob service do differently.
type api interface {
	// identify names a request's operation.
	identify(r *request) Operation
	// prepare reads a request without the lock, and returns its effect, which runs with it.
	prepare(r *request) func() response
}

// request is one call, with the behaviour that was set when it arrived.
type request struct {
	*http.Request
	query url.Values
	// parent is the queue or container, and child is the rest of the path.
	parent, child string
	operation     Operation
	behaviour     *Behaviour
	fault         Fault
	body          []byte
	now           time.Time
}

// service is a server with faults, caps and counts. mu guards the fields below
// it and the state of its api. A Behaviour is replaced, and never changed.
type service struct {
	api    api
	kind   string
	server *httptest.Server

	mu               sync.Mutex
	behaviour        *Behaviour
	byRequest, byKiB budget
	random           *rand.Rand
	stats            Stats
	inFlight         int
	firstStored      time.Time
}

// start serves on a free port of loopback. The kind is "queue" or "blob".
func (s *service) start(kind string, api api, certificate *Certificate, behaviour Behaviour) {
	s.kind, s.api = kind, api
	s.random = rand.New(rand.NewPCG(1, 2))
	s.stats.Operations = map[Operation]int{}
	s.Set(behaviour)
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.locked(func() { s.stats.Connections++ })
		}
	}
	if certificate == nil {
		s.server.Start()
		return
	}
	s.server.TLS = certificate.ServerConfig()
	s.server.StartTLS()
}

func (s *service) stop() {
	s.DropConnections()
	s.server.Close()
}

// DropConnections closes every connection, as a server does with idle ones.
func (s *service) DropConnections() { s.server.CloseClientConnections() }

// Set changes the behaviour, at any time.
func (s *service) Set(behaviour Behaviour) {
	s.locked(func() {
		s.behaviour = &behaviour
		s.byRequest = budget{perSecond: behaviour.Cap}
		s.byKiB = budget{perSecond: behaviour.CapKiB}
	})
}

// Stats returns the counts so far.
func (s *service) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Operations = maps.Clone(stats.Operations)
	return stats
}

func (s *service) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *service) serve(w http.ResponseWriter, raw *http.Request) {
	arrived := time.Now()
	r := &request{Request: raw, query: raw.URL.Query()}
	r.parent, r.child, _ = strings.Cut(strings.TrimPrefix(raw.URL.Path, "/"+AccountName+"/"), "/")
	r.operation = s.api.identify(r)
	s.admit(r)
	// Leave before the reply does, or the client's next request could be counted beside this one.
	defer s.locked(func() { s.inFlight-- })

	if err := r.readBody(); err != nil {
		return
	}
	r.now = time.Now().Add(r.behaviour.ClockOffset)
	writeCommonHeaders(w, r)
	if misbehave(w, r) {
		return
	}
	answer := s.answer(r)
	time.Sleep(r.behaviour.Latency - time.Since(arrived))
	if r.fault == ResetAfter {
		hangUp(w, "")
		return
	}
	answer.write(w, r)
}

// ignoresBody reports whether the request is a send that is counted unread.
func (r *request) ignoresBody() bool {
	return r.operation == OpSend && r.behaviour.CountOnly && r.behaviour.CapKiB == 0
}

func (r *request) readBody() error {
	if r.ContentLength == 0 || r.ignoresBody() {
		_, err := io.Copy(io.Discard, r.Body)
		return err
	}
	body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	r.body = body.Bytes()
	return err
}

// admit counts a request, and gives it its behaviour and its fault.
func (s *service) admit(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight++
	s.stats.MostInFlight = max(s.stats.MostInFlight, s.inFlight)
	s.stats.Requests++
	s.stats.Operations[r.operation]++
	if r.operation == OpSend {
		s.stats.Sends++
	}
	r.behaviour = s.behaviour
	r.fault = s.drawFault(r.operation)
	if r.fault == Busy && !r.operation.isProbe() {
		s.stats.Throttled++
	}
}

func (s *service) drawFault(operation Operation) Fault {
	b := s.behaviour
	switch {
	case !b.aimsAt(operation):
		return None
	case b.Always != None, len(b.Faults) == 0, operation.isProbe() && len(b.Only) == 0:
		return b.Always
	}
	draw := s.random.Float64()
	for _, fault := range slices.Sorted(maps.Keys(b.Faults)) {
		draw -= b.Faults[fault]
		if draw < 0 {
			return fault
		}
	}
	return None
}

var serverBusy = Reply{Status: http.StatusServiceUnavailable, Code: "ServerBusy"}

func (s *service) answer(r *request) response {
	refusal := cmp.Or(r.behaviour.replyTo(r.operation), authorize(r, s.kind))
	switch {
	case refusal != Reply{}:
		return response{Reply: refusal}
	case r.fault == Busy:
		return response{Reply: serverBusy}
	case r.fault == InternalError:
		return refuse(http.StatusInternalServerError, "InternalError")
	case r.operation == "":
		return refuse(http.StatusMethodNotAllowed, "UnsupportedHttpVerb")
	}

	effect := s.api.prepare(r)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.operation.isProbe() {
		return effect()
	}
	if !s.byRequest.available() || !s.byKiB.available() {
		s.stats.Throttled++
		return response{Reply: serverBusy}
	}
	answer := effect()
	s.byRequest.spend(1)
	s.byKiB.spend(max(1, answer.kib))
	return answer
}

// countStored needs the lock.
func (s *service) countStored(size int) {
	if s.stats.Stored == 0 {
		s.firstStored = time.Now()
	}
	s.stats.Stored++
	s.stats.StoredBytes += size
	s.stats.Busy = time.Since(s.firstStored)
}

// budget is a token bucket that can go into debt, because what a receive costs
// is known only afterwards. It saves up a burst of 50 ms. A rate of 0 is no cap.
type budget struct {
	perSecond, tokens float64
	refilled          time.Time
}

func (b *budget) available() bool {
	if b.perSecond == 0 {
		return true
	}
	now := time.Now()
	b.tokens = min(b.tokens+now.Sub(b.refilled).Seconds()*b.perSecond, 1+b.perSecond/20)
	b.refilled = now
	return b.tokens >= 1
}

func (b *budget) spend(cost int) { b.tokens -= float64(cost) }

func startedKiB(size int) int { return (size + 1023) / 1024 }
