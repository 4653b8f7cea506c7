package cim_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/testkit/reference"
)

func everyEvent(t *testing.T) (all []event.Event) {
	for _, h := range []permission.Header{header, awkwardHeader} {
		for _, s := range samples() {
			all = append(all, readings(t, h, s))
		}
		for _, s := range permission.Statuses {
			all = append(all, status(t, h, s, request))
		}
		all = append(all,
			readings(t, h, slices.Collect(maps.Values(samples()))...),
			status(t, h, permission.Created, permission.Request{Type: permission.AccountData}),
			eventOf(t, permission.StatusChanged, permission.StatusMessage{
				Header: h, Status: permission.Invalid, Message: awkward, AdditionalInformation: map[string]string{"": "a", "1 <b>": awkward, "xml:x": "c"},
			}),
			eventOf(t, permission.RawDataReceived, permission.RawMessage{Header: h, RawPayload: awkward}),
			eventOf(t, permission.AccountReceived, permission.AccountMessage{Header: h, PartyID: awkward, Points: []meter.AccountingPoint{
				account, {Identifier: awkward}, {Identifier: "2", City: "Brno", EnergyType: meter.Heat, Direction: meter.Net, Resolution: meter.Irregular},
				{Identifier: "3", EnergyType: meter.NaturalGas, Direction: meter.Production, Resolution: meter.P1D}, {Identifier: "4", EnergyType: meter.Hydrogen},
			}}))
	}
	for first := 'A'; first <= 'Z'; first++ {
		for second := 'A'; second <= 'Z'; second++ {
			h := header
			if h.Source.CountryCode = string([]rune{first, second}); cim.CodingScheme(h.Source.CountryCode) != "A02" {
				all = append(all, readings(t, h, series(meter.P1D, "2026-01-01", "2026-01-01", prague)), status(t, h, permission.Accepted, request),
					eventOf(t, permission.AccountReceived, permission.AccountMessage{Header: h, Points: []meter.AccountingPoint{account}}))
			}
		}
	}
	return all
}

func TestEveryDocumentFitsItsSchema(t *testing.T) {
	events := everyEvent(t)
	for _, kind := range cim.Kinds {
		t.Run(kind.Path, func(t *testing.T) {
			var asJSON, asXML [][]byte
			for _, e := range events {
				if e.Type == kind.EventType {
					j, x := render(t, kind.Path, e, cim.JSON), render(t, kind.Path, e, cim.XML)
					require.True(t, json.Valid(j))
					require.NotRegexp(t, "[\r\n]", string(j)+string(x), "a server-sent event has one line")
					asJSON, asXML = append(asJSON, j), append(asXML, x)
				}
			}
			reference.ValidateEDDIE(t, kind.Path, asJSON, asXML)
		})
	}
}

func TestJSONHasTheShapeOfTheExamples(t *testing.T) {
	accepted, data := status(t, header, permission.Accepted, request), readings(t, header, samples()["gaps"])
	for _, c := range []struct {
		path, example string
		from          event.Event
	}{
		{statusPath, "connection-status-list.json", accepted},
		{permissionPath, "permission-v0_82-list.json", accepted},
		{rawPath, "raw-data-message.json", eventOf(t, permission.RawDataReceived, permission.RawMessage{Header: header})},
		{path082, "vhd-v0_82.json", data},
		{path104, "vhd-v1_04.json", data},
		{accountPath, "accounting-point-v0_82.json", eventOf(t, permission.AccountReceived, permission.AccountMessage{Header: header, Points: []meter.AccountingPoint{account}})},
	} {
		var want, got any
		require.NoError(t, json.Unmarshal(reference.Read(t, "eddie/examples/"+c.example), &want))
		require.NoError(t, json.Unmarshal(render(t, c.path, c.from, cim.JSON), &got))
		if list, ok := want.([]any); ok {
			want = list[0]
		}
		sameShape(t, c.example, want, got)
	}
}

// sameShape demands the same members, of the same JSON types. A null stands for any type.
func sameShape(t *testing.T, at string, want, got any) {
	if want == nil || got == nil || !assert.IsType(t, want, got, at) {
		return
	}
	switch want := want.(type) {
	case map[string]any:
		got := got.(map[string]any)
		assert.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)), at)
		for name := range want {
			sameShape(t, at+"/"+name, want[name], got[name])
		}
	case []any:
		for _, example := range want {
			sameShape(t, at, example, got.([]any)[0])
		}
	}
}
