package billing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

const (
	defaultMaxPages = 1000
	// quickTries is how often a passing failure of a record brings the next run forward.
	quickTries = 8
	// placeLifetime is how long a run waits at one page for an outage to end.
	placeLifetime = 24 * time.Hour
)

// run is where a run stands. It outlasts an outage and a restart.
type run struct {
	Began  time.Time
	Cursor cursor // as it will be stored
	From   calendar.Date

	At     string    // the next page
	NextAt time.Time // when it may be asked for
	Pages  int
	Seen   []string // digests of the pages so far, and of where they led
	Listed bool
	Broken string // why the list was given up
	Again  bool   // another run was asked for meanwhile

	Created int
}

// runs are kept with the credentials, since a link to the next page can hold one.
const runs connection.Slot[run] = "invoice run"

// Step implements connection.Driver. It stores some queued records, or else lists a page, or else ends the run.
func (s *Service) Step(ctx context.Context, target *connection.Target) (connection.Next, error) {
	r, err := runs.Get(ctx, s.connections.Vault, s.db, target.ID)
	if fault.KindOf(err) == fault.NotFound || (err == nil && r.Cursor.Basis != basis(target)) {
		r = run{Began: s.now()}
		r.Cursor, r.From, err = s.resume(ctx, target)
	} else if err == nil && !target.Running && target.Failures == 0 { // "Run now": this run may have passed what it was asked for
		r.Again = true
		err = runs.Put(ctx, s.connections.Vault, s.db, target.ID, r)
	}
	if err != nil {
		return connection.Next{}, err
	}
	queued, err := s.queued(ctx, target.ID)
	switch {
	case err != nil:
	case target.Barred() != "": // the call is logged as skipped, and no record takes the blame
		_, err = s.source.List(ctx, target, r.From, "")
	case len(queued) > 0:
		err = s.store(ctx, target, &r, queued)
	case r.Listed:
		return s.finish(ctx, target, r)
	case s.now().Before(r.NextAt):
		return connection.Next{At: r.NextAt, More: true}, nil
	default:
		err = s.list(ctx, target, &r)
	}
	return connection.Next{At: s.now(), More: true}, err
}

// list fetches the next page, and queues its records.
func (s *Service) list(ctx context.Context, target *connection.Target, r *run) error {
	page, err := s.source.List(ctx, target, r.From, r.At)
	if f := connection.FailureOf(err); r.Pages > 0 && f.Message != "" && (!f.Temporary || s.now().Sub(r.NextAt) > placeLifetime) {
		r.Broken = f.Message // the place may have expired, so the next run starts over
	} else if err != nil {
		return err
	}
	records, keys := make([]Record, len(page.Records)), make([]string, len(page.Records))
	for i, raw := range page.Records {
		records[i] = s.source.Read(ctx, target.Provider, target.Settings, raw)
		// What changes during the run may be on a page that it has passed.
		keys[i], r.Cursor.Newest = records[i].Key, max(r.Cursor.Newest, min(records[i].day(), calendar.DateOf(r.Began.UTC())))
	}
	if r.Broken == "" {
		r.turn(target.Provider.Invoices.Paging, keys, page.Next)
	}
	r.Listed, r.NextAt = r.At == "" || r.Broken != "", s.now().Add(target.Provider.Invoices.Paging.Pause)
	return s.db.InTx(ctx, func(tx *postgres.Tx) error {
		if err := s.enqueue(ctx, tx, target, page, records); err != nil {
			return err
		}
		if r.Listed {
			_, err := tx.ExecContext(ctx, "UPDATE billing_records SET pending = true WHERE connection_id = ? AND cause <> '' AND raw IS NOT NULL AND tried_at < ?", target.ID, r.Began)
			if err != nil {
				return fmt.Errorf("queue failed invoices: %w", err)
			}
		}
		if r.Listed && r.Broken == "" {
			if _, err := tx.NewInsert().Model(&r.Cursor).On("CONFLICT (connection_id) DO UPDATE").Exec(ctx); err != nil {
				return fmt.Errorf("store a cursor: %w", err)
			}
		}
		return runs.Put(ctx, s.connections.Vault, tx, target.ID, *r)
	})
}

// turn notes a page with these keys, and gives up a list that goes round or has no end.
func (r *run) turn(paging connection.Paging, keys []string, next string) {
	limit := paging.MaxPages
	if limit == 0 {
		limit = defaultMaxPages
	}
	r.At, r.Pages = next, r.Pages+1
	switch {
	case next == "":
	case slices.Contains(r.Seen, digest(next)), len(keys) > 0 && slices.Contains(r.Seen, digest(keys)):
		r.Broken = fmt.Sprintf("the list goes round in a loop at page %d; check invoices.paging in the provider's definition", r.Pages)
	case r.Pages >= limit:
		r.Broken = fmt.Sprintf("the list has more than %d pages; shorten the history, or raise invoices.paging.maxPages in the provider's definition", limit)
	}
	r.Seen = append(r.Seen, digest(next), digest(keys))
}

func (s *Service) finish(ctx context.Context, target *connection.Target, r run) (connection.Next, error) {
	var failed, tries int
	err := s.db.NewRaw("SELECT count(*), coalesce(min(attempts) FILTER (WHERE temporary), 0) FROM billing_records WHERE connection_id = ? AND cause <> '' AND raw IS NOT NULL",
		target.ID).Scan(ctx, &failed, &tries)
	if err == nil {
		err = runs.Delete(ctx, s.db, target.ID)
	}
	if err != nil {
		return connection.Next{}, err
	}
	if r.Broken != "" {
		return connection.Next{}, &connection.Failure{Message: r.Broken}
	}
	s.log.InfoContext(ctx, "supplier invoice ingestion run completed",
		"provider", target.ProviderID, "connection", target.ID, "invoices", r.Created, "failed", failed, "duration", s.now().Sub(r.Began))
	wait := target.Interval()
	if r.Again {
		wait = 0
	} else if tries > 0 && tries <= quickTries {
		wait = connection.Backoff(tries, 0)
	}
	return connection.Next{At: s.now().Add(wait)}, nil
}
