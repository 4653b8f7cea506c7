package demo

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/domain/readingfile"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// fillReadingFiles saves a mapping for a building's load profiles, and uploads two weeks of them, which it recognises.
func fillReadingFiles(ctx context.Context, a *app.App, t tenant.ID) error {
	header, zone := []string{"Datum", "Uhrzeit", "Werkhalle", "Kantine"}, calendar.ZoneOrUTC("Europe/Berlin")
	_, err := a.ReadingFiles.SaveMapping(ctx, t, readingfile.Mapping{
		Name: "Building control", Header: header, Answers: readingfile.Answers{Layout: "columns", TimeZone: zone.String(), Unit: "kW", Stamps: "end"},
	})
	if err != nil {
		return err
	}
	lines, today := []string{"Lastgang Werk 1", strings.Join(header, ";")}, calendar.DateOf(a.Now().In(zone))
	for end := today.AddDays(-14).In(zone); end.Before(today.In(zone)); {
		end = end.Add(15 * time.Minute)
		hour := float64(end.Hour()) + float64(end.Minute())/60
		around := func(peak, width float64) float64 { return math.Exp(-(hour - peak) * (hour - peak) / (width * width)) }
		values := fmt.Sprintf("%.1f;%.1f", 14+60*around(11, 4.5), 2+19*around(12, 1.5))
		lines = append(lines, end.Format("02.01.2006;15:04;")+strings.ReplaceAll(values, ".", ","))
	}
	_, err = a.ReadingFiles.Receive(ctx, t, "Lastgang Werk 1.csv", []byte(strings.Join(lines, "\r\n")), "")
	return err
}
