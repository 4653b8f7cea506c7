package push

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/tenant"
)

const (
	// lookAhead is how many of the sources that are due are searched for one whose request has room.
	lookAhead = 200
	// reread is how soon a dispatcher notices new values and a changed connection.
	reread = 250 * time.Millisecond
)

// dispatcher makes one tenant's calls. It holds the tenant's lease, so what it counts holds for all processes.
type dispatcher struct {
	*Service
	to     *connection.Target // nil if the tenant no longer forwards
	opened time.Time
	pace   pace

	sending  map[uuid.UUID][]string // the requests that each source's call carries
	requests map[string]int         // the calls under way that carry a part of each
	done     chan outcome
}

// pace is how far the service has slowed a connection down.
type pace struct {
	Width    int // of calls at once
	Failures int
	ResumeAt time.Time
}

type outcome struct {
	source  uuid.UUID
	to      *connection.Target
	failure connection.Failure
	err     error
}

// slowsAll reports whether a failure is about the service as a whole.
func slowsAll(f connection.Failure) bool {
	return f.Status == http.StatusTooManyRequests || (f.Temporary && !f.Personal)
}

func limitOf(to *connection.Target, setting string) int {
	n, _ := strconv.Atoi(to.Settings[setting])
	return max(n, 1)
}

// dispatch forwards until nothing is due and no call is under way.
func (s *Service) dispatch(ctx context.Context, t tenant.ID) (err error) {
	d := &dispatcher{Service: s, sending: map[uuid.UUID][]string{}, requests: map[string]int{}, done: make(chan outcome)}
	for {
		if err == nil && time.Since(d.opened) >= reread {
			err = d.open(ctx, t)
		}
		for more := err == nil && d.to != nil && !d.pace.ResumeAt.After(d.Now()); more && len(d.sending) < d.pace.Width; {
			more, err = d.start(ctx)
		}
		if len(d.sending) == 0 {
			return err
		}
		select {
		case o := <-d.done:
			err = cmp.Or(err, d.finish(ctx, o))
		case <-time.After(reread):
		}
	}
}

func (d *dispatcher) open(ctx context.Context, t tenant.ID) error {
	d.to, d.opened = nil, time.Now()
	id, err := d.destination(ctx, d.DB, t)
	if err != nil || id == uuid.Nil {
		return err
	}
	if d.to, err = d.Connections.Open(ctx, t, id); err != nil {
		return err
	}
	most := limitOf(d.to, "maxConcurrency")
	d.pace = pace{Width: most}
	err = d.DB.NewRaw("SELECT least(width, ?) AS width, failures, resume_at FROM push_paces WHERE connection_id = ?", most, id).Scan(ctx, &d.pace)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// start begins the call of the source that has waited longest, and reports whether there was one.
func (d *dispatcher) start(ctx context.Context) (bool, error) {
	full := []string{}
	for request, calls := range d.requests {
		if calls >= limitOf(d.to, "maxConcurrencyPerRequest") {
			full = append(full, request)
		}
	}
	var source uuid.UUID
	err := d.DB.NewRaw(`
		SELECT source_id FROM (SELECT source_id, due_at FROM push_forwarding WHERE tenant_id = ? AND due_at <= ? ORDER BY due_at LIMIT ?) f
		WHERE source_id <> ALL(?::uuid[]) AND (SELECT request FROM push_outbox WHERE source_id = f.source_id ORDER BY id LIMIT 1) <> ALL(?::text[])
		ORDER BY due_at LIMIT 1`,
		d.to.TenantID, d.Now(), lookAhead, pgdialect.Array(slices.AppendSeq([]uuid.UUID{}, maps.Keys(d.sending))), pgdialect.Array(full)).Scan(ctx, &source)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var parcels []parcel
	err = d.DB.NewRaw(`
		SELECT id, request, total, data FROM (
			SELECT *, sum(total) OVER w AS so_far, bool_or(request = ANY(?2::text[])) OVER w AS held
			FROM push_outbox WHERE source_id = ?0 WINDOW w AS (ORDER BY id) ORDER BY id LIMIT ?1) oldest
		WHERE so_far <= ?1 AND NOT held ORDER BY id`, source, d.to.Provider.Forwarding.MaxValues, pgdialect.Array(full)).Scan(ctx, &parcels)
	if err != nil || len(parcels) == 0 {
		return false, err
	}
	for i, each := range parcels {
		if i == 0 || each.Request != parcels[i-1].Request {
			d.sending[source] = append(d.sending[source], each.Request)
			d.requests[each.Request]++
		}
	}
	go func(o outcome) {
		o.failure, o.err = d.send(ctx, o.to, source, parcels)
		d.done <- o
	}(outcome{source: source, to: d.to})
	return true, nil
}

// finish frees a call's places and adapts the pace: a refusal halves the calls at once and pauses, and each success adds one.
func (d *dispatcher) finish(ctx context.Context, o outcome) error {
	for _, request := range d.sending[o.source] {
		if d.requests[request]--; d.requests[request] == 0 {
			delete(d.requests, request)
		}
	}
	delete(d.sending, o.source)
	most, now := limitOf(o.to, "maxConcurrency"), d.Now()
	switch paused := d.pace.ResumeAt.After(now); {
	case o.err != nil:
		return o.err
	case slowsAll(o.failure):
		if !paused { // calls that were under way together count once
			d.pace.Width, d.pace.Failures = max(d.pace.Width/2, 1), d.pace.Failures+1
		}
		if until := now.Add(cmp.Or(min(o.failure.RetryAfter, 24*time.Hour), connection.Backoff(d.pace.Failures, 0))); until.After(d.pace.ResumeAt) {
			d.pace.ResumeAt = until
		}
	case paused || o.failure.Message != "" || (d.pace.Width >= most && d.pace.Failures == 0):
		return nil
	case d.pace.Width+1 >= most:
		d.pace = pace{Width: most}
		_, err := d.DB.ExecContext(ctx, "DELETE FROM push_paces WHERE connection_id = ?", o.to.ID)
		return err
	default:
		d.pace.Width, d.pace.Failures = d.pace.Width+1, 0
	}
	_, err := d.DB.ExecContext(ctx, `
		INSERT INTO push_paces VALUES (?0, ?1, ?2, ?3) ON CONFLICT (connection_id) DO UPDATE SET width = ?1, failures = ?2, resume_at = ?3`,
		o.to.ID, d.pace.Width, d.pace.Failures, d.pace.ResumeAt)
	return err
}
