package cim_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// leaf is a value of a document, with the names that lead to it.
type leaf struct{ path, value string }

type leaves []leaf

// at returns the values whose path ends in a suffix.
func (all leaves) at(suffix string) (values []string) {
	for _, l := range all {
		if strings.HasSuffix(l.path, "/"+suffix) {
			values = append(values, l.value)
		}
	}
	return values
}

func xmlLeaves(document []byte) (all leaves) {
	var path []string
	for decoder := xml.NewDecoder(bytes.NewReader(document)); ; {
		switch token, _ := decoder.Token(); token := token.(type) {
		case nil:
			return all
		case xml.StartElement:
			path = append(path, token.Name.Local)
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			all = append(all, leaf{"/" + strings.Join(path[1:], "/"), string(token)})
		}
	}
}

func jsonLeaves(decoder *json.Decoder, path string) (all leaves) {
	token, _ := decoder.Token()
	bracket, nested := token.(json.Delim)
	if !nested {
		if token == nil || token == "" {
			return nil
		}
		return leaves{{path, fmt.Sprint(token)}}
	}
	for decoder.More() {
		inner := path
		if bracket == '{' {
			name, _ := decoder.Token()
			inner += "/" + name.(string)
		}
		all = append(all, jsonLeaves(decoder, inner)...)
	}
	_, _ = decoder.Token()
	return all
}

// read returns a document's values, and demands that JSON and XML have the same.
func read(t *testing.T, path string, e event.Event) leaves {
	decoder := json.NewDecoder(bytes.NewReader(render(t, path, e, cim.JSON)))
	decoder.UseNumber()
	fromJSON, fromXML := jsonLeaves(decoder, ""), xmlLeaves(render(t, path, e, cim.XML))
	if path == path104 { // its XML has the scheme in an attribute
		fromJSON = slices.DeleteFunc(fromJSON, func(l leaf) bool { return strings.HasSuffix(l.path, "/codingScheme") })
		for i := range fromJSON {
			fromJSON[i].path = strings.TrimSuffix(fromJSON[i].path, "/value")
		}
	}
	require.Equal(t, fromXML, fromJSON)
	return fromXML
}

var isoDuration = regexp.MustCompile(`^P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.000)?S)?)?$`)

// points reckons as a consumer does: a point begins at its period's start + (position − 1) × resolution.
func points(t *testing.T, document leaves) (all []string) {
	var start, end, from, to time.Time
	var parts []string
	after := func(steps int) time.Time {
		n := func(i int) int {
			value, _ := strconv.Atoi(cmp.Or(parts[i], "0"))
			return value * steps
		}
		return start.AddDate(n(1), n(2), n(3)).Add(time.Duration(n(4)*3600+n(5)*60+n(6)) * time.Second)
	}
	for _, l := range document {
		var err error
		switch _, name, _ := strings.Cut(l.path[strings.LastIndex(l.path, "Period/")+1:], "/"); strings.TrimPrefix(name, "PointList/") {
		case "timeInterval/start":
			require.Equal(t, end, to, "a period ends with its last point")
			start, err = time.Parse("2006-01-02T15:04Z", l.value)
		case "timeInterval/end":
			end, err = time.Parse("2006-01-02T15:04Z", l.value)
		case "resolution":
			parts = isoDuration.FindStringSubmatch(l.value)
		case "Point/position":
			var position int
			position, err = strconv.Atoi(l.value)
			from, to = after(position-1), after(position)
		case "Point/energy_Quantity.quantity":
			all = append(all, fmt.Sprint(from, to, l.value))
		}
		require.NoError(t, err)
	}
	require.Equal(t, end, to)
	return all
}

func TestAConsumerGetsBackEveryReading(t *testing.T) {
	require.Len(t, samples()["spring"].Points, 92)
	require.Len(t, samples()["autumn"].Points, 100)
	for name, s := range samples() {
		var want []string
		for _, p := range s.Points {
			if name == "reactive" {
				p.Value = p.Value.Div(decimal.NewFromInt(1000)) // kvarh to Mvarh
			}
			want = append(want, fmt.Sprint(p.Start.UTC(), p.End.UTC(), p.Value.String()))
		}
		for _, path := range []string{path082, path104} {
			require.Equal(t, want, points(t, read(t, path, readings(t, header, s))), "%s at %s", name, path)
		}
	}
}

