package price

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Ingest stores every curve of a provider's file as a series of t's own, all or none, and says what it did.
// Repeating it changes nothing. A file that cannot be read, or that holds the source's error, is a fault.
func (s *Service) Ingest(ctx context.Context, t tenant.ID, providerID, payloadType string, data []byte) (summary string, err error) {
	provider, err := s.providers.Provider(ctx, providerID)
	if err != nil {
		return "", err
	}
	payload, err := s.source.DecodeAs(payloadType, data)
	if reported, ok := errors.AsType[*SourceError](err); ok {
		return "", fault.New(fault.Invalid, "the file holds an error, not data: %s", reported.Message)
	} else if err != nil {
		return "", err
	}
	curves := slices.DeleteFunc(payload.Curves, func(c Curve) bool {
		return c.Secondary || !slices.ContainsFunc(c.Points, func(p Point) bool { return !p.Void })
	})
	if len(curves) == 0 {
		return "no data", nil
	}
	err = s.db.InTx(ctx, func(tx *postgres.Tx) error {
		var total Stored
		for _, curve := range curves {
			series, err := ensure(ctx, tx, fileSeries(t, provider, payload, curve))
			if clash, ok := errors.AsType[*connection.Failure](err); ok {
				return fault.New(fault.Invalid, "%s", clash.Message)
			} else if err != nil {
				return err
			}
			d := delivery{note: payload.Note, rows: make([]row, len(curve.Points))}
			for i, point := range curve.Points {
				d.rows[i] = row{Point: point, Provisional: provider.Series != nil && provider.Series.Moving && s.now().Before(point.End)}
			}
			stored, err := s.write(ctx, tx, series, d)
			if err != nil {
				return fmt.Errorf("store values of %s: %w", series.Key, err)
			}
			total.From, total.To = calendar.Earliest(cmp.Or(total.From, stored.From), stored.From), calendar.Latest(total.To, stored.To)
			total.Added, total.Corrected = total.Added+stored.Added, total.Corrected+stored.Corrected
			summary = fmt.Sprintf("%d series for %s: %d new, %d corrected",
				len(curves), series.Days().Describe(calendar.Span{From: total.From, To: total.To}), total.Added, total.Corrected)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return summary, nil
}

// fileSeries describes the series that takes a file's curve. Its key is never that of a scheduled series.
func fileSeries(t tenant.ID, provider connection.Provider, payload Payload, curve Curve) Series {
	series := Series{TenantID: t, ProviderID: provider.ID, TimeZone: payload.TimeZone, DayStart: "00:00", Currency: curve.Currency, Unit: curve.Unit, Terms: provider.Terms, FromFiles: true}
	dataset, column := payload.Dataset, curve.ID
	if dataset == "" {
		dataset = "file"
		for _, part := range []string{curve.Market, curve.Currency} {
			if !strings.Contains(column, part) {
				column += " " + part
			}
		}
	}
	if provider.Series != nil {
		scheduled := planOf(provider, connection.Connection{Settings: provider.SampleSettings()})
		series.TimeZone, series.DayStart = cmp.Or(series.TimeZone, scheduled.days.Zone.String()), scheduled.series.DayStart
	}
	series.TimeZone = cmp.Or(series.TimeZone, "UTC")
	series.Key = strings.Trim(keyOf(provider.ID+" "+dataset+" "+column), "-")
	series.Name = fmt.Sprintf("%s %s: %s", provider.Name, dataset, strings.ReplaceAll(column, "_", " "))
	return series
}
