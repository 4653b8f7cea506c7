package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/internal/postgres"
)

type pushCommand struct {
	Duration time.Duration `default:"30s" help:"How long each side gets requests."`
	Only     []string      `default:"days,wide,rounds,size,kill" help:"The scenarios to run."`
}

var (
	days = shape{devices: 10_000, perRequest: 1, quarters: 96}
	wide = shape{devices: 100_000, perRequest: 100, quarters: 1}
)

func (c pushCommand) Run(ctx context.Context) error {
	return withRig(ctx, func(r *rig) error {
		bare := map[shape]float64{}
		race := func(s shape, inRounds bool) (report string, err error) {
			if bare[s] == 0 {
				if bare[s], err = c.bare(ctx, r, s); err != nil {
					return "", err
				}
			}
			ours, err := c.busbar(ctx, r, s, inRounds)
			return fmt.Sprintf("%.0f readings/s against %.0f: ratio %.2f; peak memory %d MiB, largest backlog %d",
				ours.rate, bare[s], ours.rate/bare[s], ours.peak, ours.backlog), err
		}
		scenarios := map[string]func() (string, error){
			"days":   func() (string, error) { return race(days, false) },
			"wide":   func() (string, error) { return race(wide, false) },
			"rounds": func() (string, error) { return race(wide, true) },
			"size":   func() (string, error) { return sizes(ctx, r) },
			"kill":   func() (string, error) { return kill(ctx, r, min(c.Duration, 5*time.Second)) },
		}
		for _, name := range c.Only {
			if scenarios[name] == nil {
				return fmt.Errorf("there is no scenario %q", name)
			}
			report, err := scenarios[name]()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Printf("%-7s %s\n", name, report)
		}
		return nil
	})
}

// bare returns the baseline's readings a second. Like Busbar, it has seen every device once before the clock starts.
func (c pushCommand) bare(ctx context.Context, r *rig, s shape) (rate float64, err error) {
	err = r.withDatabase(ctx, func(*postgres.DB) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		p, err := r.start(ctx, self, "bare")
		if err != nil {
			return err
		}
		defer p.kill()
		rate, _, err = c.timed(ctx, &target{process: p, settle: func() error { return nil }}, s, false)
		return err
	})
	return rate, err
}

// target is a server that takes trends.
type target struct {
	*process
	key    string
	settle func() error // returns once all that was acknowledged can be queried

	db      *postgres.DB
	backlog int64 // the largest that settle has seen
}

// rounds sends whole rounds, and lets each be stored before the next.
func (t *target) rounds(ctx context.Context, s shape, from int64, more func(round int64) bool) (requests int64, err error) {
	for round := from; more(round) && err == nil; round++ {
		err = t.flood(ctx, s, round, func(n int64) bool { return n < (round+1)*s.round() }, &requests)
	}
	return requests, err
}

func (t *target) flood(ctx context.Context, s shape, round int64, more func(int64) bool, requests *int64) error {
	if err := s.load(ctx, t.url, t.key, round*s.round(), more, func(int64) { atomic.AddInt64(requests, 1) }); err != nil {
		return err
	}
	return t.settle()
}

// timed returns the readings a second, counted until all can be queried, and how many were sent in all.
func (c pushCommand) timed(ctx context.Context, t *target, s shape, inRounds bool) (rate float64, sent int64, err error) {
	if _, err := t.rounds(ctx, s, 0, func(round int64) bool { return round == 0 }); err != nil {
		return 0, 0, err
	}
	var requests int64
	began := time.Now()
	if more := func(int64) bool { return time.Since(began) < c.Duration }; inRounds {
		requests, err = t.rounds(ctx, s, 1, more)
	} else {
		err = t.flood(ctx, s, 1, more, &requests)
	}
	return float64(requests*s.readings()) / time.Since(began).Seconds(), (s.round() + requests) * s.readings(), err
}

