package permission

import (
	"context"

	"github.com/google/uuid"
)

// Move tries one transition, whatever would usually cause it.
func (s *Service) Move(ctx context.Context, id uuid.UUID, to Status, message string) error {
	_, err := s.locked(ctx, id, func(c *change) error { return c.move(to, message) })
	return err
}
