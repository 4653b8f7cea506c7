package market

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// ExampleZone is the made-up market's zone in Electricity. Its hours are the mean of their quarters.
const ExampleZone = "EXAMPLE"

type exampleRow struct {
	Start int64       `json:"start_timestamp"`
	End   int64       `json:"end_timestamp"`
	Price json.Number `json:"marketprice"`
	Unit  string      `json:"unit"`
}

// example lists the published hours that touch [start, end), by default the 24 from now.
func (v view) example(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-API-Key") != ExampleKey {
		refuse(w, http.StatusUnauthorized, "X-API-Key is missing or wrong")
		return
	}
	start, startErr := milliseconds(r.URL.Query().Get("start"), v.now.Truncate(time.Hour))
	end, endErr := milliseconds(r.URL.Query().Get("end"), start.Add(24*time.Hour))
	if startErr != nil || endErr != nil || !start.Before(end) {
		refuse(w, http.StatusBadRequest, "start and end must be Unix milliseconds, the earlier first")
		return
	}
	rows := []exampleRow{}
	from, to := v.published(start, end)
	for t := from.Truncate(time.Hour); t.Before(to); t = t.Add(time.Hour) {
		cents, _ := v.price(ExampleZone, t, time.Hour)
		rows = append(rows, exampleRow{t.UnixMilli(), t.Add(time.Hour).UnixMilli(), hundredths(cents), "Eur/MWh"})
	}
	web.JSON(w, http.StatusOK, map[string][]exampleRow{"data": rows})
}

func milliseconds(text string, fallback time.Time) (time.Time, error) {
	n, err := strconv.ParseInt(cmp.Or(text, strconv.FormatInt(fallback.UnixMilli(), 10)), 10, 64)
	return time.UnixMilli(n), err
}