// withBusbar runs fn on a new installation with its gateways registered, and returns Busbar's peak memory.
func withBusbar(ctx context.Context, r *rig, fn func(*target) error) (peak int64, err error) {
	err = r.withDatabase(ctx, func(db *postgres.DB) error {
		owner, key, err := install(ctx, db)
		for i := 0; i < gateways && err == nil; i++ {
			_, err = push.NewService(push.Deps{DB: db, Now: time.Now}).Register(ctx, owner.ID, push.Source{Key: fmt.Sprint("gateway-", i)})
		}
		t := &target{key: key, db: db}
		if err == nil {
			t.process, err = r.serve(ctx)
		}
		if err != nil {
			return err
		}
		defer func() { peak = t.kill() }()
		t.settle = func() error {
			return await(ctx, func() (bool, error) {
				var waiting int64
				err := db.NewRaw("SELECT coalesce(sum(total), 0) FROM push_inbox").Scan(ctx, &waiting)
				t.backlog = max(t.backlog, waiting)
				return waiting == 0, err
			})
		}
		return fn(t)
	})
	return peak, err
}

func (t *target) stored(ctx context.Context) (readings int64, err error) {
	err = t.db.NewRaw("SELECT coalesce(sum(count), 0) FROM meter_days").Scan(ctx, &readings)
	return readings, err
}

type measured struct {
	rate          float64
	peak, backlog int64
}

func (c pushCommand) busbar(ctx context.Context, r *rig, s shape, inRounds bool) (m measured, err error) {
	m.peak, err = withBusbar(ctx, r, func(t *target) error {
		rate, sent, err := c.timed(ctx, t, s, inRounds)
		stored, countErr := t.stored(ctx)
		if m.rate, m.backlog, err = rate, t.backlog, cmp.Or(err, countErr); err == nil && stored != sent {
			err = fmt.Errorf("%d readings were acknowledged, but %d are stored", sent, stored)
		}
		return err
	})
	return m, err
}

// sizes fills whole days, in the wide shape a reading for each series in every pass, and weighs them after a plain VACUUM.
func sizes(ctx context.Context, r *rig) (report string, err error) {
	for _, s := range []shape{{5000, 1, 96}, {5000, 100, 1}} {
		_, err := withBusbar(ctx, r, func(t *target) error {
			if _, err := t.rounds(ctx, s, 0, func(round int64) bool { return round*int64(s.quarters) < 2*96 }); err != nil {
				return err
			}
			var size float64
			_, err := t.db.ExecContext(ctx, "VACUUM")
			if err == nil {
				err = t.db.NewRaw(`
					SELECT (pg_total_relation_size('meter_days') + pg_total_relation_size('meter_series') + pg_total_relation_size('meter_corrections'))::float / sum(count)
					FROM meter_days`).Scan(ctx, &size)
			}
			report += fmt.Sprintf("%.1f bytes a reading that came %d to a trend; ", size, s.quarters)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return report + "with indexes and series", nil
}

// kill kills Busbar under load, starts it again, and checks each acknowledged request's day by its count and total.
func kill(ctx context.Context, r *rig, after time.Duration) (report string, err error) {
	_, err = withBusbar(ctx, r, func(t *target) (err error) {
		var mu sync.Mutex
		var acknowledged []int64
		timer := time.AfterFunc(after, func() { _ = t.Process.Kill() })
		cutOff := days.load(ctx, t.url, t.key, 0, func(int64) bool { return true }, func(n int64) {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, n)
		})
		if timer.Stop() || len(acknowledged) == 0 {
			return cutOff
		}
		t.kill()
		if t.process, err = r.serve(ctx); err != nil {
			return err
		}
		if err := t.settle(); err != nil {
			return err
		}
		totals, err := postgres.Pairs[string, int64](ctx, t.db.NewRaw(`
			SELECT split_part(identifier, '-', 3) || ' ' || day - (? - date '1970-01-01'), (sum(total) * 1000)::bigint
			FROM meter_days JOIN meter_series s ON s.id = series_id JOIN meters m ON m.id = meter_id GROUP BY 1 HAVING sum(count) = 96`, bun.Safe("date '"+firstDay.Format(time.DateOnly)+"'")))
		lost := slices.ContainsFunc(acknowledged, func(n int64) bool {
			var want int64
			days.each(n, func(device, q int64, _, _ bool) { want += wh(device, q) })
			return totals[fmt.Sprint(n%days.round(), " ", n/days.round())] != want
		})
		if report = fmt.Sprintf("all %d readings that were acknowledged before kill -9 are there, once", int64(len(acknowledged))*days.readings()); lost {
			return cmp.Or(err, errors.New("an acknowledged reading is missing or doubled"))
		}
		return err
	})
	return report, err
}
