package utility

import (
	"iter"
	"time"
)

const quarter = 15 * time.Minute

// period includes From and excludes To.
type period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (p period) overlaps(q period) bool { return p.From.Before(q.To) && q.From.Before(p.To) }

// days yields the whole local days that p touches.
func (c custodian) days(p period) iter.Seq[period] {
	return func(yield func(period) bool) {
		for start := c.midnight(p.From); p.From.Before(p.To) && start.Before(p.To); {
			end := start.AddDate(0, 0, 1)
			if !yield(period{start, end}) {
				return
			}
			start = end
		}
	}
}

// service is what a meter measures, in ESPI's codes.
type service struct {
	name                                 string
	category, commodity, uom, multiplier int
}

var (
	electricity = service{name: "Electricity", category: 0, commodity: 1, uom: 72}                  // Wh
	gas         = service{name: "Natural gas", category: 1, commodity: 7, uom: 169, multiplier: -3} // 1/1000 therm
)

// ESPI's flow directions.
const (
	forward = 1
	reverse = 19
)

type meter struct {
	id       string
	service  service
	channels []channel
}

// channel is one direction of a meter.
type channel struct {
	flow  int
	daily bool // read once a day, whatever the scope asks for
	dice  dice
	// rate gives a day's curve, in the service's unit per hour.
	rate profile
}

func electricityMeter(id string, load profile, solar bool) meter {
	d := newDice(id)
	if !solar {
		return meter{id, electricity, []channel{{flow: forward, dice: d, rate: load}}}
	}
	return meter{id, electricity, []channel{
		{flow: forward, dice: d, rate: excess(load, solarYield)},
		{flow: reverse, dice: d, rate: excess(solarYield, load)},
	}}
}

func gasMeter(id string) meter {
	return meter{id, gas, []channel{{flow: forward, daily: true, dice: newDice(id), rate: gasLoad}}}
}

type reading struct {
	period
	value     int64
	estimated bool
}

func (ch channel) interval(asked time.Duration) time.Duration {
	if ch.daily {
		return oneDay
	}
	return asked
}

// readings returns one local day. Longer intervals are sums of quarter hours, so that a day's
// total is the same at every resolution.
func (ch channel) readings(day period, asked time.Duration) []reading {
	length, step := day.To.Sub(day.From), ch.interval(asked)
	if step == oneDay {
		step = length
	}
	rate := ch.rate(ch.dice, day.From)
	readings := make([]reading, length/step)
	for i := range readings {
		r := &readings[i]
		r.From = day.From.Add(time.Duration(i) * step)
		r.To = r.From.Add(step)
		r.estimated = ch.dice.roll(rollEstimate, r.From.Unix()) < 0.002
		for t := r.From; t.Before(r.To); t = t.Add(quarter) {
			r.value += rate.quarter(t)
		}
	}
	return readings
}
