package queuetest

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxTextBytes = 65536
	// maxBodyBytes is the limit that some of Azure's 413 replies name.
	maxBodyBytes = 131584

	weekSeconds = int(week / time.Second)

	// listStart begins with a byte order mark, as Azure's replies do.
	listStart   = "\uFEFF" + `<?xml version="1.0" encoding="utf-8"?><QueueMessagesList>`
	listEnd     = "</QueueMessagesList>"
	unkeptReply = listStart + `<QueueMessage><MessageId>6f0d6a0e-52c1-4c39-9a4b-0d6f3f1c7e21</MessageId>` +
		`<InsertionTime>Sat, 09 Mar 2024 07:05:00 GMT</InsertionTime><ExpirationTime>Sat, 16 Mar 2024 07:05:00 GMT</ExpirationTime>` +
		`<PopReceipt>AgAAAAMAAAAAAAAAc3RhbmQtaW4=</PopReceipt><TimeNextVisible>Sat, 09 Mar 2024 07:05:00 GMT</TimeNextVisible>` +
		`</QueueMessage>` + listEnd
)

var (
	outOfRange   = refuse(http.StatusBadRequest, "OutOfRangeQueryParameterValue")
	invalidValue = refuse(http.StatusBadRequest, "InvalidQueryParameterValue")
)

func (s *StandIn) identify(r *request) Operation {
	toQueue, toMessages, toMessage := r.child == "", r.child == "messages", strings.HasPrefix(r.child, "messages/")
	switch {
	case toMessages && r.Method == http.MethodPost:
		return OpSend
	case toMessages && r.Method == http.MethodGet && r.query.Get("peekonly") == "true":
		return OpPeek
	case toMessages && r.Method == http.MethodGet:
		return OpReceive
	case toMessage && r.Method == http.MethodPut:
		return OpUpdate
	case toMessage && r.Method == http.MethodDelete:
		return OpDelete
	case toQueue && r.Method == http.MethodPut && !r.query.Has("comp"):
		return OpCreate
	case toQueue && r.Method == http.MethodGet && r.query.Get("comp") == "metadata":
		return OpProperties
	}
	return ""
}

func (s *StandIn) prepare(r *request) func() response {
	var text string
	var refusal Reply
	if r.operation == OpSend && !r.ignoresBody() || r.operation == OpUpdate && len(r.body) > 0 {
		text, refusal = parseText(r.body)
	}
	blob, isPointer := pointedAt(text)
	early := isPointer && !s.Blobs.holds(blob)

	return func() response {
		q := s.queue(r.parent)
		exists := q.created || !r.behaviour.NoQueue && !slices.Contains(r.behaviour.Missing, r.parent)
		switch {
		case r.operation == OpCreate && exists:
			return response{Status: http.StatusNoContent}
		case r.operation == OpCreate:
			q.created = true
			return response{Status: http.StatusCreated}
		case !exists:
			return refuse(http.StatusNotFound, "QueueNotFound")
		case refusal != Reply{}:
			return response{Reply: refusal}
		case r.operation == OpSend:
			if early {
				s.earlyPointers = append(s.earlyPointers, blob)
			}
			return s.send(q, r, text)
		case r.operation == OpReceive, r.operation == OpPeek:
			return s.receive(q, r)
		case r.operation == OpUpdate, r.operation == OpDelete:
			return s.settle(q, r, text)
		}
		return response{Status: http.StatusOK, header: http.Header{"X-Ms-Approximate-Messages-Count": {strconv.Itoa(q.depth())}}}
	}
}

func parseText(body []byte) (string, Reply) {
	var message struct {
		XMLName xml.Name `xml:"QueueMessage"`
		Text    *string  `xml:"MessageText"`
	}
	tooLarge := Reply{Status: http.StatusRequestEntityTooLarge, Code: "RequestBodyTooLarge"}
	switch {
	case len(body) > maxBodyBytes:
		return "", tooLarge
	case xml.Unmarshal(body, &message) != nil || message.Text == nil:
		return "", Reply{Status: http.StatusBadRequest, Code: "InvalidXmlDocument"}
	case len(*message.Text) > maxTextBytes:
		return "", tooLarge
	}
	return *message.Text, Reply{}
}

