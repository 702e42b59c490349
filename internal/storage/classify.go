package storage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Reason says why an attempt is repeated.
type Reason string

// The reasons, which label the retries metric.
const (
	Throttled   Reason = "throttled"
	ServerError Reason = "server_error"
	Network     Reason = "network"
	Stalled     Reason = "stalled"
)

// Cause marks the permanent failures that some caller can work around.
type Cause int

const (
	// Forbidden means that the credential is not for this operation, and may serve for others.
	Forbidden Cause = iota + 1
	// MessageGone means that no message has that ID and receipt.
	MessageGone
	// ReceiptStale means that the message has a newer receipt.
	ReceiptStale
	// LeaseTooLong means that a renewal would outlast the message.
	LeaseTooLong
	// AlreadyExists means that what was to be created is there.
	AlreadyExists
	// NoBlob means that the container is there, and the blob is not.
	NoBlob
)

// maxClockSkew is what the service tolerates in a signed request.
const maxClockSkew = 15 * time.Minute

// Failure is the verdict on an attempt: permanent if it has a code, and
// otherwise retryable for a reason. One that a Client returns always has a code.
type Failure struct {
	Cause Cause
	// Repeated means that an earlier attempt may have taken effect, though no reply said so.
	Repeated bool

	code   fault.Code
	reason Reason
	detail string
	// mayHaveWorked is false if the service said that it did nothing.
	mayHaveWorked bool
}

// Err returns the failure as a *fault.Error, or nil for a nil failure.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return &fault.Error{Code: f.code, Detail: f.detail}
}

func permanent(code fault.Code, format string, args ...any) Failure {
	return Failure{code: code, detail: fmt.Sprintf(format, args...)}
}

func (f Failure) because(cause Cause) Failure {
	f.Cause = cause
	return f
}

// classify is a pure function of an operation and its attempt's error. It uses no
// text from the server but the error code, which the guard has checked.
func classify(operation *Operation, err error, resource Resource, now time.Time) Failure {
	if decided, ok := errors.AsType[*fault.Error](err); ok {
		return Failure{code: decided.Code, detail: decided.Detail}
	}
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return classifyReply(operation, newReply(refusal, now), resource)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return Failure{reason: Stalled, detail: "no reply in time", mayHaveWorked: true}
	}
	network, ok := errors.AsType[*networkError](err)
	switch {
	case !ok:
		return permanent(fault.QueueUnavailable, "the reply is not a %s service's; check the endpoint", operation.service)
	case network.proxyStatus != 0 && !isRetryable(network.proxyStatus):
		return proxyRefusal(network.proxyStatus)
	case network.badTLS:
		return permanent(fault.QueueUnavailable, "%s; check the endpoint, or name a private authority's certificate in SSL_CERT_FILE", network.text)
	case network.unknownHost && operation.interactive:
		// Once something has worked, this is only a resolver's bad moment.
		return permanent(fault.QueueUnavailable, "%s; check the account's name in the endpoint", network.text)
	}
	return Failure{reason: Network, detail: network.text, mayHaveWorked: true}
}

// reply is all that is used of a refusal.
type reply struct {
	status int
	code   string
	// date is the service's clock, and skew its distance from this machine's.
	date time.Time
	skew time.Duration
}

func newReply(refusal *azcore.ResponseError, now time.Time) reply {
	date, err := http.ParseTime(refusal.RawResponse.Header.Get("Date"))
	if err != nil {
		date = now
	}
	return reply{status: refusal.StatusCode, code: refusal.ErrorCode, date: date, skew: now.Sub(date).Abs()}
}

func (r reply) String() string { return strings.TrimSpace(fmt.Sprintf("%d %s", r.status, r.code)) }

func (r reply) is(codes ...string) bool { return slices.Contains(codes, r.code) }

// blamesBody picks out the refusals that are about the row. Taking any other for
// the row's fault would drain a whole input into dead letters.
func (r reply) blamesBody() bool {
	return r.status == http.StatusRequestEntityTooLarge || r.is("MessageTooLarge", "RequestBodyTooLarge", "InvalidXmlDocument", "InvalidXmlNodeValue")
}