func TestReadingsHaveTheRightCodes(t *testing.T) {
	for name, want := range map[string]string{
		"spring":     "A04 A02 8716867000030 KWH",
		"production": "A01 A01 8716867000030 KWH",
		"net":        "A07 A03 8716867000030 KWH",
		"gas":        "A04 A02 8716867000030 MTQ",
		"reactive":   "A04 A02 8716867000047 MAH",
	} {
		for _, path := range []string{path082, path104} {
			d := read(t, path, readings(t, header, samples()[name]))
			assert.Equal(t, want, strings.Join(slices.Concat(d.at("businessType"), d.at("flowDirection.direction"), d.at("product"), d.at("energy_Measurement_Unit.name")), " "), name)
			assert.Equal(t, []string{"A04", "A03", "A01", "A05"}, d.at("energy_Quantity.quality")[:4])
			assert.Equal(t, []string{"A26", "A13"}, slices.Concat(d.at("sender_MarketParticipant.marketRole.type"), d.at("receiver_MarketParticipant.marketRole.type")))
		}
	}
	of := func(path, name string) leaves { return read(t, path, readings(t, header, samples()[name])) }
	assert.Equal(t, []string{"7"}, of(path082, "gas").at("marketEvaluationPoint.meterReadings.readings.ReadingType.commodity"))
	assert.Equal(t, []string{"2"}, of(path104, "spring").at("marketEvaluationPoint.meterReadings.readings.readingType.commodity"))
	assert.Equal(t, []string{"PT15M"}, of(path082, "autumn").at("resolution"))
	assert.Equal(t, []string{"P0Y0M0DT0H15M0.000S"}, of(path104, "autumn").at("resolution"))
	assert.Equal(t, []string{"P1D", "PT23H", "P1D"}, of(path082, "days in spring").at("resolution"))
	assert.Equal(t, []string{"P1M"}, of(path082, "months in UTC").at("resolution"))
	assert.Equal(t, []string{"2026-10-24T22:00Z"}, of(path104, "autumn").at("period.timeInterval/start"))
	assert.Equal(t, []string{"2026-10-25T23:00Z"}, of(path104, "autumn").at("period.timeInterval/end"))
}

func TestAPermissionDocumentSaysWhatWasAsked(t *testing.T) {
	d := read(t, permissionPath, status(t, header, permission.Revoked, request))
	for at, want := range map[string]string{
		"Permission_MarketDocument/mRID": header.PermissionID.String(), "creationDateTime": "2026-11-10T15:00:01Z", "country": "NCZ",
		"period.timeInterval/start": "2026-03-28T23:00Z", "period.timeInterval/end": "2026-10-25T23:00Z", "process.processType": "A55",
		"MktActivityRecord/description": "REVOKED", "MktActivityRecord/status": "Withdrawn", "MktActivityRecord/type": "foo-bar",
		"marketEvaluationPoint.mRID/value": "customer-1", "sender_MarketParticipant.mRID/value": "party", "receiver_MarketParticipant.mRID/value": "grid",
	} {
		assert.Equal(t, []string{want}, d.at(at), at)
	}
}

func TestTextComesBackAsItWas(t *testing.T) {
	raw := eventOf(t, permission.RawDataReceived, permission.RawMessage{Header: header, RawPayload: awkward})
	require.Equal(t, []string{awkward}, read(t, rawPath, raw).at("rawPayload"))
	details := eventOf(t, permission.AccountReceived, permission.AccountMessage{Header: header, Points: []meter.AccountingPoint{account}})
	require.Equal(t, []string{awkward}, read(t, accountPath, details).at("surName"))
}

func TestAnEventAlwaysGivesTheSameDocument(t *testing.T) {
	e := readings(t, header, samples()["gaps"])
	require.Equal(t, render(t, path082, e, cim.XML), render(t, path082, e, cim.XML))
	ids := read(t, path082, e).at("mRID")
	e.Number++
	ids = slices.Sorted(slices.Values(append(ids, read(t, path082, e).at("mRID")...)))
	require.Len(t, slices.Compact(ids), 4, "each document and each series has an id of its own")

	e.Data = nil
	_, err := kindAt(path082).Render(e, cim.JSON)
	require.Equal(t, fault.NotFound, fault.KindOf(err))
}

func TestTheLargestMessagesStayUnderOneMegabyte(t *testing.T) {
	h, s := awkwardHeader, samples()["reactive"]
	h.ConnectionID, s.Meter, s.Points = strings.Repeat(`"`, 255), strings.Repeat(`"`, 255), nil
	for i := range permission.MaxMessageReadings { // each in a period of its own, with a long resolution and value
		start := header.Timestamp.Truncate(time.Hour).AddDate(0, i*2, 0)
		s.Points = append(s.Points, meter.Point{
			Start: start, End: start.Add(40*24*time.Hour - time.Second), Quality: meter.Measured, Value: decimal.RequireFromString("-123456789012345.123456789012345"),
		})
	}
	events := []event.Event{readings(t, h, s)}
	for _, filling := range []string{"a", "<a>", `"`, "&", "\n", "\x01", "\u2028", "\xff", "ů"} {
		raw := strings.Repeat(filling, permission.MaxRawSize/permission.RawSize([]byte(filling)))
		events = append(events, eventOf(t, permission.RawDataReceived, permission.RawMessage{Header: h, RawPayload: raw}))
	}
	for _, e := range events {
		for _, kind := range cim.Kinds {
			if kind.EventType == e.Type {
				assert.Less(t, len(render(t, kind.Path, e, cim.JSON)), 1_000_000, kind.Path)
				assert.Less(t, len(render(t, kind.Path, e, cim.XML)), 1_000_000, kind.Path)
			}
		}
	}
}
