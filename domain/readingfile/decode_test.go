package readingfile_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/internal/calendar"
)

type answers = readingfile.Answers

var prague = answers{Meter: "m", TimeZone: "Europe/Prague"}

// read returns the questions, or else the series with times in UTC and the refused rows.
func read(data string, a answers) string {
	f, err := readingfile.Open([]byte(data))
	if err != nil {
		return err.Error()
	}
	result, err := f.Read(a)
	if err != nil {
		return err.Error()
	}
	var parts []string
	for _, q := range result.Questions {
		parts = append(parts, q.Name+"?")
	}
	for _, s := range result.Series {
		parts = append(parts, fmt.Sprint(s.Meter.Identifier, " ", s.Direction, " ", s.Resolution))
		for _, p := range s.Points {
			parts = append(parts, p.Start.Format("0102T15:04=")+p.Value.String())
		}
	}
	for _, p := range result.Problems {
		parts = append(parts, fmt.Sprint("!", p.Row))
	}
	return strings.Join(parts, " ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const usual = "m consumption PT15M 0113T22:30=0.5 0113T22:45=1.25"
	for _, tc := range []struct {
		name, file string
		answers    answers
		want       string
	}{
		{"says it all", "meter,start,end,kWh\nm,2026-01-13T23:30+01:00,2026-01-13T23:45+01:00,0.5\nm,2026-01-13T22:45:00Z,2026-01-13T23:00:00Z,1.25", answers{}, usual},
		{"German", "Lastgang\nZählpunkt;m\nVon;13.01.2026\n\nDatum;Von;Bis;Wirkleistung [kW]\n13.01.2026;23:30;23:45;2,000\n13.01.2026;23:45;00:00;5,0\nSumme;;;7", answers{TimeZone: "Europe/Berlin"}, usual},
		{"Czech", "Datum;Čas do;Spotřeba (kWh)\n13. 1. 2026;24:00;1,25\n13. 1. 2026;23:45;0,5\n;Celkem;1,75", prague, usual},
		{"French", "Date de fin;Consommation en Wh\n13/01/2026 23h45;500\n14/01/2026 00h00;1 250", prague, usual},
		{"American", "DATE,START TIME,END TIME,USAGE,UNITS,COST\n1/13/26,11:30 PM,11:44 PM,0.5,kWh,$1\n1/13/26,11:45 PM,11:59 PM,1.25,kWh,$2", prague, usual},
		{"midnight of the same date", "Date,To,kWh\n2026-01-13,23:30,\n2026-01-13,23:45,0.5\n2026-01-13,00:00,1.25", prague, usual},
		{"ranges", "Datum;Zeit;Wert\n;;kWh\n13.1.2026;23:30-23:45;0,5\n13.1.2026;23:45 - 24:00;1,25", prague, usual},
		{"zone in the heading", "Start (UTC+1),Value\n2026-01-13 23:30,0.5 kWh\n2026-01-13 23:45,1.25 kWh", answers{Meter: "m"}, usual},
		{"a parted unit", "Start,Consumption （k Wh）\n2026-01-13 23:30,0.5\n2026-01-13 23:45,1.25", prague, usual},
		{"counter", "Zeit;Zählerstand kWh\n13.1.2026 23:30;10\n13.1.2026 23:45;10,5\n14.1.2026 0:00;11,75", answers{Values: "counter"}.Over(prague), usual},
		{"columns by answer", "a,b,c\n2026-01-13 23:45,m,2\n2026-01-14 00:00,m,5", answers{Unit: "kw", Columns: map[string]string{"A": "end", "b": "meter"}}.Over(prague), usual},
		{
			"a column for each meter", "Start,12345678 Bezug kWh,12345678 Einspeisung kWh,87654321 kWh,Total kWh\n2026-01-13T00:00Z,1,,3,4\n2026-01-13T01:00Z,-,2,0,0", answers{},
			"12345678 consumption PT1H 0113T00:00=1 12345678 production PT1H 0113T01:00=2 87654321 consumption PT1H 0113T00:00=3 0113T01:00=0",
		},
		{"days", "Date,Gas m³\n2026-03-29,1\n2026-03-30,2", prague, "m consumption P1D 0328T23:00=1 0329T22:00=2"},
		{"months", "Od;Do;kWh\n1.1.2026;31.1.2026;1\n1.2.2026;28.2.2026;2", prague, "m consumption P1M 1231T23:00=1 0131T23:00=2"},
		{
			"bad rows", "Start,kWh\n2026-03-29 00:00,1\n2026-03-29 01:00,x\n2026-03-29 02:00,3\n2026-03-29 03:00,4\n2026-03-29 03:00,4\n2026-03-29 04:00,5\n2026-03-29 04:00,6\n2026-03-29 05:00,7",
			prague, "m consumption PT1H 0328T23:00=1 0329T01:00=4 0329T03:00=7 !3 !4 !7 !8",
		},
		{"a repeated hour given once", "Start,kWh\n2026-10-25 00:00,0\n2026-10-25 01:00,1\n2026-10-25 02:00,2\n2026-10-25 03:00,3", prague, "m consumption PT1H 1024T22:00=0 1024T23:00=1 1025T02:00=3 !4"},
		{"settles nothing", "Time;Value\n01/02/2026 00:00;1.234\n01/02/2026 00:15;2.345", answers{}, "meter? dateOrder? unit? decimalMark? stamps? timeZone?"},
		{"meters or tariffs", "Start,Peak kWh,Night kWh\n2026-01-13T00:00Z,1,2", answers{}, "layout? interval?"},
		{"perhaps a counter", "Start,Meter reading (kWh)\n2026-01-13 00:00,1\n2026-01-13 01:00,2", prague, "values?"},
		{"one period", "From,To,kWh\n2026-01-01,2026-01-31,1", prague, "endDate?"},
		{"changing lengths", "Start,kWh\n2026-01-13 00:00,1\n2026-01-13 01:00,1\n2026-01-13 02:00,1\n2026-01-13 03:00,1\n2026-01-13 03:15,1", prague, "interval?"},
		{"empty", "Start,kWh\n2026-01-13 00:00,", prague, "the file holds no readings"},
	} {
		assert.Equal(t, tc.want, read(tc.file, tc.answers), tc.name)
	}
}

// TestClockChanges writes both days in local time in every way, and expects the instants back.
func TestClockChanges(t *testing.T) {
	t.Parallel()
	zone := calendar.ZoneOrUTC(prague.TimeZone)
	const full = "02.01.2006 15:04"
	styles := map[string]func(start, end time.Time) string{
		"Start":        func(start, _ time.Time) string { return start.Format(full) },
		"End":          func(_, end time.Time) string { return end.Format(full) },
		"Bis":          func(start, end time.Time) string { return end.In(time.FixedZone(start.Zone())).Format(full) },
		"Start;End":    func(start, end time.Time) string { return start.Format(full) + ";" + end.Format(full) },
		"Date;From;To": func(start, end time.Time) string { return start.Format("2.1.2006;15:04;") + end.Format("15:04") },
		"Date;Time":    func(start, end time.Time) string { return start.Format("2.1.2006;15:04-") + end.Format("15:04") },
	}
	for _, date := range []calendar.Date{"2026-03-29", "2026-10-25"} {
		for name, step := range map[string]time.Duration{"PT15M": 15 * time.Minute, "PT1H": time.Hour} {
			for header, style := range styles {
				var rows []string
				want := "m consumption " + name
				for at := date.In(zone); at.Before(date.AddDays(1).In(zone)); at = at.Add(step) {
					want += fmt.Sprint(at.UTC().Format(" 0102T15:04="), len(rows))
					rows = append(rows, fmt.Sprint(style(at, at.Add(step)), ";", len(rows)))
				}
				for range 2 {
					assert.Equal(t, want, read(header+";kWh\n"+strings.Join(rows, "\n"), prague), "%s %s", header, rows[0])
					slices.Reverse(rows)
				}
			}
		}
	}
}

func TestWorkbook(t *testing.T) {
	t.Parallel()
	book, midnight := excelize.NewFile(), time.Date(2026, 1, 14, 0, 0, 0, 0, time.UTC)
	require.NoError(t, cmp.Or(
		book.SetSheetRow("Sheet1", "A1", &[]string{"Load profile"}),
		book.SetSheetRow("Sheet1", "A3", &[]string{"Start", "kWh"}),
		book.SetCellValue("Sheet1", "A4", midnight.Add(-15*time.Minute)), book.SetCellValue("Sheet1", "B4", 1.234),
		book.SetCellValue("Sheet1", "A5", midnight), book.SetCellValue("Sheet1", "B5", 2),
	))
	data, err := book.WriteToBuffer()
	require.NoError(t, err)
	require.Equal(t, "m consumption PT15M 0113T22:45=1.234 0113T23:00=2", read(data.String(), prague))
}

func BenchmarkMillionRows(b *testing.B) {
	data, start := []byte("Zähler;Von;Verbrauch (kWh)\n"), time.Date(2026, 1, 1, 0, 0, 0, 0, calendar.ZoneOrUTC(prague.TimeZone))
	for i := range 1_000_000 {
		data = fmt.Appendf(data, "m%d;%s;0,%03d\n", i%40, start.Add(time.Duration(i/40)*15*time.Minute).Format("02.01.2006 15:04"), i%997)
	}
	for b.Loop() {
		f, err := readingfile.Open(data)
		require.NoError(b, err)
		result, err := f.Read(prague)
		require.NoError(b, err)
		require.Len(b, result.Series, 40)
	}
}
