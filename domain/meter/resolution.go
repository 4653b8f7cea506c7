package meter

import "time"

// Resolution is the nominal length of a series' intervals, as an ISO 8601 duration.
type Resolution string

// The resolutions. Days, months and years vary in length.
const (
	PT1M      Resolution = "PT1M"
	PT5M      Resolution = "PT5M"
	PT10M     Resolution = "PT10M"
	PT15M     Resolution = "PT15M"
	PT30M     Resolution = "PT30M"
	PT1H      Resolution = "PT1H"
	P1D       Resolution = "P1D"
	P1M       Resolution = "P1M"
	P1Y       Resolution = "P1Y"
	Irregular Resolution = "irregular" // intervals of any other length
)

const day = 24 * time.Hour

// lengths gives each resolution's nominal length and the lengths that count as
// it: a day stretches when clocks change, and a billing month drifts by days.
var lengths = []struct {
	resolution                 Resolution
	nominal, shortest, longest time.Duration
}{
	{PT1M, time.Minute, time.Minute, time.Minute},
	{PT5M, 5 * time.Minute, 5 * time.Minute, 5 * time.Minute},
	{PT10M, 10 * time.Minute, 10 * time.Minute, 10 * time.Minute},
	{PT15M, 15 * time.Minute, 15 * time.Minute, 15 * time.Minute},
	{PT30M, 30 * time.Minute, 30 * time.Minute, 30 * time.Minute},
	{PT1H, time.Hour, time.Hour, time.Hour},
	{P1D, day, 23 * time.Hour, 25 * time.Hour},
	{P1M, 30 * day, 25 * day, 36 * day},
	{P1Y, 365 * day, 360 * day, 371 * day},
}

// ResolutionOf returns the resolution that an interval of this length has.
func ResolutionOf(length time.Duration) Resolution {
	for _, l := range lengths {
		if l.shortest <= length && length <= l.longest {
			return l.resolution
		}
	}
	return Irregular
}

// Nominal returns the length by which resolutions are compared; 0 for Irregular and unknown ones.
func (r Resolution) Nominal() time.Duration {
	for _, l := range lengths {
		if l.resolution == r {
			return l.nominal
		}
	}
	return 0
}

// Shortest returns the least that an interval of this resolution lasts; 0 for Irregular and unknown ones.
func (r Resolution) Shortest() time.Duration {
	for _, l := range lengths {
		if l.resolution == r {
			return l.shortest
		}
	}
	return 0
}
