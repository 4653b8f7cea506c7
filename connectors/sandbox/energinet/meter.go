package energinet

import (
	"fmt"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const quarter = 15 * time.Minute

// The kinds of metering point, by their eighth digit.
const (
	hourly   = '1'
	solar    = '2'
	producer = '3'
	export   = '6'
)

// resolutions spells each aggregation as the real service does.
var resolutions = map[string]string{"Quarter": "PT15M", "Hour": "PT1H", "Day": "PT1D", "Month": "P1M", "Year": "PT1Y"}

type interval struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

type document struct {
	Interval interval `json:"period.timeInterval"`
	Series   []series `json:"TimeSeries"`
}

type series struct {
	ID       string   `json:"mRID"`
	Business string   `json:"businessType"`
	Unit     string   `json:"measurement_Unit.name"`
	Periods  []period `json:"Period"`
}

type period struct {
	Resolution string   `json:"resolution"`
	Interval   interval `json:"timeInterval"`
	Points     []point  `json:"Point"`
}

type point struct {
	Position string `json:"position"`
	Quantity string `json:"out_Quantity.quantity,omitempty"`
	Quality  string `json:"out_Quantity.quality"`
}

func kindOf(meteringPoint string) byte {
	if len(meteringPoint) != 18 {
		return 0
	}
	return meteringPoint[7]
}

func produces(meteringPoint string) bool {
	return kindOf(meteringPoint) == producer || kindOf(meteringPoint) == export
}

// ExportOf returns the child point that measures what a metering point gives to the grid, or "" if it has none.
func ExportOf(meteringPoint string) string {
	if kindOf(meteringPoint) != solar {
		return ""
	}
	return meteringPoint[:7] + string(export) + meteringPoint[8:]
}

// Wh returns what a metering point measures in [from, to).
func Wh(meteringPoint string, from, to time.Time) (wh int) {
	for start := from.UTC(); start.Before(to); start = start.Add(quarter) {
		if !produces(meteringPoint) || (start.Hour() >= 8 && start.Hour() < 15) {
			wh += utility.HomeWh(meteringPoint, start)
		}
	}
	return wh
}

func (a *API) document(id string, from, to time.Time, aggregation string) *document {
	if aggregation == "Actual" {
		aggregation = map[bool]string{true: "Hour", false: "Quarter"}[kindOf(id) == hourly]
	}
	s := series{ID: id, Business: map[bool]string{true: "A01", false: "A04"}[produces(id)], Unit: "KWH"}
	for start := from; start.Before(to); {
		end := start.AddDate(0, 0, 1)
		switch aggregation {
		case "Month":
			end = time.Date(start.Year(), start.Month()+1, 1, 0, 0, 0, 0, a.zone)
		case "Year":
			end = time.Date(start.Year()+1, 1, 1, 0, 0, 0, 0, a.zone)
		}
		if end.After(to) {
			end = to
		}
		s.Periods, start = append(s.Periods, a.period(id, start.UTC(), end.UTC(), aggregation)), end
	}
	return &document{interval{from.UTC(), to.UTC()}, []series{s}}
}

// period marks a withheld reading as not available, and a sum that lacks one as incomplete.
func (a *API) period(id string, from, to time.Time, aggregation string) period {
	p := period{Resolution: resolutions[aggregation], Interval: interval{from, to}}
	step, timed := map[string]time.Duration{"Quarter": quarter, "Hour": time.Hour}[aggregation]
	if !timed {
		step = to.Sub(from)
	}
	for start := from; start.Before(to); start = start.Add(step) {
		wh, present := 0, time.Duration(0)
		for part := start; part.Before(start.Add(step)); part = part.Add(quarter) {
			if !a.Hides(part, part.Add(quarter)) {
				wh, present = wh+Wh(id, part, part.Add(quarter)), present+quarter
			}
		}
		reading := point{strconv.Itoa(len(p.Points) + 1), fmt.Sprintf("%d.%03d", wh/1000, wh%1000), "A04"}
		if present == 0 {
			reading.Quantity, reading.Quality = "", "A02"
		} else if present < step {
			reading.Quality = "A05"
		}
		p.Points = append(p.Points, reading)
	}
	return p
}
