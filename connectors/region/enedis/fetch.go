package enedis

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"

	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	yes          = "yes"
	longestCurve = 7 // days
	// curveWait is for how many days a meter's late curve is preferred to its daily value.
	curveWait = 3
)

// flow is a direction and its two endpoints.
type flow struct {
	direction    meter.Direction
	curve, daily string
}

var (
	consumption = flow{meter.Consumption, "courbe_de_charge_consommation", "consommation_quotidienne"}
	production  = flow{meter.Production, "courbe_de_charge_production", "production_quotidienne"}
)

// absentValue is set for a direction that the meter does not have.
func (f flow) absentValue() string { return "no " + string(f.direction) }

// curveValue is the newest day that had a curve.
func (f flow) curveValue() string { return "newest " + f.curve }

// floorValue is the day before which an endpoint refuses.
func floorValue(endpoint string) string { return "oldest " + endpoint }

// fetch is the state of one Fetch.
type fetch struct {
	region  *Region
	access  permission.Access
	values  connection.Values
	replies []reply
	notes   []string
}

// Fetch asks for the local days that a span touches, in each direction that the meter has.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	f := fetch{region: r, access: a, values: connection.Values{}}
	maps.Copy(f.values, a.Input.Values)
	from, to := dayOf(span.From), min(dayOf(span.To.Add(-time.Second)).AddDays(1), today(a))
	for _, each := range []flow{consumption, production} {
		if f.values[each.absentValue()] != "" {
			continue
		}
		if err := f.flow(ctx, each, from, to, keep); errors.Is(err, errNoDirection) {
			f.values[each.absentValue()] = yes
		} else if err != nil {
			return d, err
		}
	}
	maps.DeleteFunc(f.values, func(name, value string) bool { return a.Input.Values[name] == value })
	d = permission.Delivery{Clip: clip, Values: f.values}
	for _, each := range f.replies {
		d.Series = append(d.Series, each.payload.Series...)
		d.Warnings = append(d.Warnings, each.payload.Warnings...)
	}
	d.Warnings = append(d.Warnings, f.notes...)
	d.Raw, err = encode(f.replies)
	return d, err
}

func dayOf(t time.Time) calendar.Date { return calendar.DateOf(t.In(paris)) }

// flow takes the curve if the need allows one, and daily values for the days that have none.
func (f *fetch) flow(ctx context.Context, each flow, from, to calendar.Date, keep permission.Keep) error {
	need, curved := f.access.Need.Spec, map[calendar.Date]bool{}
	if need.MinGranularity.Nominal() < meter.P1D.Nominal() {
		for start := from; start < to; start = start.AddDays(longestCurve) {
			err := f.days(ctx, each.curve, start, min(start.AddDays(longestCurve), to), func(s *meter.Series, p meter.Point) bool {
				if day := dayOf(p.Start); need.Allows(s.Resolution) {
					curved[day], f.values[each.curveValue()] = true, max(f.values[each.curveValue()], string(day))
				}
				return keep(s, p)
			})
			if err != nil {
				return err
			}
		}
	}
	newest := calendar.Date(f.values[each.curveValue()])
	if !need.Allows(meter.P1D) {
		if newest == "" && from < to {
			f.notes = append(f.notes, "Enedis had no "+string(each.direction)+" curve that fits; the customer may have to switch on its collection in their Enedis account")
		}
		return nil
	}
	if recent := today(f.access).AddDays(-curveWait); newest >= recent.AddDays(-1) {
		to = min(to, recent)
	}
	for from < to && curved[from] {
		from = from.AddDays(1)
	}
	return f.days(ctx, each.daily, from, to, func(s *meter.Series, p meter.Point) bool { return !curved[dayOf(p.Start)] && keep(s, p) })
}

// days takes what an endpoint has for [from, to).
func (f *fetch) days(ctx context.Context, endpoint string, from, to calendar.Date, keep permission.Keep) error {
	if from = max(from, calendar.Date(f.values[floorValue(endpoint)])); from >= to {
		return nil
	}
	replies, err := f.ask(ctx, endpoint, from, to)
	if errors.Is(err, errTooEarly) {
		replies, err = f.fromFloor(ctx, endpoint, from, to)
	}
	if middle := between(from, to); errors.Is(err, errTooLong) && middle > from {
		if err := f.days(ctx, endpoint, from, middle, keep); err != nil {
			return err
		}
		return f.days(ctx, endpoint, middle, to, keep)
	}
	if err != nil {
		return err
	}
	for _, each := range replies {
		if each.Point = text(cmp.Or(string(each.Point), f.values[pointValue])); string(each.Point) != f.values[pointValue] {
			f.notes = append(f.notes, "readings of another metering point were left out")
			continue
		}
		f.replies = append(f.replies, each.clipped(keep))
	}
	return nil
}

// fromFloor finds by halving the first day that is not refused, and remembers it. The refusal does not
// name it, be the cause the meter's activation, the consent or the age of the data.
func (f *fetch) fromFloor(ctx context.Context, endpoint string, refused, to calendar.Date) (replies []reply, _ error) {
	floor := to
	for middle := between(refused, floor); middle > refused; middle = between(refused, floor) {
		switch got, err := f.ask(ctx, endpoint, middle, to); {
		case errors.Is(err, errTooEarly):
			refused = middle
		case err != nil:
			return nil, err
		default:
			floor, replies = middle, got
		}
	}
	f.values[floorValue(endpoint)] = string(floor)
	f.notes = append(f.notes, "Enedis gives no "+endpoint+" before "+string(floor))
	return replies, nil
}

func between(from, to calendar.Date) calendar.Date {
	return from.AddDays(int(to.In(time.UTC).Sub(from.In(time.UTC)).Hours()) / 48)
}

func (f *fetch) ask(ctx context.Context, endpoint string, from, to calendar.Date) (replies []reply, err error) {
	err = f.region.get(ctx, f.access, invoker.Request{
		Operation: "fetch readings", Path: []string{"mesure_synchrone_auto", "v2", endpoint},
		Query: url.Values{"pointId": {f.values[pointValue]}, "dateDebut": {string(from)}, "dateFin": {string(to)}},
	}, func(body []byte) (err error) {
		replies, err = parse(body)
		return err
	})
	if errors.Is(err, errNoData) {
		return nil, nil
	}
	return replies, err
}
