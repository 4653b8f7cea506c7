package energinet

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

// incompleteWait is how long an incomplete sum is left as a hole, and so asked for again. Data comes up to three days late.
const incompleteWait = 5 * 24 * time.Hour

var aggregations = map[meter.Resolution]string{meter.PT15M: "Quarter", meter.PT1H: "Hour", meter.P1D: "Day", meter.P1M: "Month", meter.P1Y: "Year"}

// resolutions returns those that the need allows and a meter with that step can give, finest first. Days and longer are always there.
func resolutions(need permission.NeedSpec, step string) []meter.Resolution {
	finest := meter.P1D
	if own := meter.Resolution(step); step == "" || own == meter.PT15M || own == meter.PT1H {
		finest = own
	}
	return slices.DeleteFunc(slices.Clone(info.Granularities[meter.Electricity]), func(r meter.Resolution) bool {
		return !need.Allows(r) || r.Nominal() < finest.Nominal()
	})
}

// days returns the Danish days to ask for; to is exclusive. A month or year is asked for whole, with the span in which it ends.
func days(span calendar.Span, resolution meter.Resolution) (from, to calendar.Date) {
	zone := calendar.ZoneOrUTC(zoneName)
	from, to = calendar.DateOf(span.From.In(zone)), calendar.DateOf(span.To.Add(-time.Second).In(zone)).AddDays(1)
	if first, long := map[meter.Resolution]calendar.Date{meter.P1M: "-01", meter.P1Y: "-01-01"}[resolution]; long {
		return from[:len(from)-len(first)] + first, to[:len(to)-len(first)] + first
	}
	return from, to
}

// Fetch asks for the readings of a span, at the finest resolution that Eloverblik has for it.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	points := append([]string{a.Input.Values[pointField]}, strings.Fields(a.Input.Values[exportsValue])...)
	d.Clip = func(raw []byte, keep permission.Keep) (meter.Payload, []byte, error) { return clip(raw, points, keep) }
	settled := func(s *meter.Series, p meter.Point) bool {
		return (p.Quality != meter.Questionable || a.Now.Sub(p.End) > incompleteWait) && keep(s, p)
	}
	candidates := resolutions(a.Need.Spec, a.Input.Values[stepValue])
	if len(candidates) == 0 {
		return d, fault.New(fault.Unsupported, "The meter is not read as often as the data need asks.")
	}
	for _, resolution := range candidates {
		from, to := days(span, resolution)
		if from >= to {
			return d, nil
		}
		req := invoker.Request{Operation: "fetch readings", Path: []string{"meterdata", "gettimeseries", string(from), string(to), aggregations[resolution]}}
		err = r.post(ctx, a, req, points, func(body []byte) (err error) {
			d.Payload, d.Raw, err = d.Clip(body, settled)
			return err
		})
		if meaningOf(err) != tooFine {
			break
		}
	}
	return d, ending(err)
}
