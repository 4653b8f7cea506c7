package enedis

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const curveStep = 30 * time.Minute

var endpoints = map[string]string{
	"courbe_de_charge_consommation": "CONS", "consommation_quotidienne": "CONS", "courbe_de_charge_production": "PROD", "production_quotidienne": "PROD",
}

// Wh returns what a meter takes, or with produced gives, in the half hour from start.
func Wh(prm string, produced bool, start time.Time) int {
	if produced {
		noon := 12*60 - (start.UTC().Hour()*60 + start.UTC().Minute())
		return max(0, 600-noon*noon/120)
	}
	return utility.HomeWh(prm, start) + utility.HomeWh(prm, start.Add(curveStep/2))
}

type point struct {
	Value  string `json:"v"`
	Date   string `json:"d"`
	Step   string `json:"p,omitempty"`
	Nature string `json:"n,omitempty"`
}

type measure struct {
	Direction string  `json:"grandeurMetier"`
	Quantity  string  `json:"grandeurPhysique"`
	Unit      string  `json:"unite"`
	Points    []point `json:"points"`
}

func (d *DataConnect) measures(w http.ResponseWriter, r *http.Request, c consent) {
	query, now := r.URL.Query(), d.now().In(paris)
	from, fromErr := time.ParseInLocation(time.DateOnly, query.Get("dateDebut"), paris)
	to, toErr := time.ParseInLocation(time.DateOnly, query.Get("dateFin"), paris)
	direction, curve := endpoints[r.PathValue("endpoint")], strings.HasPrefix(r.PathValue("endpoint"), "courbe")
	m, step, months := measure{Direction: direction, Quantity: "EA", Unit: "Wh"}, "P1D", 36
	if curve {
		m.Quantity, m.Unit, step, months = "PA", "W", "", 24
	}
	switch {
	case direction == "" || fromErr != nil || toErr != nil || !from.Before(to) || to.After(now):
		fail(w, http.StatusInternalServerError, "technical_error", "the request is malformed")
	case direction == "PROD" && !c.produces():
		fail(w, http.StatusBadRequest, "ADAM-ERR0069", "the point does not produce")
	case curve && to.After(from.AddDate(0, 0, 7)):
		fail(w, http.StatusBadRequest, "ADAM-DC-0015", "at most seven days")
	case from.Before(now.AddDate(0, -months, -16)):
		fail(w, http.StatusBadRequest, "ADAM-ERR0125", "the data is too old")
	case c.PRM[0] == '4' && from.Before(c.From.In(paris).AddDate(0, 0, -11)):
		fail(w, http.StatusBadRequest, "ADAM-ERR0123", "the period begins before the last activation")
	default:
		// A day appears at eight the next morning.
		for day := from; day.Before(to) && !day.AddDate(0, 0, 1).Add(8*time.Hour).After(now); day = day.AddDate(0, 0, 1) {
			m.Points = append(m.Points, d.day(c.PRM, direction == "PROD", curve, day)...)
		}
		if len(m.Points) == 0 {
			fail(w, http.StatusNotFound, "no_data_found", "there are no readings")
			return
		}
		web.JSON(w, http.StatusOK, struct {
			PRM      string            `json:"idPrm"`
			Stage    string            `json:"etapeMetier"`
			Period   map[string]string `json:"periode"`
			Step     string            `json:"pas,omitempty"`
			Measures []measure         `json:"grandeur"`
		}{c.PRM, "BRUT", map[string]string{"dateDebut": query.Get("dateDebut"), "dateFin": query.Get("dateFin")}, step, []measure{m}})
	}
}

// day returns a local day's curve, in watts and stamped at each end, or its one value in Wh.
func (d *DataConnect) day(prm string, produced, curve bool, day time.Time) (points []point) {
	total, end := 0, day.AddDate(0, 0, 1)
	for at := day; at.Before(end); at = at.Add(curveStep) {
		wh := Wh(prm, produced, at)
		if total += wh; curve && prm[0] != '3' && !d.Hides(at, at.Add(curveStep)) {
			points = append(points, point{strconv.Itoa(2 * wh), at.Add(curveStep).Format(time.DateTime), "PT30M", "B"})
		}
	}
	if !curve && !d.Hides(day, end) {
		return []point{{Value: strconv.Itoa(total), Date: day.Format(time.DateOnly)}}
	}
	return points
}
