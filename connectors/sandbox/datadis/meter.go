package datadis

import (
	"fmt"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

const quarter = 15 * time.Minute

type supply struct {
	Address      string `json:"address"`
	CUPS         string `json:"cups"`
	PostalCode   string `json:"postalCode"`
	Municipality string `json:"municipality"`
	From         string `json:"validDateFrom"`
	To           string `json:"validDateTo"`
	PointType    int    `json:"pointType"`
	Code         string `json:"distributorCode"`
}

// The distributors.
const iDE, eDistribucion = "8", "2"

// supplyAt makes a supply up from its CUPS. ES0021 is i-DE's; a last digit of 1 is a factory, and 2 a house with panels.
func supplyAt(cups string) supply {
	s := supply{"CALLE DEL EJEMPLO, 1 28046-MADRID - MADRID", cups[:20] + "0F", "28046", "MADRID", "2020/01/01", "", 5, eDistribucion}
	if strings.HasPrefix(cups, "ES0021") {
		s.CUPS, s.Code = cups[:20], iDE
	}
	if cups[17] == '1' {
		s.PointType = 2
	}
	return s
}

// CUPS returns the valid CUPS with these 16 digits.
func CUPS(digits uint64) string {
	const letters = "TRWAGMYFPDXBNJZSQVHLCKE"
	rest := digits % 529
	return fmt.Sprintf("ES%016d%c%c", digits, letters[rest/23], letters[rest%23])
}

// Wh returns what a supply takes from the grid and gives to it in [from, to).
func Wh(cups string, from, to time.Time) (taken, given int) {
	for at := from; at.Before(to); at = at.Add(quarter) {
		taken += utility.HomeWh(cups[:20], at)
		if hour := at.UTC().Hour(); cups[17] == '2' && hour >= 9 && hour < 15 {
			given += 40 * (hour - 8) * (15 - hour)
		}
	}
	return taken, given
}

type reading struct {
	CUPS        string   `json:"cups"`
	Date        string   `json:"date"`
	Time        string   `json:"time"`
	Consumption float64  `json:"consumptionKWh"`
	Method      string   `json:"obtainMethod"`
	Surplus     *float64 `json:"surplusEnergyKWh"`
}

// readings returns the rows of a local day, each labelled with its end.
// i-DE reads the clock after a change, and has one row for two hours in October. The others read it before.
func (p *Platform) readings(s supply, date time.Time, quarters bool) (rows []reading) {
	step, midnight := time.Hour, date.AddDate(0, 0, 1)
	if quarters {
		step = quarter
	}
	minutes := func(t time.Time) int { return t.Hour()*60 + t.Minute() }
	for from, to := date, date; from.Before(midnight); from = to {
		to = from.Add(step)
		label := minutes(from) + int(step.Minutes())
		if s.Code == iDE && !quarters && to.Before(midnight) {
			if label = minutes(to); minutes(to.Add(step)) == label {
				to = to.Add(step)
			}
		}
		if p.Hides(from, to) {
			continue
		}
		taken, given := Wh(s.CUPS, from, to)
		row := reading{s.CUPS, date.Format("2006/01/02"), fmt.Sprintf("%02d:%02d", label/60, label%60), float64(taken) / 1000, "Real", nil}
		if s.CUPS[17] == '2' {
			row.Surplus = new(float64(given) / 1000)
		}
		rows = append(rows, row)
	}
	return rows
}
