package foobar

import (
	"fmt"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const quarter = 15 * time.Minute

type series struct {
	MeteringPoint string    `json:"meteringPoint"`
	Commodity     string    `json:"commodity"`
	Readings      []reading `json:"readings"`
}

type reading struct {
	Start   time.Time `json:"start"`
	Minutes int       `json:"minutes"`
	KWh     string    `json:"kwh"`
}

func measures(meteringPoint string) (commodity string, interval time.Duration) {
	if strings.HasPrefix(meteringPoint, "9") {
		return "gas", time.Hour
	}
	return "electricity", quarter
}

// neighbour differs in the last digit, and so measures the same commodity.
func neighbour(meteringPoint string) string {
	return fmt.Sprint(meteringPoint[:7], (meteringPoint[7]-'0'+1)%10)
}

// Wh returns the reading that begins at start: of an hour for gas, and else of a quarter hour.
func Wh(meteringPoint string, start time.Time) (wh int) {
	_, interval := measures(meteringPoint)
	for offset := time.Duration(0); offset < interval; offset += quarter {
		wh += utility.HomeWh(meteringPoint, start.Add(offset))
	}
	return wh
}

// series holds the readings that overlap [from, to) and are not withheld.
func (a *Administrator) series(meteringPoint string, from, to time.Time) series {
	commodity, interval := measures(meteringPoint)
	s := series{meteringPoint, commodity, []reading{}}
	for start := from.UTC().Truncate(interval); start.Before(to); start = start.Add(interval) {
		if !a.Hides(start, start.Add(interval)) {
			wh := Wh(meteringPoint, start)
			s.Readings = append(s.Readings, reading{start, int(interval.Minutes()), fmt.Sprintf("%d.%03d", wh/1000, wh%1000)})
		}
	}
	return s
}
