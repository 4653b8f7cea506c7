package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Permission is a permission request.
type Permission struct {
	ID                uuid.UUID         `json:"id"`
	ConnectionID      string            `json:"connectionId" doc:"Your own name for the customer"`
	DataNeedID        uuid.UUID         `json:"dataNeedId"`
	RegionConnectorID string            `json:"regionConnectorId"`
	ConnectorID       uuid.UUID         `json:"externalConnectorId" doc:"The connection to the utility"`
	Status            permission.Status `json:"status"`
	Ending            permission.Status `json:"ending,omitempty" doc:"How an accepted permission ended, whatever status came after: FULFILLED, REVOKED, TERMINATED or UNFULFILLABLE"`
	Message           string            `json:"message"`
	Problem           string            `json:"problem,omitempty" doc:"Why the last step failed; it will be tried again"`
	AwaitsApproval    permission.Doubt  `json:"awaitsApproval,omitempty" enum:"OLDER_CONSENT,OTHER_CUSTOMER,OTHER_TENANT" doc:"Why it waits for approval. Do not show this to the customer"`
	AwaitsQuota       string            `json:"awaitsQuota,omitempty" doc:"The quota for which the next step waits, and until when"`
	Start             calendar.Date     `json:"start,omitempty" format:"date" doc:"The first day of data"`
	End               calendar.Date     `json:"end,omitempty" format:"date" doc:"The last day of data"`
	TimeZone          string            `json:"timeZone"`
	CreatedAt         time.Time         `json:"createdAt"`
	UpdatedAt         time.Time         `json:"updatedAt"`
}

// PermissionDetail adds what only the single permission has.
type PermissionDetail struct {
	Permission
	History        []HistoryEntry  `json:"history"`
	MeterIDs       []uuid.UUID     `json:"meterIds"`
	Gaps           []calendar.Span `json:"gaps" doc:"The time that should have readings by now, and has none"`
	Warnings       []string        `json:"warnings,omitempty" doc:"What was left out of the utility's replies, or is doubtful in them"`
	BackfillEndsAt time.Time       `json:"backfillEndsAt,omitzero" required:"false" doc:"About when the older data will have been fetched"`
}

// HistoryEntry is one change of status.
type HistoryEntry struct {
	Status  permission.Status `json:"status"`
	Message string            `json:"message"`
	Time    time.Time         `json:"time"`
}

// ConsentLinkRequest asks for a consent link.
type ConsentLinkRequest struct {
	ConnectionID string `json:"connectionId" doc:"Your own name for the customer"`
	DataNeedID   string `json:"dataNeedId"`
}

// ConsentLinksRequest asks for a consent link for each of many customers.
type ConsentLinksRequest struct {
	ConnectionIDs []string `json:"connectionIds" minItems:"1" maxItems:"1000"`
	DataNeedID    string   `json:"dataNeedId"`
}

// ConsentLink is a link to hand to the customer.
type ConsentLink struct {
	ConnectionID string    `json:"connectionId"`
	URL          string    `json:"url"`
	ExpiresAt    time.Time `json:"expiresAt"`
}

func toConsentLink(l permission.Link) ConsentLink { return ConsentLink{l.Customer, l.URL, l.ExpiresAt} }

func toPermission(p permission.Permission) Permission {
	var doubt permission.Doubt
	if p.Held() {
		doubt = p.Doubt
	}
	return Permission{
		ID: p.ID, ConnectionID: p.Customer, DataNeedID: p.NeedID, RegionConnectorID: p.RegionID, ConnectorID: p.Via,
		Status: p.Status, Ending: p.Ending, Message: p.Message, Problem: p.Problem, Start: p.FirstDay, End: p.LastDay, TimeZone: p.Zone,
		CreatedAt: p.CreatedAt, UpdatedAt: p.UpdatedAt, AwaitsApproval: doubt, AwaitsQuota: p.Progress.Quota,
	}
}

// Permissions registers the routes of permissions and consent links.
func (a *API) Permissions(permissions *permission.Service, now func() time.Time) {
	const tag = "Permissions"
	a = a.only(tenantKeys)
	route(a, tag, "GET /permissions", "List permissions", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Status       string `query:"status" example:"FULFILLED"`
		ConnectionID string `query:"connectionId"`
		DataNeedID   string `query:"dataNeedId"`
		MeterID      string `query:"meterId"`
		Ending       string `query:"ending" enum:"FULFILLED,REVOKED,TERMINATED,UNFULFILLABLE"`
		EndingSoon   bool   `query:"endingSoon" doc:"Only accepted ones whose last day is within 30 days, and that were not renewed"`
	}) (List[Permission], error) {
		filter := permission.Filter{
			Status: permission.Status(strings.ToUpper(in.Status)), Customer: in.ConnectionID, NeedID: web.ID(in.DataNeedID), MeterID: web.ID(in.MeterID),
			Ending: permission.Status(in.Ending), EndingSoon: in.EndingSoon,
		}
		if filter.Status != "" && !slices.Contains(permission.Statuses, filter.Status) {
			return List[Permission]{}, fault.OnField(fault.Invalid, "status", "status must be one of %v", permission.Statuses)
		}
		page, err := permissions.List(ctx, t, filter, postgres.Paging(in.Paging))
		return list(page, toPermission), err
	})

	route(a, tag, "GET /permissions/{id}", "Get a permission", func(ctx context.Context, t tenant.ID, in *ByID) (out PermissionDetail, err error) {
		p, err := permissions.Get(ctx, t, in.id())
		if err != nil {
			return out, err
		}
		history, err := permissions.History(ctx, p)
		if err != nil {
			return out, err
		}
		backfillEnd, err := permissions.BackfillEnd(ctx, p)
		if err != nil {
			return out, err
		}
		meters, err := permissions.Meters(ctx, p)
		return PermissionDetail{
			Permission: toPermission(p), Warnings: p.Progress.Warnings, BackfillEndsAt: backfillEnd,
			Gaps:     each(p.Progress.Gaps(p.Expected(history, now())), same),
			History:  each(history, func(e permission.Entry) HistoryEntry { return HistoryEntry{e.Status, e.Message, e.At} }),
			MeterIDs: each(meters, func(m meter.Meter) uuid.UUID { return m.ID }),
		}, err
	})

	route(a, tag, "POST /permissions/{id}/retry", "Take the next step now", func(ctx context.Context, t tenant.ID, in *ByID) (Permission, error) {
		p, err := permissions.Retry(ctx, t, in.id())
		return toPermission(p), err
	})

	route(a, tag, "POST /consent-links", "Create a consent link", func(ctx context.Context, t tenant.ID, in *struct{ Body ConsentLinkRequest }) (ConsentLink, error) {
		link, err := permissions.CreateLink(ctx, t, in.Body.ConnectionID, in.Body.DataNeedID)
		return toConsentLink(link), err
	})

	route(a, tag, "POST /consent-links/bulk", "Create many consent links", func(ctx context.Context, t tenant.ID, in *struct{ Body ConsentLinksRequest }) (List[ConsentLink], error) {
		links, err := permissions.CreateLinks(ctx, t, in.Body.ConnectionIDs, in.Body.DataNeedID)
		return List[ConsentLink]{Items: each(links, toConsentLink)}, err
	})
}
