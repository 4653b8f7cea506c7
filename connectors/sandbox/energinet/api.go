package energinet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

const noError = 10000

type result struct {
	Document *document `json:"MyEnergyData_MarketDocument,omitempty"`
	Details  *details  `json:"result,omitempty"`
	Success  bool      `json:"success"`
	Code     int       `json:"errorCode"`
	ID       string    `json:"id"`
}

type details struct {
	ID       string    `json:"meteringPointId"`
	Type     string    `json:"typeOfMP"`
	Step     string    `json:"meterReadingOccurrence"`
	Serial   string    `json:"meterNumber"`
	Name     string    `json:"firstConsumerPartyName"`
	Street   string    `json:"streetName"`
	Building string    `json:"buildingNumber"`
	Postcode string    `json:"postcode"`
	City     string    `json:"cityName"`
	Children []details `json:"childMeteringPoints"`
}

func refuse(w http.ResponseWriter, code int) {
	web.JSON(w, http.StatusBadRequest, fmt.Sprintf("#%d: The request is refused.", code))
}

func (a *API) isAlive(w http.ResponseWriter, _ *http.Request) { web.JSON(w, http.StatusOK, true) }

// answer gives a result for each metering point of the request. fill completes that of a linked one, and returns its code.
func (a *API) answer(w http.ResponseWriter, r *http.Request, fill func(*result) int) {
	c, ok := a.authorize(w, r, accessType)
	if !ok {
		return
	}
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	}
	var body struct {
		Points struct {
			IDs []string `json:"meteringPoint"`
		} `json:"meteringPoints"`
	}
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, web.MaxBody)).Decode(&body) != nil || len(body.Points.IDs) == 0 || len(body.Points.IDs) > 10 {
		refuse(w, 20013)
		return
	}
	a.mu.Lock()
	failure := a.failure
	a.mu.Unlock()
	if failure.Code != 0 && failure.As == asStatus {
		refuse(w, failure.Code)
		return
	}
	results := make([]result, len(body.Points.IDs))
	for i, id := range body.Points.IDs {
		each := &results[i]
		switch each.ID = id; {
		case failure.Code != 0:
			each.Code = failure.Code
		case len(id) != 18:
			each.Code = 20003
		case !strings.HasPrefix(id, "57"):
			each.Code = 20008
		case id != c.Point && id != ExportOf(c.Point):
			each.Code = 20010
		default:
			each.Code = fill(each)
		}
		each.Success = each.Code == noError
	}
	web.JSON(w, http.StatusOK, map[string][]result{"result": results})
}

func (a *API) getDetails(w http.ResponseWriter, r *http.Request) {
	a.answer(w, r, func(each *result) int {
		d := details{each.ID, "E17", "PT15M", each.ID[10:], "Karen Eksempel", "Prøvevej", "12", "8000", "Aarhus C", []details{}}
		switch kindOf(each.ID) {
		case hourly:
			d.Step = "PT1H"
		case producer:
			d.Type = "E18"
		case solar:
			d.Children = []details{{ID: ExportOf(each.ID), Type: "D06", Step: d.Step}}
		case export:
			return 20009
		}
		each.Details = &d
		return noError
	})
}

func (a *API) getTimeSeries(w http.ResponseWriter, r *http.Request) {
	from, errFrom := time.ParseInLocation(time.DateOnly, r.PathValue("from"), a.zone)
	to, errTo := time.ParseInLocation(time.DateOnly, r.PathValue("to"), a.zone)
	aggregation, now := r.PathValue("aggregation"), a.now()
	switch _, known := resolutions[aggregation]; {
	case errFrom != nil || errTo != nil:
		refuse(w, 30004)
	case from.After(now):
		refuse(w, 30000)
	case from.After(to):
		refuse(w, 30001)
	case from.Equal(to):
		refuse(w, 30002)
	case to.After(now):
		refuse(w, 30003)
	case to.After(from.AddDate(0, 0, 730)):
		refuse(w, 30014)
	case !known && aggregation != "Actual":
		refuse(w, 10001)
	default:
		a.answer(w, r, func(each *result) int {
			if aggregation == "Quarter" && kindOf(each.ID) == hourly {
				return 30008
			}
			each.Document = a.document(each.ID, from, to, aggregation)
			return noError
		})
	}
}
