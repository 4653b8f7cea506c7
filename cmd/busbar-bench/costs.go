package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type costsCommand struct {
	Meters int `default:"1000" help:"Each has a year of quarter hours, and a market tariff."`
}

const yearOfQuarters = 366 * 96

// plainJoin is the baseline. It leaves out the fees, VAT, coverage and hours that the page also works out.
const plainJoin = "SELECT sum(r.value * p.value) / 1000 FROM readings r JOIN prices p ON p.starts_at = r.at"

func (c costsCommand) Run(ctx context.Context) error {
	return withRig(ctx, func(r *rig) error {
		return r.withDatabase(ctx, func(db *postgres.DB) error {
			owner, _, err := install(ctx, db)
			if err == nil {
				err = c.fill(ctx, db, owner.ID)
			}
			if err != nil {
				return err
			}
			var total decimal.Decimal
			join, err := median(3, func() error { return db.NewRaw(plainJoin).Scan(ctx, &total) })
			if err != nil {
				return err
			}
			p, err := r.serve(ctx)
			if err != nil {
				return err
			}
			defer p.kill()
			page, err := timePage(ctx, p.url, "/costs?first=2020-01-01&last=2020-12-31", total.StringFixed(2))
			fmt.Printf("costs   the page takes %s, and the plain join %s: ratio %.1f\n", page.Round(time.Millisecond), join.Round(time.Millisecond), join.Seconds()/page.Seconds())
			return err
		})
	})
}

// median times fn so many times.
func median(runs int, fn func() error) (time.Duration, error) {
	times := make([]time.Duration, runs)
	for i := range times {
		began := time.Now()
		if err := fn(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[runs/2], nil
}

// timePage signs in and times a page, which must show a figure.
func timePage(ctx context.Context, base, path, figure string) (time.Duration, error) {
	jar, _ := cookiejar.New(nil) // it cannot fail without options
	get := func(method, path, form string) (string, error) {
		req, err := http.NewRequestWithContext(ctx, method, base+path, strings.NewReader(form))
		if err != nil {
			return "", err
		}
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		res, err := (&http.Client{Jar: jar}).Do(req)
		if err != nil {
			return "", err
		}
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		return string(body), err
	}
	if _, err := get(http.MethodPost, "/sign-in", url.Values{"email": {benchUser}, "password": {benchPassword}}.Encode()); err != nil {
		return 0, err
	}
	plain := strings.NewReplacer(",", "", " ", "", "\u00a0", "", "\u202f", "")
	return median(9, func() error {
		body, err := get(http.MethodGet, path, "")
		if err == nil && !strings.Contains(plain.Replace(body), figure) {
			return fmt.Errorf("%s does not show %s", path, figure)
		}
		return err
	})
}

// patterns is how many meters have readings of their own. The others repeat them.
const patterns = 10

// fill stores the same readings in Busbar and as a row each, meter after meter, as backfills leave them.
func (c costsCommand) fill(ctx context.Context, db *postgres.DB, t tenant.ID) error {
	meters, series := meter.NewService(db, event.NewLog(db, time.Now), time.Now), make([]meter.Series, c.Meters)
	for device := range series {
		points := make([]meter.Point, map[bool]int{true: yearOfQuarters, false: 1}[device < patterns])
		for q := range points {
			start := firstDay.Add(time.Duration(q) * quarter)
			points[q] = meter.Point{Start: start, End: start.Add(quarter), Value: decimal.New(wh(int64(device%patterns), int64(q)), -3)}
		}
		series[device] = meter.Series{
			Meter: meter.Identity{Identifier: fmt.Sprint(device), EnergyType: meter.Electricity}, Quantity: meter.ActiveEnergy, Direction: meter.Consumption, Resolution: meter.PT15M, Points: points,
		}
	}
	err := db.InTx(ctx, func(tx *postgres.Tx) error {
		_, err := meters.Store(ctx, tx, t, meter.FromConsent, series)
		return err
	})
	for _, statement := range []string{
		"CREATE TABLE own AS SELECT s.id, identifier::int AS device FROM meter_series s JOIN meters m ON m.id = meter_id",
		"DELETE FROM meter_days WHERE series_id IN (SELECT id FROM own WHERE device >= ?1)",
		`INSERT INTO meter_days SELECT o.id, first_start, last_end, day, count, quality, total, data
			FROM own o JOIN own p ON p.device = o.device % ?1 AND o.device >= ?1 JOIN meter_days ON series_id = p.id ORDER BY o.id, day`,
		`CREATE UNLOGGED TABLE readings AS SELECT device AS series, ?2::timestamptz + q * interval '15 min' AS at,
			(device % ?1 * 7919 + q * q * 104729 + q) % 2000 * 0.001 AS value FROM own, generate_series(0::bigint, ?3 - 1) AS q`,
		"INSERT INTO price_series VALUES (?0, ?0, 'spot', '', 'Spot', 'UTC', '', 'EUR', 'MWh', '', '', false)",
		"INSERT INTO prices SELECT ?0, ?2::timestamptz + q * interval '15 min', ?2::timestamptz + (q + 1) * interval '15 min', (q * 7919 % 30000 - 2000) * 0.01, false FROM generate_series(0, ?3 - 1) AS q",
		`INSERT INTO tariffs VALUES (?0, ?0, '{"name": "Spot", "kind": "supply", "currency": "EUR", "validFrom": "2020-01-01", "unit": "MWh", "series": "spot"}', now())`,
		"INSERT INTO meter_tariffs SELECT id, ?0, id, ?0 FROM meters",
		"VACUUM ANALYZE", "CHECKPOINT",
	} {
		if err == nil {
			_, err = db.ExecContext(ctx, statement, t, patterns, firstDay, yearOfQuarters)
		}
	}
	return err
}
