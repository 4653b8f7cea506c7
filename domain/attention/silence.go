package attention

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	// SurveyInterval is how often Survey is to be called.
	SurveyInterval = 15 * time.Minute
	surveyBatch    = 2000
)

// Silence is a meter whose readings have stopped coming.
type Silence struct {
	bun.BaseModel `bun:"table:silent_meters,alias:s"`

	ID         uuid.UUID `bun:",pk"`
	Since      time.Time // the end of its last reading
	Name       string    `bun:",scanonly"`
	Identifier string    `bun:",scanonly"`
}

// Silent returns a page of the meters that the last survey found silent, the newest meter first.
func (s *Service) Silent(ctx context.Context, t tenant.ID, p postgres.Paging) (postgres.Page[Silence], error) {
	q := s.DB.NewSelect().ColumnExpr("?TableColumns, m.name, m.identifier").Join("JOIN meters m ON m.id = s.id").Where("s.tenant_id = ?", t)
	return postgres.NewestFirst(ctx, q, p, func(m Silence) uuid.UUID { return m.ID })
}

// survey renews silent_meters for the meters after ?0 and up to ?1, at the time ?2.
//
// A meter is silent if each of its pushed and consented series is overdue, and one of them is still awaited. Utilities publish
// days late, so a consent has longer. Nothing says when a gateway is taken down for good, so its meters are given up after 30 days.
const survey = `
	WITH silent AS MATERIALIZED (
		SELECT meter_id AS id, tenant_id, max(last_end) AS since
		FROM meter_series s,
			LATERAL (SELECT last_end FROM meter_days WHERE series_id = s.id ORDER BY day DESC LIMIT 1) AS latest,
			LATERAL (SELECT last_end + CASE WHEN origin = 'consent' THEN interval '5 days' ELSE interval '1 day' END
				+ CASE WHEN resolution IN ('P1D', 'P1M', 'P1Y') THEN resolution::interval ELSE interval '0' END AS overdue_at) AS limits
		WHERE meter_id > ?0 AND meter_id <= ?1 AND origin <> 'file'
		GROUP BY meter_id, tenant_id
		HAVING CASE WHEN max(overdue_at) > ?2 THEN false ELSE
			bool_or(origin <> 'consent' AND overdue_at + interval '30 days' > ?2) OR (
				SELECT true FROM permission_meters pm JOIN permissions p ON p.id = pm.permission_id
				WHERE pm.meter_id = s.meter_id AND p.status = ?3 AND p.accepted_at + interval '1 day' <= ?2 LIMIT 1) END),
	heard AS (DELETE FROM silent_meters WHERE id > ?0 AND id <= ?1 AND id NOT IN (SELECT id FROM silent))
	INSERT INTO silent_meters SELECT * FROM silent EXCEPT SELECT * FROM silent_meters WHERE id > ?0 AND id <= ?1
	ON CONFLICT (id) DO UPDATE SET since = excluded.since`

// Survey looks at the last reading of every meter, so that neither storing readings nor showing the list has to.
func (s *Service) Survey(ctx context.Context) error {
	for after, last := uuid.Nil, uuid.Nil; last != uuid.Max; after = last {
		err := s.DB.NewRaw("SELECT coalesce((SELECT id FROM meters WHERE id > ? ORDER BY id OFFSET ? LIMIT 1), ?)", after, surveyBatch-1, uuid.Max).Scan(ctx, &last)
		if err == nil {
			_, err = s.DB.ExecContext(ctx, survey, after, last, s.Now(), permission.Accepted)
		}
		if err != nil {
			return fmt.Errorf("look for silent meters: %w", err)
		}
	}
	return nil
}