func isRetryable(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

func classifyReply(operation *Operation, r reply, resource Resource) Failure {
	switch {
	case r.status == http.StatusServiceUnavailable, r.status == http.StatusTooManyRequests, r.is("OperationTimedOut"):
		return Failure{reason: Throttled, detail: "the service answered " + r.String(), mayHaveWorked: r.is("OperationTimedOut")}
	case isRetryable(r.status):
		return Failure{reason: ServerError, detail: "the service answered " + r.String(), mayHaveWorked: true}
	case r.status == http.StatusProxyAuthRequired:
		return proxyRefusal(r.status)
	case r.is("AccountIsDisabled"):
		return permanent(fault.QueueUnavailable, "the storage account is disabled (%s); enable it", r)
	case r.is("QueueAlreadyExists"):
		return permanent(fault.QueueUnavailable, "%s is already there (%s)", resource, r).because(AlreadyExists)
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.is("InvalidAuthenticationInfo"):
		return classifyDenial(operation, r, resource.account)
	case r.is("QueueNotFound"):
		return permanent(fault.QueueNotFound, "there is no queue at %s; create it, or mend its name", resource)
	case r.is("ContainerNotFound", "ContainerBeingDeleted"):
		return permanent(fault.ContainerNotFound, "there is no container at %s; create it, or mend large_rows.container", resource)
	case r.is("BlobNotFound"):
		return permanent(fault.BadMessage, "the blob that the message points to is not in %s; check large_rows.container, and that blobs are kept for as long as messages", resource).because(NoBlob)
	case operation == GetBlob && r.is("BlobArchived"):
		return permanent(fault.BadMessage, "the blob that the message points to is archived in %s; move it to an online tier", resource)
	case operation.usesReceipt() && r.is("MessageNotFound"):
		return permanent(fault.Timeout, "the message is gone (%s)", r).because(MessageGone)
	case operation.usesReceipt() && r.is("PopReceiptMismatch"):
		return permanent(fault.Timeout, "the message has a newer receipt (%s)", r).because(ReceiptStale)
	case operation == Renew && r.is("InvalidQueryParameterValue", "OutOfRangeQueryParameterValue"):
		return permanent(fault.Timeout, "the lease would outlast the message (%s)", r).because(LeaseTooLong)
	case r.status == http.StatusConflict:
		return permanent(fault.QueueUnavailable, "%s is out of use (%s); enable it, or create it again once it is deleted", resource, r)
	case r.is("AccountRequiresHttps"):
		return permanent(fault.QueueUnavailable, "the account takes only https (%s); mend the endpoint", r)
	case operation.carriesRow() && r.blamesBody():
		return permanent(fault.Refused, "the service refused this message (%s); shorten it, or set message_encoding: base64 if it is full of & or <", r)
	case r.status >= 300 && r.status < 400:
		return permanent(fault.QueueUnavailable, "%s redirects (%s), and a credential never follows a redirect; write the final address as the endpoint", resource, r)
	}
	return permanent(fault.QueueUnavailable, "%s does not answer as a %s service does (%s); check the endpoint and its scheme, and any gateway on the way", resource, operation.service, r)
}

func proxyRefusal(status int) Failure {
	if status == http.StatusProxyAuthRequired {
		return permanent(fault.QueueUnavailable, "the proxy wants a user and password (407); put them in HTTPS_PROXY or HTTP_PROXY, as in http://user:password@host:port")
	}
	return permanent(fault.QueueUnavailable, "the proxy refused the connection (%d); have it allow the endpoint, or list the endpoint's host in NO_PROXY", status)
}

func classifyDenial(operation *Operation, r reply, account Account) Failure {
	deny := func(format string, args ...any) Failure { return permanent(fault.AuthFailed, format, args...) }
	expiry, expires := account.sas.expiry()
	start, starts := account.sas.moment("st")
	// AuthorizationFailure is a firewall's answer, but also what a SAS may get for an
	// operation that it does not cover. The real work then tells which it was.
	outsideSAS := r.is("AuthorizationFailure") && account.sas != nil && !account.sas.grants(operation) && (operation.inspects() || operation == Renew)

	switch {
	case expires && !r.date.Before(expiry):
		return deny("the SAS token expired at %s; issue a new one", expiry.Format(time.RFC3339))
	case starts && r.date.Before(start):
		return deny("the SAS token is not valid until %s; issue one with an earlier start", start.Format(time.RFC3339))
	case r.is("AuthorizationPermissionMismatch", "AuthorizationResourceTypeMismatch", "UnauthorizedBlobOverwrite"), outsideSAS:
		return deny("the credential lacks permission to %s (%s); %s", operation.action, r, operation.grant()).because(Forbidden)
	case r.is("AuthorizationServiceMismatch"):
		return deny("the SAS token is not for the %s service (%s); issue one with ss=%s", operation.service, r, operation.service[:1])
	case r.is("AuthorizationSourceIPMismatch"):
		return deny("a firewall rule refuses this machine's address (%s); allow it in the SAS token's sip range and in the account's network rules", r)
	case r.is("AuthorizationFailure"):
		return deny("the account's firewall refused the request (%s); allow this machine's network in the account's network rules, or else check that the credential may %s", r, operation.action)
	case r.is("InsufficientAccountPermissions"):
		return permanent(fault.QueueUnavailable, "the endpoint is a read-only secondary, or the account is disabled (%s); use the primary endpoint, whose host has no -secondary", r)
	case account.key != nil && r.skew > maxClockSkew:
		return deny("this machine's clock is %s from the service's, and the skew may be %s; set the clock", r.skew.Round(time.Minute), maxClockSkew)
	case r.is("KeyBasedAuthenticationNotPermitted"):
		return deny("the account forbids keys (%s); use authentication_type: entra_id", r)
	case r.status == http.StatusForbidden && r.code == "":
		return deny("a firewall or gateway on the way refused the request (403, with no storage error code); have it allow the endpoint, or else check %s", account.whatToCheck())
	}
	return deny("the service refused the credential (%s); check %s", r, account.whatToCheck())
}

func (a Account) whatToCheck() string {
	switch {
	case a.key != nil:
		return "the account's name and key"
	case a.sas != nil && a.service == blobService:
		return "that the SAS token is whole and is for this container, or give one that is in large_rows.sas_token"
	case a.sas != nil:
		return "that the SAS token is whole and is for this queue"
	}
	return "that the identity belongs to the account's tenant"
}
