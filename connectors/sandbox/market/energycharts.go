package market

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

var openZones = []string{"AT", "BE", "CH", czech, "DE-LU", "DK1", "DK2", "FR", "HU", "IT-North", "NL", "NO2", "PL", "SE4", "SI"}

type chartsReply struct {
	License    string         `json:"license_info"`
	Seconds    []int64        `json:"unix_seconds"`
	Prices     []*json.Number `json:"price"`
	Unit       string         `json:"unit"`
	Deprecated bool           `json:"deprecated"`
}

func (v view) energyCharts(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	zone := cmp.Or(query.Get("bzn"), "DE-LU")
	start, startOK := chartsBound(query.Get("start"), v.now)
	end, endOK := chartsBound(query.Get("end"), start.From)
	switch {
	case !slices.Contains(slices.Collect(maps.Values(zoneNames)), zone):
		refuse(w, http.StatusUnprocessableEntity, "bzn is not a known bidding zone")
		return
	case !startOK || !endOK || !start.From.Before(end.To):
		refuse(w, http.StatusUnprocessableEntity, "start and end must be dates, ISO times with an offset or Unix times, the earlier first")
		return
	}
	reply := chartsReply{License: "For private and internal use only", Unit: "EUR / MWh"}
	if slices.Contains(openZones, zone) {
		reply.License = "CC BY 4.0 (creativecommons.org/licenses/by/4.0) from Bundesnetzagentur | SMARD.de"
	}
	from, to := v.published(v.answered(start.From, end.To))
	for t := from.Truncate(stepAt(from)); t.Before(to); t = t.Add(stepAt(t)) {
		if t.Before(from) {
			continue
		}
		var price *json.Number
		if cents, ok := v.price(zone, t, stepAt(t)); ok {
			price = new(hundredths(cents))
		}
		reply.Seconds, reply.Prices = append(reply.Seconds, t.Unix()), append(reply.Prices, price)
	}
	if len(reply.Seconds) == 0 {
		refuse(w, http.StatusNotFound, "no content available")
		return
	}
	web.JSON(w, http.StatusOK, reply)
}

// chartsBound is what a start or an inclusive end names: a whole day or one second.
// Left out, it is the day that holds fallback.
func chartsBound(text string, fallback time.Time) (period, bool) {
	if day, err := parseDay(cmp.Or(text, dayOf(fallback).Format(time.DateOnly))); err == nil {
		return period{day, nextDay(day)}, true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return period{t, t.Add(time.Second)}, true
		}
	}
	// 36 bits take any date in seconds and refuse today's in milliseconds.
	seconds, err := strconv.ParseInt(text, 10, 36)
	return period{time.Unix(seconds, 0), time.Unix(seconds+1, 0)}, err == nil
}

func refuse(w http.ResponseWriter, status int, detail string) {
	web.JSON(w, status, map[string]string{"detail": detail})
}
