package market

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	contractType = "contract_MarketAgreement.type"
	sequenceName = "classificationSequence_AttributeInstanceComponent.position"
	seriesLimit  = 100
	entsoeMinute = "2006-01-02T15:04Z"
)

var (
	eicCode = regexp.MustCompile(`^[0-9]{2}[A-Z][A-Z0-9-]{12}[A-Z0-9]$`)
	// entsoeParameters gives the form of each parameter. One that may be left out matches "".
	entsoeParameters = map[string]*regexp.Regexp{
		"securityToken": regexp.MustCompile(``),
		"documentType":  regexp.MustCompile(`^A44$`),
		"in_Domain":     eicCode,
		"out_Domain":    eicCode,
		"periodStart":   regexp.MustCompile(`^[0-9]{12}$`),
		"periodEnd":     regexp.MustCompile(`^[0-9]{12}$`),
		"offset":        regexp.MustCompile(`^[0-9]{0,4}$`),
		contractType:    regexp.MustCompile(`^(A01|A07)?$`),
		sequenceName:    regexp.MustCompile(`^[0-9]?$`),
	}
)

// auction is one TimeSeries: a market day of the coupled auction (1) or of the earlier one (2).
type auction struct {
	day      time.Time
	sequence int
}

func hasSecondAuction(zone string) bool { return zone == "DE-LU" || zone == "AT" }

func (v view) entsoe(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if cmp.Or(r.Header.Get("SECURITY_TOKEN"), query.Get("securityToken")) != EntsoeToken {
		v.acknowledge(w, http.StatusUnauthorized, "Authentication failed.")
		return
	}
	asked, err := entsoeRange(query)
	if err != nil {
		v.acknowledge(w, http.StatusBadRequest, "Bad request: "+err.Error())
		return
	}
	eic := query.Get("in_Domain")
	zone := cmp.Or(zoneNames[eic], eic)
	found := v.auctions(zone, asked, query)
	if len(found) == 0 {
		v.acknowledge(w, http.StatusOK, fmt.Sprintf("No matching data found for Data item ENERGY_PRICES [12.1.D] (%s, %s) and interval %s/%s.",
			eic, eic, asked.From.Format(time.RFC3339), asked.To.Format(time.RFC3339)))
		return
	}
	var out strings.Builder
	fmt.Fprintf(&out, `<Publication_MarketDocument xmlns="urn:iec62325.351:tc57wg16:451-3:publicationdocument:7:3">
<mRID>%x</mRID><revisionNumber>1</revisionNumber><type>A44</type><createdDateTime>%s</createdDateTime>
<period.timeInterval>%s</period.timeInterval>`, v.now.UnixNano(), v.now.UTC().Format(time.RFC3339), interval(found[0].day, nextDay(found[len(found)-1].day)))
	slices.Reverse(found) // the real order is arbitrary, so no client may count on dates rising
	for i, a := range found {
		fmt.Fprintf(&out, `
<TimeSeries><mRID>%d</mRID><auction.type>A01</auction.type><businessType>A62</businessType>
<in_Domain.mRID codingScheme="A01">%s</in_Domain.mRID><out_Domain.mRID codingScheme="A01">%[2]s</out_Domain.mRID>
<%s>A01</%[3]s><currency_Unit.name>EUR</currency_Unit.name><price_Measure_Unit.name>MWH</price_Measure_Unit.name>`, i+1, eic, contractType)
		if hasSecondAuction(zone) {
			fmt.Fprintf(&out, "<%s>%d</%[1]s>", sequenceName, a.sequence)
		}
		out.WriteString("<curveType>A03</curveType>")
		v.entsoePeriods(&out, zone, a)
		out.WriteString("</TimeSeries>")
	}
	writeXML(w, http.StatusOK, xml.Header, out.String(), "\n</Publication_MarketDocument>\n")
}

