package permission

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Export is all that is held on one customer.
type Export struct {
	ConnectionID string               `json:"connectionId"`
	Permissions  []ExportedPermission `json:"permissions"`
	Links        []ExportedLink       `json:"consentLinks,omitempty"`
}

// ExportedLink is a consent link, without its secret address.
type ExportedLink struct {
	NeedID    uuid.UUID `json:"dataNeedId"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// ExportedMeter is a meter for which data came.
type ExportedMeter struct {
	Identifier string `json:"identifier"`
	Name       string `json:"name"`
}

// ExportedPermission is one permission with its history and data.
type ExportedPermission struct {
	ID uuid.UUID `json:"id"`
	Terms
	Need     NeedSpec                `json:"dataNeed"`
	History  []ExportedEntry         `json:"history"`
	Commands []Command               `json:"commands,omitempty"`
	Meters   []ExportedMeter         `json:"meters,omitempty"`
	Accounts []meter.AccountingPoint `json:"accountingPoints,omitempty"`
	Series   []DeliveredSeries       `json:"series,omitempty"`
	RawData  []RawMessage            `json:"rawData,omitempty"`
	Calls    []ExportedCall          `json:"calls,omitempty"`
}

// ExportedCall is what the call log holds of one call that was made for a permission.
type ExportedCall struct {
	StartedAt time.Time          `json:"startedAt"`
	Operation string             `json:"operation"`
	Method    string             `json:"method"`
	URL       string             `json:"url"`
	Status    int                `json:"status,omitempty"`
	Outcome   connection.Outcome `json:"outcome"`
	Cause     string             `json:"cause,omitempty"`
	Reply     string             `json:"reply,omitempty"`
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
	if err := s.deps.DB.NewRaw("SELECT need_id, expires_at FROM consent_links WHERE tenant_id = ? AND customer = ? ORDER BY id", t, fault.Storable(customer)).Scan(ctx, &out.Links); err != nil {
		return out, err
	}
	if fault.KindOf(err) == fault.NotFound && len(out.Links) > 0 {
		return out, nil
	}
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
	commandErr := s.deps.DB.NewSelect().Model(&out.Commands).Where("permission_id = ?", p.ID).Order("id").Scan(ctx)
	meters, meterErr := s.Meters(ctx, p)
	for _, m := range meters {
		out.Meters = append(out.Meters, ExportedMeter{m.Identifier, m.Name})
	}
	for _, e := range history {
		out.History = append(out.History, ExportedEntry{e.Status, e.Message, e.At})
	}
	for _, row := range accounts {
		out.Accounts = append(out.Accounts, row.Account)
	}
	for _, one := range series {
		out.Series = append(out.Series, delivered(one, one.Points))
	}
	callErr := s.deps.DB.NewRaw("SELECT started_at, operation, method, url, status, outcome, cause, reply FROM calls WHERE subject = ? ORDER BY id", p.ID).Scan(ctx, &out.Calls)
	_, rawErr := s.deps.Events.Each(ctx, p.TenantID, event.Filter{Type: string(RawDataReceived), Subject: p.ID}, 0, func(e event.Event) error {
		out.RawData = append(out.RawData, RawMessage{})
		return json.Unmarshal(e.Data, &out.RawData[len(out.RawData)-1])
	})
	return out, errors.Join(needErr, historyErr, seriesErr, accountErr, commandErr, meterErr, callErr, rawErr)
}

func delivered(s meter.Series, points []meter.Point) DeliveredSeries {
	return DeliveredSeries{s.Meter.Identifier, s.Meter.EnergyType, s.Quantity, s.Direction, s.Resolution, points}
}
