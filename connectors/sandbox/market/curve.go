package market

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"time"
)

// Electricity returns the price of the quarter hour that holds start, in euro cents per MWh and
// before any switch. The zone is a name such as "CZ" or "DE-LU", ExampleZone, or the EIC code of
// a zone that has no name here. Before October 2025 the quarters of an hour are equal.
func Electricity(zone string, start time.Time) int {
	d := newDice(zone)
	start = start.Truncate(stepAt(start))
	// Real curves have plateaus, which ENTSO-E leaves out. None hides a clock change.
	if block := start.Truncate(2 * time.Hour); block.UTC().Hour() != 0 && d.roll(plateau, block.Unix()) < 0.12 {
		start = block
	}
	local, day := start.In(prague), dayNumber(start)
	hour := float64(local.Hour()) + float64(local.Minute())/60
	cold := winter(local)

	level := (72 + 28*cold) * (1 + d.noise(zoneLevel, 0)*0.15) * (1 + d.noise(dayLevel, day)*0.18)
	peaks := 0.4*bump(hour, 7.75, 1.6) + 0.7*bump(hour, 20.25-2.75*cold, 1.9)
	if isWeekend(local) {
		level, peaks = level*0.8, peaks*0.6
	}
	sun := (1 - 0.9*cold) * (50 + 50*d.roll(sunshine, day)) * bump(hour, 13.25, 2.7)
	euros := level*(1+peaks-0.15*bump(hour, 3, 2.5)) - sun + 4*d.noise(jitter, start.Unix())
	// Every ninth night is windy, so that no month is without negative prices.
	if (day+int64(d))%9 == 0 {
		euros -= (level*0.9 + 14) * bump(hour, 3.25, 2.2)
	}
	return int(math.Round(euros * 100))
}

// Gas returns the final price of the gas day that begins on the Prague date of day, in euro cents per MWh.
func Gas(day time.Time) int {
	n := dayNumber(day)
	euros := 31 + 9*winter(day.In(prague)) + 2*math.Sin(float64(n)/6) + 0.8*newDice("gas").noise(dayLevel, n)
	return int(math.Round(euros * 100))
}

// winter is 1 in mid-January and 0 in mid-July.
func winter(t time.Time) float64 {
	return (1 + math.Cos(2*math.Pi*float64(t.YearDay()-15)/365)) / 2
}

func bump(hour, peak, width float64) float64 {
	x := (hour - peak) / width
	return math.Exp(-x * x / 2)
}

// dice gives the same answer whenever it is asked the same question about the same moment.
type dice uint32

const (
	zoneLevel = iota
	dayLevel
	sunshine
	plateau
	jitter
	volume
)

func newDice(name string) dice { return dice(crc32.ChecksumIEEE([]byte(name))) }

// roll is in [0, 1).
func (d dice) roll(question uint64, moment int64) float64 {
	source := rand.NewPCG(uint64(d)<<8|question, uint64(moment)) //nolint:gosec // only the bits matter
	source.Uint64()                                              // neighbouring seeds begin alike
	return float64(source.Uint64()>>11) / (1 << 53)
}

// noise is in [-1, 1).
func (d dice) noise(question uint64, moment int64) float64 { return 2*d.roll(question, moment) - 1 }
