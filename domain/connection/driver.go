package connection

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Driver does the work of one kind of connection.
type Driver interface {
	// Step is a Stepper.
	Step(context.Context, *Target) (Next, error)
	// Test makes one call, stores nothing, and says in a sentence what came back.
	Test(context.Context, *Target) (string, error)
}

// Drivers chooses the driver of a provider's connections.
type Drivers func(Provider) Driver

// Step is the Stepper of all connections.
func (d Drivers) Step(ctx context.Context, target *Target) (Next, error) {
	return d(target.Provider).Step(ctx, target)
}

// Test has a connection's driver test it. A call that fails is an Unavailable fault.
func (s *Service) Test(ctx context.Context, t tenant.ID, id uuid.UUID, drivers Drivers) (string, error) {
	target, err := s.Open(ctx, t, id)
	if err != nil {
		return "", err
	}
	verdict, err := drivers(target.Provider).Test(ctx, target)
	if failure := FailureOf(err); failure.Message != "" {
		return "", fault.New(fault.Unavailable, "%s", failure.Message)
	}
	return verdict, err
}
