package cim_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	statusPath, rawPath         = "/agnostic/connection-status-messages", "/agnostic/raw-data-messages"
	permissionPath, accountPath = "/cim_0_82/permission-md", "/cim_0_82/accounting-point-data-md"
	path082, path104            = "/cim_0_82/validated-historical-data-md", "/cim_1_04/validated-historical-data-md"

	awkward = "<b>Žluťoučký & \"kůň\"</b> ]]> 'a'\\\r\n\t\u2028🔌"
)

var (
	prague = calendar.ZoneOrUTC("Europe/Prague")
	header = permission.Header{
		ConnectionID: "customer-1", PermissionID: uuid.MustParse("333774a5-212e-4887-b231-86efac97ac04"), DataNeedID: uuid.MustParse("9bd0668f-cc19-40a8-99db-dc2cb2802b17"),
		Source:    permission.DataSource{CountryCode: "CZ", MeteredDataAdministratorID: "grid", PermissionAdministratorID: "grid", RegionConnectorID: "foo-bar"},
		Timestamp: time.Date(2026, 11, 10, 16, 0, 1, 5e8, prague),
	}
	// awkwardHeader has long ids, text that needs escaping or that XML cannot hold, and a country without a coding scheme.
	awkwardHeader = permission.Header{
		ConnectionID: strings.Repeat(awkward, 6) + "\x01\uFFFF", PermissionID: header.PermissionID, DataNeedID: header.DataNeedID, Timestamp: header.Timestamp,
		Source: permission.DataSource{CountryCode: "JP", MeteredDataAdministratorID: awkward, PermissionAdministratorID: awkward, RegionConnectorID: "foo-bar"},
	}
	request = permission.Request{Type: permission.HistoricalData, Created: header.Timestamp, Start: "2026-03-29", End: "2026-10-25", TimeZone: "Europe/Prague", PartyID: "party"}
	account = meter.AccountingPoint{
		Identifier: "meter-1", EnergyType: meter.Electricity, Direction: meter.Consumption, Resolution: meter.PT15M,
		CustomerName: awkward, AccountID: "7", AgreementID: "8", Street: "Dlouhá 1", City: "Praha", PostalCode: "110 00",
	}
)

func kindAt(path string) cim.Kind {
	return cim.Kinds[slices.IndexFunc(cim.Kinds, func(k cim.Kind) bool { return k.Path == path })]
}

func eventOf[T any](t testing.TB, kind event.Type[T], payload T) event.Event {
	data, err := json.Marshal(payload)
	require.NoError(t, err)
	return event.Event{Number: 7, Type: string(kind), Subject: header.PermissionID, Data: data}
}

func render(t testing.TB, path string, e event.Event, f cim.Format) []byte {
	document, err := kindAt(path).Render(e, f)
	require.NoError(t, err)
	return document
}

func readings(t testing.TB, h permission.Header, series ...permission.DeliveredSeries) event.Event {
	return eventOf(t, permission.ReadingsReceived, permission.ReadingsMessage{Header: h, PartyID: h.Source.PermissionAdministratorID, Series: series})
}

func status(t testing.TB, h permission.Header, s permission.Status, r permission.Request) event.Event {
	return eventOf(t, permission.StatusChanged, permission.StatusMessage{Header: h, Status: s, Request: r})
}

// series returns electricity consumption for whole days in a zone.
func series(r meter.Resolution, first, last calendar.Date, zone *time.Location) permission.DeliveredSeries {
	s := permission.DeliveredSeries{Meter: "meter-1", EnergyType: meter.Electricity, Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: r}
	qualities := []meter.Quality{meter.Measured, meter.Estimated, meter.Adjusted, meter.Questionable}
	for start := first.In(zone).In(zone); start.Before(last.AddDays(1).In(zone)); {
		end, calendrical := map[meter.Resolution]time.Time{meter.P1D: start.AddDate(0, 0, 1), meter.P1M: start.AddDate(0, 1, 0), meter.P1Y: start.AddDate(1, 0, 0)}[r]
		if !calendrical {
			end = start.Add(r.Nominal())
		}
		n := len(s.Points)
		s.Points, start = append(s.Points, meter.Point{Start: start, End: end, Value: decimal.New(int64(n)*137, -3), Quality: qualities[n%4]}), end
	}
	return s
}

// samples are series of every kind, by name.
func samples() map[string]permission.DeliveredSeries {
	all := map[string]permission.DeliveredSeries{
		"spring":         series(meter.PT15M, "2026-03-29", "2026-03-29", prague),
		"autumn":         series(meter.PT15M, "2026-10-25", "2026-10-25", prague),
		"hours":          series(meter.PT1H, "2026-10-24", "2026-10-26", prague),
		"days in spring": series(meter.P1D, "2026-03-27", "2026-03-31", prague),
		"days in autumn": series(meter.P1D, "2026-10-23", "2026-10-27", prague),
		"months":         series(meter.P1M, "2024-01-01", "2024-12-31", prague),
		"months in UTC":  series(meter.P1M, "2024-01-01", "2024-12-31", time.UTC),
		"months west":    series(meter.P1M, "2024-01-01", "2024-12-31", calendar.ZoneOrUTC("America/New_York")),
		"years":          series(meter.P1Y, "2023-01-01", "2025-12-31", time.UTC),
	}
	vary := func(name string, change func(*permission.DeliveredSeries)) {
		s := series(meter.PT15M, "2026-06-01", "2026-06-01", prague)
		change(&s)
		all[name] = s
	}
	vary("gaps", func(s *permission.DeliveredSeries) {
		s.Points = slices.Concat(s.Points[:3], s.Points[4:5], s.Points[50:])
	})
	vary("production", func(s *permission.DeliveredSeries) { s.Direction = meter.Production })
	vary("net", func(s *permission.DeliveredSeries) { s.Direction, s.Points[1].Value = meter.Net, decimal.New(-1, -9) })
	vary("total", func(s *permission.DeliveredSeries) { s.Direction, s.Points[1].Value = meter.Total, decimal.New(1, 11) })
	vary("gas", func(s *permission.DeliveredSeries) { s.EnergyType, s.Quantity = meter.NaturalGas, meter.Volume })
	vary("water", func(s *permission.DeliveredSeries) { s.EnergyType, s.Quantity = meter.Water, meter.Volume })
	vary("heat", func(s *permission.DeliveredSeries) { s.EnergyType = meter.Heat })
	vary("hydrogen", func(s *permission.DeliveredSeries) { s.EnergyType = meter.Hydrogen })
	vary("reactive", func(s *permission.DeliveredSeries) { s.Quantity = meter.ReactiveEnergy })
	vary("apparent", func(s *permission.DeliveredSeries) { s.Quantity = meter.ApparentEnergy })
	vary("awkward meter", func(s *permission.DeliveredSeries) { s.Meter = strings.Repeat(awkward, 5) })
	return all
}