// number returns a query parameter, or absent, and reports whether that is from least to most.
func (r *request) number(name string, absent, least, most int) (int, bool) {
	if !r.query.Has(name) {
		return absent, least <= absent && absent <= most
	}
	n, err := strconv.Atoi(r.query.Get(name))
	return n, err == nil && least <= n && n <= most
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func (s *StandIn) send(q *queue, r *request, text string) response {
	delay, delayValid := r.number("visibilitytimeout", 0, 0, weekSeconds)
	ttl, ttlValid := r.number("messagettl", weekSeconds, -1, math.MaxInt32)
	if ttl == -1 {
		ttl = math.MaxInt32
	}
	if !delayValid || !ttlValid {
		return outOfRange
	}
	if delay >= ttl {
		return invalidValue
	}

	s.countStored(len(text))
	answer := response{Status: http.StatusCreated, kib: startedKiB(len(text))}
	if r.behaviour.CountOnly {
		q.unkept++
		answer.body = func(w io.Writer) { _, _ = io.WriteString(w, unkeptReply) }
		return answer
	}
	s.entries = append(s.entries, Entry{r.parent, text, r.query.Get("messagettl"), r.query.Get("visibilitytimeout"), r.fault == ResetAfter})
	answer.body = listOf(OpSend, *q.add(text, r.now, seconds(delay), seconds(ttl)))
	return answer
}

// receive answers a receive or a peek.
func (s *StandIn) receive(q *queue, r *request) response {
	limit, limitValid := r.number("numofmessages", 1, 1, 32)
	lease, leaseValid := r.number("visibilitytimeout", 30, 1, weekSeconds)
	if !limitValid || !leaseValid {
		return outOfRange
	}
	copies := make([]message, 0, limit)
	kib := 0
	for _, m := range q.front(r.now, limit) {
		if r.operation == OpReceive {
			if s.stats.Received == 0 {
				s.firstReceived = time.Now()
			}
			s.stats.Received++
			m.dequeues++
			q.lease(m, r.now.Add(seconds(lease)))
		}
		copies = append(copies, *m)
		kib += startedKiB(len(m.text))
	}
	return response{Status: http.StatusOK, body: listOf(r.operation, copies...), kib: kib}
}

// settle answers an update or a delete, which both need the message's latest receipt.
func (s *StandIn) settle(q *queue, r *request, text string) response {
	m := q.byID[strings.TrimPrefix(r.child, "messages/")]
	gone := m == nil || !r.now.Before(m.expires)
	if gone || m.receipt() != r.query.Get("popreceipt") {
		s.stats.StaleReceipts++
		if gone || r.behaviour.StaleReceiptNotFound {
			return refuse(http.StatusNotFound, "MessageNotFound")
		}
		return refuse(http.StatusBadRequest, "PopReceiptMismatch")
	}
	if r.operation == OpDelete {
		q.remove(m)
		s.stats.Deleted++
		if s.stats.Received > 0 {
			s.stats.Draining = time.Since(s.firstReceived)
		}
		return response{Status: http.StatusNoContent}
	}

	lease, valid := r.number("visibilitytimeout", -1, 0, weekSeconds)
	if !valid {
		return outOfRange
	}
	until := r.now.Add(seconds(lease))
	if until.After(m.expires) {
		return invalidValue
	}
	if len(r.body) > 0 {
		m.text = text
	}
	q.lease(m, until)
	s.stats.Updated++
	header := http.Header{"X-Ms-Popreceipt": {m.receipt()}, "X-Ms-Time-Next-Visible": {httpTime(until)}}
	return response{Status: http.StatusNoContent, header: header, kib: startedKiB(len(text))}
}

// listOf returns a reply's body, with the elements that the operation gives.
func listOf(operation Operation, messages ...message) func(io.Writer) {
	return func(w io.Writer) {
		size := len(listStart + listEnd)
		for _, m := range messages {
			size += 512 + len(m.text)
		}
		list := bytes.NewBuffer(make([]byte, 0, size))
		list.WriteString(listStart)
		for _, m := range messages {
			fmt.Fprintf(list, "<QueueMessage><MessageId>%s</MessageId><InsertionTime>%s</InsertionTime><ExpirationTime>%s</ExpirationTime>",
				m.id, httpTime(m.inserted), httpTime(m.expires))
			if operation != OpPeek {
				fmt.Fprintf(list, "<PopReceipt>%s</PopReceipt><TimeNextVisible>%s</TimeNextVisible>", m.receipt(), httpTime(m.visible))
			}
			if operation != OpSend {
				fmt.Fprintf(list, "<DequeueCount>%d</DequeueCount><MessageText>%s</MessageText>", m.dequeues, xmlText.Replace(m.text))
			}
			list.WriteString("</QueueMessage>")
		}
		list.WriteString(listEnd)
		_, _ = list.WriteTo(w)
	}
}

func httpTime(t time.Time) string { return t.UTC().Format(http.TimeFormat) }
