package foobar

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

var commodities = map[string]meter.EnergyType{"electricity": meter.Electricity, "gas": meter.NaturalGas}

type series struct {
	MeteringPoint string    `json:"meteringPoint"`
	Commodity     string    `json:"commodity"`
	Readings      []reading `json:"readings"`
}

type reading struct {
	Start   time.Time       `json:"start"`
	Minutes int             `json:"minutes"`
	KWh     decimal.Decimal `json:"kwh"`
}

// clip decodes a reply, and writes it again with only the kept readings of one metering point.
func clip(body []byte, meteringPoint string, keep permission.Keep) (payload meter.Payload, raw []byte, err error) {
	var reply struct {
		Series []series `json:"series"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return payload, nil, err
	}
	reply.Series = slices.DeleteFunc(reply.Series, func(s series) bool { return s.MeteringPoint != meteringPoint || len(s.Readings) == 0 })
	for i, s := range reply.Series {
		out := meter.Series{
			Meter: meter.Identity{Identifier: s.MeteringPoint, EnergyType: commodities[s.Commodity]}, Quantity: meter.ActiveEnergy,
			Direction: meter.Consumption, Resolution: meter.ResolutionOf(time.Duration(s.Readings[0].Minutes) * time.Minute),
		}
		reply.Series[i].Readings = slices.DeleteFunc(s.Readings, func(r reading) bool {
			point := meter.Point{Start: r.Start.UTC(), End: r.Start.UTC().Add(time.Duration(r.Minutes) * time.Minute), Value: r.KWh, Quality: meter.Measured}
			return !keep.Add(&out, point)
		})
		payload.Series = append(payload.Series, out)
	}
	reply.Series = slices.DeleteFunc(reply.Series, func(s series) bool { return len(s.Readings) == 0 })
	raw, err = json.Marshal(reply)
	return payload, raw, err
}

// Fetch asks for the readings of a span.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	d.Clip = func(raw []byte, keep permission.Keep) (meter.Payload, []byte, error) {
		return clip(raw, a.Input.Values[pointField], keep)
	}
	query := url.Values{"from": {span.From.Format(time.RFC3339)}, "to": {span.To.Format(time.RFC3339)}}
	err = r.call(ctx, a, invoker.Request{Operation: "fetch readings", Path: []string{"readings"}, Query: query}, func(body []byte) (err error) {
		d.Payload, d.Raw, err = d.Clip(body, keep)
		return err
	})
	return d, err
}

// FetchAccount asks for the metering point's details.
func (r *Region) FetchAccount(ctx context.Context, a permission.Access) (points []meter.AccountingPoint, raw [][]byte, err error) {
	err = r.call(ctx, a, invoker.Request{Operation: "fetch account", Path: []string{"account"}}, func(body []byte) error {
		var account struct{ MeteringPoint, Commodity, Customer, Street, City, PostalCode string }
		err := json.Unmarshal(body, &account)
		if err == nil && account.MeteringPoint == a.Input.Values[pointField] {
			raw, points = [][]byte{body}, []meter.AccountingPoint{{
				Identifier: account.MeteringPoint, EnergyType: commodities[account.Commodity], Direction: meter.Consumption,
				CustomerName: account.Customer, Street: account.Street, City: account.City, PostalCode: account.PostalCode,
			}}
		}
		return err
	})
	return points, raw, err
}
