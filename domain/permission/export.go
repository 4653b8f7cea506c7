package permission

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// Export is all that is held on one customer.
type Export struct {
	ConnectionID string               `json:"connectionId"`
	Permissions  []ExportedPermission `json:"permissions"`
}

// ExportedPermission is one permission with its history and data.
type ExportedPermission struct {
	ID uuid.UUID `json:"id"`
	Terms
	Need     NeedSpec                `json:"dataNeed"`
	History  []ExportedEntry         `json:"history"`
	Accounts []meter.AccountingPoint `json:"accountingPoints,omitempty"`
	Series   []DeliveredSeries       `json:"series,omitempty"`
}

// ExportedEntry is one change of status.
type ExportedEntry struct {
	Status  Status    `json:"status"`
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Export gathers a customer's permissions with all that they brought.
func (s *Service) Export(ctx context.Context, t tenant.ID, customer string) (Export, error) {
	all, err := s.OfCustomer(ctx, t, customer)
	out := Export{ConnectionID: customer, Permissions: make([]ExportedPermission, len(all))}
	for i := 0; i < len(all) && err == nil; i++ {
		out.Permissions[i], err = s.export(ctx, all[i])
	}
	return out, err
}

func (s *Service) export(ctx context.Context, p Permission) (ExportedPermission, error) {
	need, needErr := s.Need(ctx, p.TenantID, p.NeedID)
	history, historyErr := s.History(ctx, p)
	series, seriesErr := s.StoredReadings(ctx, p, p.Span())
	var accounts []struct {
		Account meter.AccountingPoint `bun:",type:jsonb"`
	}
	accountErr := s.deps.DB.NewRaw("SELECT account FROM permission_meters WHERE permission_id = ? AND account IS NOT NULL", p.ID).Scan(ctx, &accounts)

	out := ExportedPermission{ID: p.ID, Terms: p.Terms, Need: need.Spec}
	for _, e := range history {
		out.History = append(out.History, ExportedEntry{e.Status, e.Message, e.At})
	}
	for _, row := range accounts {
		out.Accounts = append(out.Accounts, row.Account)
	}
	for _, one := range series {
		out.Series = append(out.Series, delivered(one, one.Points))
	}
	return out, errors.Join(needErr, historyErr, seriesErr, accountErr)
}

func delivered(s meter.Series, points []meter.Point) DeliveredSeries {
	return DeliveredSeries{s.Meter.Identifier, s.Meter.EnergyType, s.Quantity, s.Direction, s.Resolution, points}
}