// entsoeRange checks every parameter, and returns the range asked for.
func entsoeRange(query url.Values) (period, error) {
	for name := range query {
		if entsoeParameters[name] == nil {
			return period{}, fmt.Errorf("unknown parameter %q", name)
		}
	}
	for name, form := range entsoeParameters {
		if !form.MatchString(query.Get(name)) {
			return period{}, fmt.Errorf("parameter %s is missing or not valid", name)
		}
	}
	from, fromErr := time.Parse("200601021504", query.Get("periodStart"))
	to, toErr := time.Parse("200601021504", query.Get("periodEnd"))
	switch {
	case query.Get("in_Domain") != query.Get("out_Domain"):
		return period{}, errors.New("in_Domain and out_Domain must be the same")
	case fromErr != nil || toErr != nil || !from.Before(to):
		return period{}, errors.New("periodStart and periodEnd must be times, the earlier first")
	case to.After(from.AddDate(1, 0, 0)):
		return period{}, errors.New("the range is longer than one year")
	}
	return period{from, to}, nil
}

// auctions returns one page of what is published, oldest first. Nothing tells that more follows.
func (v view) auctions(zone string, asked period, query url.Values) (found []auction) {
	if query.Get(contractType) == "A07" {
		return nil
	}
	horizons := map[int]time.Time{1: v.coupledHorizon()}
	if hasSecondAuction(zone) {
		horizons[2] = v.horizon(10, 30)
	}
	only, _ := strconv.Atoi(query.Get(sequenceName))
	for day := range days(calendar.Latest(asked.From, firstDay), asked.To) {
		first := 1 + int(dayNumber(day)%2)
		for _, sequence := range []int{first, 3 - first} {
			if day.Before(horizons[sequence]) && (only == 0 || only == sequence) {
				found = append(found, auction{day, sequence})
			}
		}
	}
	offset, _ := strconv.Atoi(query.Get("offset"))
	return found[min(offset, len(found)):min(offset+seriesLimit, len(found))]
}

// entsoePeriods writes a Period for each unbroken run of prices, without the points that repeat.
func (v view) entsoePeriods(out *strings.Builder, zone string, a auction) {
	step := stepAt(a.day)
	if a.sequence == 2 {
		zone, step = zone+" second auction", quarter
	}
	var run []int
	flush := func(end time.Time) {
		if len(run) == 0 {
			return
		}
		fmt.Fprintf(out, "\n<Period><timeInterval>%s</timeInterval><resolution>PT%.0fM</resolution>", interval(end.Add(-step*time.Duration(len(run))), end), step.Minutes())
		for i, cents := range run {
			if i == 0 || cents != run[i-1] {
				fmt.Fprintf(out, "\n<Point><position>%d</position><price.amount>%s</price.amount></Point>", i+1, strconv.FormatFloat(float64(cents)/100, 'f', -1, 64))
			}
		}
		out.WriteString("</Period>")
		run = nil
	}
	for _, start := range periods(a.day, step) {
		if cents, ok := v.price(zone, start, step); ok {
			run = append(run, cents)
		} else {
			flush(start)
		}
	}
	flush(nextDay(a.day))
}

func interval(from, to time.Time) string {
	return "<start>" + from.UTC().Format(entsoeMinute) + "</start><end>" + to.UTC().Format(entsoeMinute) + "</end>"
}

func (v view) acknowledge(w http.ResponseWriter, status int, text string) {
	writeXML(w, status, xml.Header, fmt.Sprintf(`<Acknowledgement_MarketDocument xmlns="urn:iec62325.351:tc57wg16:451-1:acknowledgementdocument:7:0">
<mRID>%x</mRID><createdDateTime>%s</createdDateTime>
<Reason><code>999</code><text>%s</text></Reason>
</Acknowledgement_MarketDocument>
`, v.now.UnixNano(), v.now.UTC().Format(time.RFC3339), html.EscapeString(text)))
}
