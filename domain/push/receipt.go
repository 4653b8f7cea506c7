package push

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// How long receipts with their rejects, and the sources' hourly counts, are kept.
const (
	receiptsFor = 7 * 24 * time.Hour
	activityFor = 30 * 24 * time.Hour
)

// Receipt is what became of one request.
type Receipt struct {
	ID         string    `json:"id"`
	Status     string    `json:"status" enum:"queued,stored,parked,rejected" doc:"stored only if all values are; otherwise parked while any is"`
	ReceivedAt time.Time `json:"receivedAt"`
	Values     int       `json:"values"`
	Stored     int       `json:"stored"`
	Parked     int       `json:"parked"`
	Rejects    []Reject  `json:"rejects" bun:"-"`
}

// Reject is a trend that was accepted but could not be stored.
type Reject struct {
	bun.BaseModel `bun:"table:push_rejects" json:"-"`

	ID         uuid.UUID `bun:",pk" json:"-"`
	TenantID   tenant.ID `json:"-"`
	SourceID   uuid.UUID `bun:",nullzero" json:"-"`
	BatchID    int64     `json:"-"`
	Request    int       `json:"-"`
	Device     string    `json:"device"`
	Quantity   string    `json:"quantity"`
	Values     int       `bun:"total" json:"values"`
	Cause      string    `json:"cause"`
	ReceivedAt time.Time `json:"receivedAt"`
}

func receiptID(batch int64, request int) string {
	return strconv.FormatInt(batch, 10) + "-" + strconv.Itoa(request)
}

// Receipt returns the outcome of a request. Another tenant's, and one older than a week, is NotFound.
func (s *Service) Receipt(ctx context.Context, t tenant.ID, id string) (Receipt, error) {
	var batch int64
	var request int16
	if _, err := fmt.Sscanf(id, "%d-%d", &batch, &request); err != nil || id != receiptID(batch, int(request)) {
		return Receipt{}, fault.New(fault.NotFound, "request not found")
	}
	r := Receipt{ID: id, Rejects: []Reject{}}
	err := s.DB.NewRaw(`
		SELECT status, received_at, counts[?2] AS values, (SELECT coalesce(sum(counts[?2]), 0) FROM push_parked WHERE tenant_id = ?0 AND id = ?1) AS parked
		FROM (SELECT 'queued' AS status, received_at, counts FROM push_inbox WHERE tenant_id = ?0 AND id = ?1
			UNION ALL SELECT 'stored', received_at, counts FROM push_receipts WHERE tenant_id = ?0 AND id = ?1) AS batch
		WHERE counts[?2] IS NOT NULL`, t, batch, int(request)+1).Scan(ctx, &r)
	if err != nil || r.Status == "queued" {
		return r, postgres.Found(err, "request")
	}
	err = s.DB.NewSelect().Model(&r.Rejects).Where("tenant_id = ? AND batch_id = ? AND request = ?", t, batch, request).Order("id").Scan(ctx)
	r.Stored = r.Values - r.Parked
	for _, reject := range r.Rejects {
		r.Stored, r.Status = r.Stored-reject.Values, "rejected"
	}
	if r.Parked > 0 {
		r.Status = "parked"
	}
	return r, err
}

// Rejects returns a page of a source's rejected trends, newest first.
func (s *Service) Rejects(ctx context.Context, t tenant.ID, source uuid.UUID, p postgres.Paging) (postgres.Page[Reject], error) {
	return postgres.NewestFirst(ctx, s.DB.NewSelect().Where("tenant_id = ? AND source_id = ?", t, source), p, func(r Reject) uuid.UUID { return r.ID })
}

// Prune removes old receipts, rejects and counts. Parked values stay until they are stored or discarded.
func (s *Service) Prune(ctx context.Context) error {
	_, err := s.DB.ExecContext(ctx, `
		WITH receipts AS (DELETE FROM push_receipts WHERE stored_at < ?0), rejects AS (DELETE FROM push_rejects WHERE received_at < ?0)
		DELETE FROM push_activity WHERE hour < ?1`, s.Now().Add(-receiptsFor), s.Now().Add(-activityFor))
	return err
}
