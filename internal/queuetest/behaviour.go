package queuetest

import (
	"net/http"
	"slices"
	"time"
)

// Operation is a kind of request.
type Operation string

// The operations. A request that is none of them has the empty name.
const (
	OpSend       Operation = "send"
	OpReceive    Operation = "receive"
	OpPeek       Operation = "peek"
	OpUpdate     Operation = "update"
	OpDelete     Operation = "delete"
	OpCreate     Operation = "create"
	OpProperties Operation = "properties"

	OpPutBlob        Operation = "put_blob"
	OpGetBlob        Operation = "get_blob"
	OpBlobProperties Operation = "blob_properties"

	// OpAny is a key of Behaviour.Replies, for each operation with no entry of its own.
	OpAny Operation = "any"
)

// isProbe reports whether the operation only reads properties.
func (o Operation) isProbe() bool {
	return o == OpProperties || o == OpBlobProperties
}

// Fault is a way in which the stand-in mistreats a request.
type Fault string

// The faults.
const (
	None          Fault = ""
	Busy          Fault = "busy"
	InternalError Fault = "internal_error"
	// ResetBefore breaks the connection, and the operation has no effect.
	ResetBefore Fault = "reset_before"
	// ResetAfter lets the operation take effect and then breaks the connection, so the reply is lost.
	ResetAfter Fault = "reset_after"
	// Stall has no effect, and is silent until the client gives up.
	Stall    Fault = "stall"
	Redirect Fault = "redirect"
	// Echo answers with the request's own first line and credential, which is not HTTP.
	Echo Fault = "echo"
)

// Reply is a refusal. The zero value is none.
type Reply struct {
	Status int
	// Code is Azure's error code. Without one the reply is bare, as a gateway's is.
	Code string
	// Padding is a number of bytes to add to the body.
	Padding int
}

// Odd replies, for Behaviour.Replies.
var (
	GatewayBadRequest = Reply{Status: http.StatusBadRequest}
	ProxyAuthRequired = Reply{Status: http.StatusProxyAuthRequired}
	HugeInternalError = Reply{Status: http.StatusInternalServerError, Code: "InternalError", Padding: 4 << 20}
	FirewallRefusal   = Reply{Status: http.StatusForbidden, Code: "AuthorizationFailure"}
	SourceIPRefusal   = Reply{Status: http.StatusForbidden, Code: "AuthorizationSourceIPMismatch"}
	// ReadOnlySecondary is what a "-secondary" host answers to a write.
	ReadOnlySecondary = Reply{Status: http.StatusForbidden, Code: "InsufficientAccountPermissions"}
)

// Behaviour is how one of the stand-in's services acts. The zero value is a healthy, instant service.
type Behaviour struct {
	Latency time.Duration
	// Cap is the most requests a second, probes aside. Others get 503 ServerBusy.
	Cap float64
	// CapKiB is the most KiB a second. Each started KiB of a message or blob that
	// is put or got costs 1, and so does a request that carries none, probes aside.
	CapKiB float64
	// Faults gives each fault's share of the requests, probes aside. Draws are seeded.
	Faults map[Fault]float64
	// Always is a fault for every request, probes included.
	Always Fault
	// Only aims Faults and Always at these operations, which may be probes.
	Only []Operation
	// Replies refuses every request for an operation, whatever its credential.
	Replies map[Operation]Reply
	// HeaderBytes adds about this many bytes of metadata headers to every reply.
	HeaderBytes int
	// NoQueue and NoContainer answer as if none existed but those that a request
	// has created. Missing does so for some names. Otherwise every one exists.
	NoQueue, NoContainer bool
	Missing              []string
	// StaleReceiptNotFound refuses a dead receipt with 404 MessageNotFound, in
	// place of 400 PopReceiptMismatch. Azure gives both.
	StaleReceiptNotFound bool
	// Key replaces the account's key.
	Key string
	// ClockOffset moves the service's clock, which leases and expiry follow too.
	ClockOffset time.Duration
	// CountOnly keeps no message or blob that is sent, so that a benchmark is not
	// held up by it. A message is then parsed only if CapKiB needs its size.
	CountOnly bool
}

func (b *Behaviour) aimsAt(operation Operation) bool {
	return len(b.Only) == 0 || slices.Contains(b.Only, operation)
}

func (b *Behaviour) replyTo(operation Operation) Reply {
	if reply, found := b.Replies[operation]; found {
		return reply
	}
	return b.Replies[OpAny]
}

// Stats counts what one of the stand-in's services has seen.
type Stats struct {
	// Requests counts everything, and Sends the requests to add a message.
	Requests, Sends, Throttled int
	// Operations counts the requests of each kind, refused ones included.
	Operations map[Operation]int
	// Stored counts the messages or blobs that requests added. Received, Updated
	// and Deleted count messages, whether or not the reply arrived.
	Stored, Received, Updated, Deleted int
	// StoredBytes is the size of the stored texts or blobs, less those that were not parsed.
	StoredBytes int
	// StaleReceipts counts the updates and deletes that had a dead receipt or a message that is gone.
	StaleReceipts             int
	Connections, MostInFlight int
	// Busy is the time from the first message stored to the last, and Draining
	// the time from the first one received to the last one deleted.
	Busy, Draining time.Duration
}
