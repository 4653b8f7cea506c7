package connection

import (
	"context"
	"slices"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// ConnectShared gives the installation a connection to each shared built-in
// provider that has never had one. One that the operator has disabled stays so.
func (s *Service) ConnectShared(ctx context.Context) error {
	existing, err := s.List(ctx, tenant.Installation)
	if err != nil {
		return err
	}
	for id, p := range s.builtIn {
		if p.Shared && !slices.ContainsFunc(existing, func(c Connection) bool { return c.ProviderID == id }) {
			// A fault means that another process was faster, or that the operator has changed the provider.
			if _, err := s.Create(ctx, tenant.Installation, id, Edit{}); fault.KindOf(err) == fault.Internal && err != nil {
				return err
			}
		}
	}
	return nil
}
