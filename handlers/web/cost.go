package web

import (
	"context"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/domain/cost"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// CostBound reads a date or an instant. Other text gives the zero Bound, which a calculation refuses.
func CostBound(text string) cost.Bound {
	if day := calendar.Date(text); day.Valid() {
		return cost.Bound{Day: day}
	}
	span, err := Range(text, "", time.UTC)
	if err != nil {
		return cost.Bound{}
	}
	return cost.Bound{At: span.From}
}

// ImportTerms applies an uploaded file of tariff assignments and meters' own values.
func ImportTerms(ctx context.Context, req *http.Request, costs *cost.Service, t tenant.ID) (cost.TermsImport, error) {
	var content []byte
	err := EachFile(req, cost.MaxFileBytes, func(_ string, data []byte) error {
		if content != nil {
			return fault.OnField(fault.Invalid, "file", "send one file at a time")
		}
		content = data
		return nil
	})
	if err != nil {
		return cost.TermsImport{}, err
	}
	return costs.Import(ctx, t, content)
}
