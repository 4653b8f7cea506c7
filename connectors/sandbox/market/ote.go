package market

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

var errLongRange = errors.New("Maximal range between start and end date is 1 month(s)") //nolint:staticcheck // OTE's wording

// oteRequest asks for the days in [from, to), and of each for the periods first to last.
type oteRequest struct {
	from, to    time.Time
	first, last int
	arguments   map[string]string
}

// oteOperations gives each operation's children after the two dates, in order, and its rows.
var oteOperations = map[string]struct {
	children []string
	rows     func(view, *strings.Builder, oteRequest) error
}{
	"GetDamPricePeriodE": {[]string{"PeriodResolution", "StartPeriod", "EndPeriod"}, view.otePeriods},
	"GetDamPriceE":       {[]string{"StartHour", "EndHour", "InEur"}, view.oteHours},
	"GetImPriceG":        {nil, view.oteGas},
}

func (v view) ote(w http.ResponseWriter, r *http.Request) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "text/xml" {
		writeFault(w, http.StatusUnsupportedMediaType, "Client", "Content-Type must be text/xml")
		return
	}
	switch body, err := v.oteReply(w, r); {
	case v.SOAPFault:
		writeFault(w, http.StatusInternalServerError, "Server", "Internal error while processing the request")
	case errors.Is(err, errLongRange):
		writeFault(w, http.StatusInternalServerError, "Server", err.Error())
	case err != nil:
		writeFault(w, http.StatusInternalServerError, "Client", err.Error())
	default:
		writeEnvelope(w, http.StatusOK, body)
	}
}

func (v view) oteReply(w http.ResponseWriter, r *http.Request) (string, error) {
	call, err := readCall(w, r)
	if err != nil {
		return "", err
	}
	name := call.XMLName.Local
	operation, ok := oteOperations[name]
	if !ok {
		return "", fmt.Errorf("there is no operation %s", name)
	}
	arguments, err := call.arguments(append([]string{"StartDate", "EndDate"}, operation.children...)...)
	if err != nil {
		return "", err
	}
	request, err := newOTERequest(arguments)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, `<%sResponse xmlns="%s"><Result>`, name, oteNamespace)
	err = operation.rows(v, &out, request)
	fmt.Fprintf(&out, `</Result></%sResponse>`, name)
	return out.String(), err
}

func newOTERequest(arguments map[string]string) (oteRequest, error) {
	start, startErr := parseDay(arguments["StartDate"])
	end, endErr := parseDay(arguments["EndDate"])
	first, firstErr := strconv.Atoi(cmp.Or(arguments["StartPeriod"], arguments["StartHour"], "1"))
	last, lastErr := strconv.Atoi(cmp.Or(arguments["EndPeriod"], arguments["EndHour"], "100"))
	months := 12*(end.Year()-start.Year()) + int(end.Month()-start.Month())
	switch {
	case startErr != nil || endErr != nil || end.Before(start):
		return oteRequest{}, errors.New("give StartDate and EndDate as YYYY-MM-DD, the earlier first")
	case firstErr != nil || lastErr != nil:
		return oteRequest{}, errors.New("periods and hours are whole numbers")
	case months > 1 || months == 1 && end.Day() >= start.Day():
		return oteRequest{}, errLongRange
	}
	return oteRequest{start, nextDay(end), first, last, arguments}, nil
}

func (v view) otePeriods(out *strings.Builder, r oteRequest) error {
	resolution := r.arguments["PeriodResolution"]
	step, ok := map[string]time.Duration{"PT15M": quarter, "PT60M": time.Hour}[resolution]
	if !ok {
		return errors.New("PeriodResolution must be PT15M or PT60M")
	}
	for day := range days(v.published(v.answered(calendar.Latest(r.from, firstQuarters), r.to))) {
		date, hourly := day.Format(time.DateOnly), ""
		for index, start := range periods(day, step) {
			if start.Minute() == 0 {
				hourly = ""
				if cents, ok := v.price(czech, start, time.Hour); ok {
					hourly = fmt.Sprintf("<HourlyPrice>%s</HourlyPrice>", hundredths(cents))
				}
			}
			if index < r.first || index > r.last {
				continue
			}
			fmt.Fprintf(out, "<Item><Date>%s</Date><PeriodResolution>%s</PeriodResolution><PeriodIndex>%d</PeriodIndex><PeriodInterval>%s-%s</PeriodInterval>",
				date, resolution, index, label(day, start, step), label(day, start.Add(step), step))
			cents, priced := v.price(czech, start, step)
			if !priced {
				out.WriteString("<EmergencyState>1</EmergencyState></Item>")
				continue
			}
			fmt.Fprintf(out, "<Price>%s</Price>%s<VolumeTotal>%.3f</VolumeTotal></Item>", hundredths(cents), hourly, traded(start)*step.Hours())
		}
	}
	return nil
}

// label is one end of a PeriodInterval. The hour that comes twice is 02a and 02b.
func label(day, t time.Time, step time.Duration) string {
	hour := t.Format("15")
	switch {
	case t.Day() != day.Day():
		hour = "24"
	case t.Add(time.Hour).Hour() == t.Hour():
		hour += "a"
	case t.Add(-time.Hour).Hour() == t.Hour():
		hour += "b"
	}
	if step == time.Hour {
		return hour
	}
	return hour + t.Format(":04")
}

func (v view) oteHours(out *strings.Builder, r oteRequest) error {
	inEUR, ok := map[string]bool{"": false, "false": false, "0": false, "true": true, "1": true}[r.arguments["InEur"]]
	if !ok {
		return errors.New("InEur must be true or false")
	}
	for day := range days(v.published(v.answered(r.from, calendar.Earliest(r.to, firstQuarters)))) {
		rate := 1000
		if !inEUR {
			rate, _ = EuroRate(day)
		}
		for hour, start := range periods(day, time.Hour) {
			if hour < r.first || hour > r.last {
				continue
			}
			fmt.Fprintf(out, "<Item><Date>%s</Date><Hour>%d</Hour>", day.Format(time.DateOnly), hour)
			if cents, priced := v.price(czech, start, time.Hour); priced {
				fmt.Fprintf(out, "<Price>%s</Price><Volume>%.1f</Volume></Item>", hundredths(int(math.Round(float64(cents*rate)/1000))), traded(start))
			} else {
				out.WriteString("<Emerg>1</Emerg></Item>")
			}
		}
	}
	return nil
}

func (v view) oteGas(out *strings.Builder, r oteRequest) error {
	const row = "<Item><Date>%s</Date><Price>%s</Price><Volume>%.1f</Volume><MinPrice>%s</MinPrice><MaxPrice>%s</MaxPrice>%s</Item>"
	for day := range days(v.answered(r.from, r.to)) {
		cents, spread, amount, index := Gas(day), 60, 3*traded(day), ""
		switch opens, closes := at(day, -1, 9, 0), at(day, 1, 5, 0); {
		case v.now.Before(opens):
			cents, spread, amount = 0, 0, 0
		case v.now.Before(closes):
			// A cent nearer to the final price every quarter hour, and never there early.
			cents += 1 + int(closes.Sub(v.now)/quarter)
		default:
			index = fmt.Sprintf("<IndexOte>%s</IndexOte>", thousandths(cents*10-3))
		}
		fmt.Fprintf(out, row, day.Format(time.DateOnly), hundredths(cents), amount, hundredths(cents-spread), hundredths(cents+spread), index)
	}
	return nil
}

// traded is a volume in MWh an hour.
func traded(start time.Time) float64 { return 3200 + 700*newDice(czech).noise(volume, start.Unix()) }
