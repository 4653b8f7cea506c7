package audit

import (
	"context"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// rateAge is how many days old a rate may be to order findings.
const rateAge = 366

// rates returns the latest rates from the currencies of a tenant's findings to the one currency that most of them convert to.
func (s *Service) rates(ctx context.Context, t tenant.ID) (map[string]decimal.Decimal, error) {
	var currencies []string
	best := map[string]decimal.Decimal{}
	if err := s.DB.NewRaw("SELECT DISTINCT key[3] FROM totals WHERE name = 'findings' AND tenant_id = ? ORDER BY 1", t).Scan(ctx, &currencies); err != nil || len(currencies) < 2 {
		return best, err
	}
	series, err := s.Prices.List(ctx, t)
	if err != nil {
		return nil, err
	}
	candidates := slices.Clone(currencies)
	for _, r := range series {
		if r.IsRate() {
			candidates = append(candidates, r.Currency, r.Unit)
		}
	}
	slices.Sort(candidates)
	today, span := calendar.DateOf(s.Now()), calendar.Span{From: s.Now().AddDate(0, 0, -rateAge), To: s.Now()}
	for _, common := range slices.Compact(candidates) {
		rates := map[string]decimal.Decimal{}
		for _, currency := range currencies {
			exchange, err := s.Prices.Exchange(ctx, series, currency, common, span)
			if err != nil && fault.KindOf(err) != fault.Invalid {
				return nil, err
			}
			for age := 0; err == nil && age <= rateAge; age++ {
				if rate, known := exchange(today.AddDays(-age)); known && rate.IsPositive() {
					rates[currency] = rate
					break
				}
			}
		}
		if len(rates) > len(best) {
			best = rates
		}
		if len(best) == len(currencies) {
			break
		}
	}
	return best, nil
}
