package utility

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"
)

// profile returns a meter's curve on the local day that starts at midnight.
type profile func(d dice, midnight time.Time) curve

// curve returns the rate of flow at an instant, given by its local hour and its Unix time.
type curve func(hour float64, unix int64) float64

// quarter returns the amount that flows in the quarter hour from start.
func (c curve) quarter(start time.Time) int64 {
	hour, minute, _ := start.Clock()
	return int64(math.Round(c(float64(hour)+float64(minute)/60, start.Unix()) * quarter.Hours()))
}

// HomeWh returns what a home that lives by UTC takes in the quarter hour from start. Each
// meter has its own curve.
func HomeWh(meter string, start time.Time) int {
	start = start.UTC()
	return int(homeLoad(newDice(meter), start.Truncate(oneDay)).quarter(start))
}

// dice are a usage point's source of chance: the same question always gets the same answer.
type dice uint64

// The questions that dice answer.
const (
	rollSize = iota
	rollHabit
	rollWeather
	rollCloud
	rollNoise
	rollAppliance
	rollEstimate
)

func newDice(usagePoint string) dice {
	sum := sha256.Sum256([]byte(usagePoint))
	return dice(binary.BigEndian.Uint64(sum[:]))
}

// roll returns a number in [0, 1).
func (d dice) roll(question, at int64) float64 {
	var source rand.PCG
	source.Seed(uint64(d), uint64(at<<3|question)*0x9e3779b97f4a7c15) //nolint:gosec // only the bits matter
	return float64(source.Uint64()>>11) / (1 << 53)
}

// around returns a factor within spread of 1.
func (d dice) around(spread float64, question, at int64) float64 {
	return 1 + spread*(2*d.roll(question, at)-1)
}

// bump is a bell of height 1 over the quarter hours of a day.
type bump [96]float64

func newBump(peak, width float64) *bump {
	var b bump
	for i := range b {
		x := (float64(i)/4 - peak) / width
		b[i] = math.Exp(-x * x / 2)
	}
	return &b
}

func (b *bump) at(hour float64) float64 { return b[int(hour*4)] }

var (
	earlyBreakfast, lateBreakfast, midday, evening, homeCooling = newBump(7, 1), newBump(9, 1), newBump(13, 3), newBump(19.25, 1.9), newBump(16, 3.2)
	lunch, shopHeating, shopCooling                             = newBump(12.5, 1.5), newBump(8.5, 2.5), newBump(15, 3)
)

// season runs from -1 in winter to 1 on the given day of the year.
func season(day time.Time, peak int) float64 {
	return math.Cos(2 * math.Pi * float64(day.YearDay()-peak) / 365.25)
}

// weather returns the day's need for heating and cooling, each from 0 to about 1. Warm and
// cold spells pass over about five days.
func weather(d dice, day time.Time) (heating, cooling float64) {
	const spell = 5 * 24 * 60 * 60
	n, part := day.Unix()/spell, float64(day.Unix()%spell)/spell
	warmth := season(day, 203) + 0.6*((1-part)*d.roll(rollWeather, n)+part*d.roll(rollWeather, n+1)-0.5)
	return max(0, 0.2-warmth) / 1.2, max(0, warmth-0.2) / 0.8
}

// homeLoad is in watts: morning and evening peaks, later and fuller weekends, air conditioning,
// and now and then an hour of washing or cooking.
func homeLoad(d dice, day time.Time) curve {
	heating, cooling := weather(d, day)
	size := d.around(0.3, rollSize, 0) * d.around(0.1, rollHabit, day.Unix())
	breakfast, daytime := earlyBreakfast, 120.0
	if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
		breakfast, daytime = lateBreakfast, 520
	}
	return func(hour float64, unix int64) float64 {
		watts := 260 + 200*heating + 650*breakfast.at(hour) + daytime*midday.at(hour) +
			(950+450*heating)*evening.at(hour) + 1500*cooling*homeCooling.at(hour)
		if hour >= 8 && hour < 22 && d.roll(rollAppliance, unix/3600) < 0.08 {
			watts += 1300
		}
		return size * watts * d.around(0.18, rollNoise, unix)
	}
}

// shopLoad is in watts: refrigeration all week, and lights and climate while open.
func shopLoad(d dice, day time.Time) curve {
	heating, cooling := weather(d, day)
	size, closes := d.around(0.3, rollSize, 0), 19.0
	if day.Weekday() == time.Saturday {
		closes = 15
	}
	open := day.Weekday() != time.Sunday
	return func(hour float64, unix int64) float64 {
		watts := 1900 + 600*cooling
		if open && hour >= 7.5 && hour < closes {
			watts += 4200 + 900*lunch.at(hour) + 1500*heating*shopHeating.at(hour) + 3600*cooling*shopCooling.at(hour)
		}
		return size * watts * d.around(0.08, rollNoise, unix)
	}
}

// solarYield is in watts, from about 5 kW of panels.
func solarYield(d dice, day time.Time) curve {
	summer, cloud := season(day, 172), d.roll(rollCloud, day.Unix())
	peak := d.around(0.2, rollSize, 1) * (3900 + 900*summer) * (1 - 0.8*cloud*cloud)
	noon, daylight := 12.0, 12+2.8*summer
	if day.IsDST() {
		noon++
	}
	return func(hour float64, unix int64) float64 {
		height := max(0, math.Cos(math.Pi*min(1, math.Abs(hour-noon)/daylight)))
		return peak * height * math.Sqrt(height) * d.around(0.35*cloud, rollCloud, unix)
	}
}

// gasLoad is in thousandths of a therm per hour: hot water all year, and heating.
func gasLoad(d dice, day time.Time) curve {
	heating, _ := weather(d, day)
	rate := d.around(0.3, rollSize, 0) * d.around(0.15, rollHabit, day.Unix()) * (22 + 190*heating)
	return func(float64, int64) float64 { return rate }
}

// excess is the part of a that b does not cover.
func excess(a, b profile) profile {
	return func(d dice, day time.Time) curve {
		first, second := a(d, day), b(d, day)
		return func(hour float64, unix int64) float64 { return max(0, first(hour, unix)-second(hour, unix)) }
	}
}
