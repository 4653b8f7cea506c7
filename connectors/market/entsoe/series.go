package entsoe

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/connectors/market/internal/reply"
	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/fault"
)

// MaxPoints is how many intervals the Periods of one document may span together.
// It admits a year, the longest request, of two auctions in quarter hours.
const MaxPoints = 100_000

// absent stands in a curve's ID for what the document leaves out.
const absent = "-"

type timeSeries struct {
	Zone      string   `xml:"in_Domain.mRID"`
	Contract  string   `xml:"contract_MarketAgreement.type"`
	Sequence  string   `xml:"classificationSequence_AttributeInstanceComponent.position"`
	Currency  string   `xml:"currency_Unit.name"`
	Unit      string   `xml:"price_Measure_Unit.name"`
	CurveType string   `xml:"curveType"`
	Periods   []period `xml:"Period"`
}

type period struct {
	Start      string `xml:"timeInterval>start"`
	End        string `xml:"timeInterval>end"`
	Resolution string `xml:"resolution"`
	Points     []struct {
		Position string `xml:"position"`
		Amount   string `xml:"price.amount"`
	} `xml:"Point"`
}

var (
	eicCode      = regexp.MustCompile(`^[A-Z\d-]{16}$`)
	contractCode = regexp.MustCompile(`^([A-Z\d]{3}|-)$`)
	layouts      = []string{"2006-01-02T15:04Z07:00", time.RFC3339}
)

// collection gathers the curves of one document by ID.
type collection struct {
	curves map[string]price.Curve
	slots  int // counted against MaxPoints
}

func (c *collection) add(s timeSeries) error {
	zone, contract := strings.TrimSpace(s.Zone), cmp.Or(strings.TrimSpace(s.Contract), absent)
	curveType := cmp.Or(strings.TrimSpace(s.CurveType), "A01")
	currency, err := reply.Currency(s.Currency)
	switch {
	case err != nil:
		return err
	case !eicCode.MatchString(zone):
		return reply.Invalid("in_Domain.mRID %s is not an EIC code of 16 characters", reply.Quote(zone))
	case !contractCode.MatchString(contract):
		return reply.Invalid("the contract type %s is not a code such as A01", reply.Quote(contract))
	case !strings.EqualFold(strings.TrimSpace(s.Unit), "MWH"):
		return reply.Invalid("the prices are per %s, not per MWH", reply.Quote(s.Unit))
	case curveType != "A01" && curveType != "A03":
		return reply.Invalid("the curve type %s is not A01 or A03", reply.Quote(curveType))
	}
	sequence := absent
	if strings.TrimSpace(s.Sequence) != "" {
		n, err := reply.Index("the sequence", s.Sequence, 999)
		if err != nil {
			return err
		}
		sequence = strconv.Itoa(n)
	}
	secondary := (contract != absent && contract != "A01") || (sequence != absent && sequence != "1")
	for i, p := range s.Periods {
		points, err := c.expand(p, curveType == "A03")
		if err != nil {
			return reply.At(err, "Period %d", i+1)
		}
		if len(points) > 0 {
			id := strings.Join([]string{zone, contract, sequence, strings.TrimSpace(p.Resolution), currency}, "/")
			points = append(c.curves[id].Points, points...)
			c.curves[id] = price.Curve{ID: id, Currency: currency, Unit: "MWh", Market: zone, Secondary: secondary, Points: points}
		}
	}
	return nil
}

// expand returns a point for each interval of a Period that has a price, of its own or repeated.
func (c *collection) expand(p period, repeat bool) ([]price.Point, error) {
	start, length, slots, err := p.grid()
	if err != nil {
		return nil, err
	}
	if c.slots += slots; c.slots > MaxPoints {
		return nil, fault.New(fault.TooLarge, "the document spans more than %d intervals; ask for a shorter range", MaxPoints)
	}
	listed := make([]*decimal.Decimal, slots)
	for _, point := range p.Points {
		position, err := reply.Index("position", point.Position, slots)
		if err != nil {
			return nil, err
		}
		value, err := reply.Decimal("price.amount", point.Amount)
		if err != nil {
			return nil, reply.At(err, "position %d", position)
		}
		if earlier := listed[position-1]; earlier != nil && !earlier.Equal(value) {
			return nil, reply.Invalid("position %d has conflicting prices", position)
		}
		listed[position-1] = &value
	}
	var points []price.Point
	var current *decimal.Decimal
	for _, value := range listed {
		if value != nil || !repeat {
			current = value
		}
		if current != nil {
			points = append(points, price.Point{Start: start, End: start.Add(length), Value: *current})
		}
		start = start.Add(length)
	}
	return points, nil
}

// grid returns where a Period starts, and the length and number of its intervals.
func (p period) grid() (start time.Time, length time.Duration, slots int, err error) {
	start, startErr := reply.Time("start", p.Start, layouts...)
	end, endErr := reply.Time("end", p.End, layouts...)
	length, lengthErr := reply.Resolution(p.Resolution)
	if err := cmp.Or(startErr, endErr, lengthErr); err != nil {
		return start, 0, 0, err
	}
	if !end.After(start) || end.Sub(start)%length != 0 || !start.Truncate(15*time.Minute).Equal(start) {
		return start, 0, 0, reply.Invalid("%s to %s is not a run of whole %s intervals that starts on a quarter hour",
			reply.Line(p.Start), reply.Line(p.End), reply.Line(p.Resolution))
	}
	return start, length, int(end.Sub(start) / length), nil
}
