package api

import (
	"context"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/cost/audit"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const auditTag = "Bill audit"

// InvoiceAudit is the last audit of an invoice.
type InvoiceAudit audit.Report

// Settlement is what a person has decided about a finding.
type Settlement struct {
	Status audit.Status `json:"status" enum:"resolved,dismissed,open"`
	Note   string       `json:"note,omitempty" doc:"Replaces the note before"`
}

// BulkSettlement is one decision about several findings.
type BulkSettlement struct {
	IDs []uuid.UUID `json:"ids" doc:"Those that are unknown or have cleared are left out of the reply"`
	Settlement
}

// Findings registers the routes of the bill audit.
func (a *API) Findings(audits *audit.Service) {
	a = a.only(tenantKeys)
	route(a, auditTag, "GET /findings", "List findings by amount", func(ctx context.Context, t tenant.ID, in *struct {
		Paging
		Status    string `query:"status" enum:"open,resolved,dismissed,cleared"`
		Check     string `query:"check" enum:"energy,amount,period,duplicate,totals,overdue"`
		InvoiceID string `query:"invoiceId"`
		MeterID   string `query:"meterId"`
	}) (List[audit.Finding], error) {
		f := audit.Filter{Status: audit.Status(in.Status), Check: audit.Check(in.Check), InvoiceID: web.ID(in.InvoiceID), MeterID: web.ID(in.MeterID)}
		page, err := audits.Findings(ctx, t, f, postgres.Paging(in.Paging))
		return list(page, same), err
	})
	route(a, auditTag, "GET /findings/sums", "Sum open findings by currency", func(ctx context.Context, t tenant.ID, _ *struct{}) (List[audit.Stake], error) {
		stakes, err := audits.Stakes(ctx, t)
		return List[audit.Stake]{Items: each(stakes, same)}, err
	})
	route(a, auditTag, "GET /findings/{id}", "Get a finding", func(ctx context.Context, t tenant.ID, in *ByID) (audit.Finding, error) {
		return audits.Finding(ctx, t, in.id())
	})
	route(a, auditTag, "PATCH /findings/{id}", "Settle a finding", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body Settlement
	}) (audit.Finding, error) {
		return audits.SettleOne(ctx, t, in.id(), in.Body.Status, in.Body.Note)
	})
	route(a, auditTag, "POST /findings/settle", "Settle several findings", func(ctx context.Context, t tenant.ID, in *struct{ Body BulkSettlement }) (List[audit.Finding], error) {
		settled, err := audits.Settle(ctx, t, in.Body.IDs, in.Body.Status, in.Body.Note)
		web.UnchangedIf(ctx, len(settled) == 0)
		return List[audit.Finding]{Items: each(settled, same)}, err
	})
	route(a, auditTag, "GET /findings/tolerances", "Get the tolerances", func(ctx context.Context, t tenant.ID, _ *struct{}) (audit.Tolerances, error) {
		return audits.Tolerances(ctx, t)
	})
	route(a, auditTag, "PUT /findings/tolerances", "Set the tolerances", func(ctx context.Context, t tenant.ID, in *struct{ Body audit.Tolerances }) (audit.Tolerances, error) {
		return in.Body, audits.SetTolerances(ctx, t, in.Body)
	})
	route(a, auditTag, "GET /invoices/{id}/audit", "Get the audit of an invoice", func(ctx context.Context, t tenant.ID, in *ByID) (InvoiceAudit, error) {
		report, err := audits.Report(ctx, t, in.id())
		return InvoiceAudit(report), err
	})
}
