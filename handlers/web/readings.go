package web

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"io"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// ReadingsQuery selects the readings of an export.
type ReadingsQuery struct {
	From       string `query:"from" doc:"An instant, or a date in each meter's zone"`
	To         string `query:"to"`
	Resolution string `query:"resolution" doc:"Sums per PT15M, PT30M, PT1H, P1D, P1M or P1Y in the meter's zone"`
}

// ExportReadings streams a meter's readings or, for the zero id, those of all meters, as a CSV file that can be imported again.
func ExportReadings(c echo.Context, meters *meter.Service, t tenant.ID, id uuid.UUID, q ReadingsQuery) error {
	ctx := c.Request().Context()
	if _, err := Range(q.From, q.To, time.UTC); err != nil {
		return err
	}
	return Download(c, "readings.csv", CSV, func(w io.Writer) error {
		out := csv.NewWriter(w)
		_ = out.Write([]string{"meter", "name", "energyType", "timeZone", "start", "end", "value", "unit", "direction", "quality"}) // only buffered
		export := func(m meter.Meter) error {
			zone := m.Location()
			span, err := Range(q.From, q.To, zone)
			if err != nil {
				return err
			}
			query := meter.Query{From: span.From, To: span.To, Resolution: meter.Resolution(q.Resolution)}
			return eachItem(10_000, func(p postgres.Paging) (postgres.Page[meter.Reading], error) {
				return meters.Readings(ctx, t, m.ID, query, p)
			}, func(r meter.Reading) error {
				return out.Write([]string{
					Cell(m.Identifier), Cell(m.Name), string(m.EnergyType), m.TimeZone, r.Start.In(zone).Format(time.RFC3339), r.End.In(zone).Format(time.RFC3339),
					r.Value.String(), r.Quantity.Unit(), string(r.Direction), string(r.Quality),
				})
			})
		}
		err := eachItem(200, func(p postgres.Paging) (postgres.Page[meter.Meter], error) {
			if id == uuid.Nil {
				return meters.List(ctx, t, meter.Filter{}, p)
			}
			m, err := meters.Get(ctx, t, id)
			return postgres.Page[meter.Meter]{Items: []meter.Meter{m}}, err
		}, export)
		if err != nil {
			return err
		}
		out.Flush()
		return out.Error()
	})
}

// eachItem follows a list to its end, with one page in memory.
func eachItem[T any](limit int, list func(postgres.Paging) (postgres.Page[T], error), fn func(T) error) error {
	for paging := (postgres.Paging{Limit: limit}); ; {
		page, err := list(paging)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = fn(page.Items[i])
		}
		if paging.After = page.Next; err != nil || page.Next == "" {
			return err
		}
	}
}

// ReadingsType returns the given payload type or, if there is none, the one of an upload's content.
func ReadingsType(given string, data []byte) string {
	if given == "" && bytes.HasPrefix(bytes.TrimLeft(data, "\ufeff \t\r\n"), []byte("<")) {
		return "green-button"
	}
	return cmp.Or(given, readingfile.Type)
}
