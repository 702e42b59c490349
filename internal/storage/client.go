// Package storage reaches an Azure storage account: credentials, the guard that
// keeps them out of errors, the transport, and the one retry loop. It knows nothing
// of rows or of the engine. Every error from a request is a *fault.Error.
package storage

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
)

// Config says what a client reaches, and within which limits.
type Config struct {
	Resource Resource
	// Connections is how many connections are worth keeping.
	Connections int
	// Timeout bounds one operation, retries included.
	Timeout time.Duration
	// Observer may be nil.
	Observer Observer
	// IdentityTransport lets tests stand in for Entra ID and the metadata service.
	IdentityTransport policy.Transporter
}

// Observer hears of each attempt that is repeated. It is called concurrently.
type Observer interface {
	Retrying(reason Reason, detail string)
}

// Client carries an SDK's requests to one queue or container. It is safe for concurrent use.
type Client struct {
	config   Config
	guard    *guard
	bearer   policy.Policy
	redactor redactor
	patience *patience
	// lastFault explains a timeout to a caller that never got to try.
	lastFault atomic.Pointer[string]
}

// NewClient makes no request.
func NewClient(config Config) (*Client, error) {
	account := config.Resource.account
	transport, err := newTransport(account.endpoint, config.Connections)
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, redactor: newRedactor(account.secret()), patience: newPatience(config.Timeout)}
	c.guard = &guard{transport: transport, redactor: c.redactor}
	if account.sas != nil {
		c.guard.sasQuery = account.sas.values.Encode()
	}
	if account.entra != nil {
		c.bearer, err = newBearerPolicy(*account.entra, config.IdentityTransport)
	}
	return c, err
}

// SDKOptions returns the options that put an SDK's client behind the guard. They
// carry a SAS or bearer token, so the SDK needs a credential only for a shared key.
func (c *Client) SDKOptions(perCall ...policy.Policy) azcore.ClientOptions {
	options := azcore.ClientOptions{
		Transport:       c.guard,
		PerCallPolicies: perCall,
		Retry:           noRetries,
		Telemetry:       policy.TelemetryOptions{Disabled: true},
	}
	if c.bearer != nil {
		options.PerRetryPolicies = []policy.Policy{c.bearer}
	}
	return options
}

// Redact makes an SDK's error safe to show.
func (c *Client) Redact(err error) error { return errors.New(c.redactor.clean(err.Error())) }

// CheckSAS returns an error if the SAS token says that it cannot make the operation.
func (c *Client) CheckSAS(operation *Operation) error {
	if lacks := c.config.Resource.account.sas.lacks(operation); lacks != "" {
		return fault.New(fault.AuthFailed, "the SAS token cannot %s, since it lacks %s; issue one that has it", operation.action, lacks)
	}
	return nil
}

// GiveUp returns the error for an operation whose time ran out before its first attempt.
func (c *Client) GiveUp(ctx context.Context, operation *Operation, detail string) error {
	if last := c.lastFault.Load(); last != nil {
		detail += " (" + *last + ")"
	}
	return c.conclude(ctx, operation, Failure{detail: detail}).Err()
}

// conclude is the only way out of the package for a failure, so that redaction
// does not depend on each caller. It makes a timeout of one that was retryable.
func (c *Client) conclude(ctx context.Context, operation *Operation, f Failure) *Failure {
	stopped := errors.Is(ctx.Err(), context.Canceled)
	gaveUp := fmt.Sprintf("gave up on %s: %s; check the endpoint and the network", c.config.Resource, f.detail)
	switch {
	case f.code != "":
	case stopped && operation.carriesRow():
		f.code, f.detail = fault.Timeout, "the output stopped before the service answered; raise shutdown_timeout to give sends longer"
	case stopped:
		f.code, f.detail = fault.Timeout, "the run stopped before the service answered"
	case operation.interactive:
		f.code, f.detail = fault.Timeout, gaveUp
	default:
		f.code, f.detail = fault.Timeout, gaveUp+", or raise operation_timeout_ms"
	}
	f.detail = c.redactor.redact(f.detail)
	return &f
}

// Close drops the connections. No request may be under way.
func (c *Client) Close() { c.guard.transport.closeIdle() }
