package delivery

import (
	"context"
	"database/sql"
	"errors"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
)

// NoteReading records why an agent cannot read through a binding or, without a cause, that it can or need not.
// The binding is failing while its writing or any agent's reading is.
func (s *Service) NoteReading(ctx context.Context, binding uuid.UUID, agent, cause string) error {
	var c Consumer
	err := s.DB.NewRaw(`
		UPDATE consumers SET reading = jsonb_strip_nulls(reading || jsonb_build_object(?1::text, nullif(?2, '')))
		WHERE id = ?0 AND (?2 <> '' OR reading->>?1 IS NOT NULL) RETURNING *`, binding, agent, cause).Scan(ctx, &c)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil || !c.FailingSince.IsZero() {
		return err
	}
	current, err := s.Connections.Get(ctx, c.TenantID, binding)
	if err != nil {
		return err
	}
	return s.Connections.SetHealth(ctx, &connection.Target{Connection: current}, s.readingProblem(c))
}

func (s *Service) readingProblem(c Consumer) string {
	for _, a := range s.Agents {
		if cause := c.Reading[a.Name]; cause != "" {
			return "the agent " + a.Name + " cannot go on: " + cause
		}
	}
	return ""
}
