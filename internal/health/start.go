// Package health tells how a component stands with its services: at start-up, in
// the check command, and in the log and metrics while it runs.
package health

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/azqueueconnect/azqueue-connect/internal/fault"
	"github.com/azqueueconnect/azqueue-connect/internal/ledger"
	"github.com/azqueueconnect/azqueue-connect/internal/storage"
)

const (
	probeInterval = time.Second
	// repeatInterval is how often an unchanged fault goes back to the engine,
	// which logs every error from Connect.
	repeatInterval = 30 * time.Second
)

// Start is a component's start-up check. The engine runs it from one goroutine, again and again until it passes.
type Start struct {
	*ledger.Destination
	services Services
	lastCode fault.Code
}

// NewStart warns of a credential that would travel in the clear.
func NewStart(services Services, resources *service.Resources) *Start {
	if services.Address.Account().ExposesSAS() || services.Container != nil && services.Container.Account().ExposesSAS() {
		resources.Logger().Warn("The endpoint is http, so anyone on the network can read the SAS token; use https")
	}
	return &Start{Destination: ledger.Of(resources).NewDestination(services.Timeout), services: services}
}

// Await returns a new fault at once, so that the log and /ready show it. It keeps
// probing through one that is already known.
func (s *Start) Await(ctx context.Context) error {
	for called := time.Now(); ; {
		_, err := s.services.Check(ctx)
		if err == nil {
			s.Answered()
			return nil
		}
		if ctx.Err() != nil {
			return err
		}
		s.Failed(err)
		if code := fault.CodeOf(err); code != s.lastCode || time.Since(called) >= repeatInterval {
			s.lastCode = code
			return err
		}
		if !storage.Sleep(ctx, probeInterval) {
			return err
		}
	}
}
