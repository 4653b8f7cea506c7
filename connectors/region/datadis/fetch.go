package datadis

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/calendar"
)

const (
	monthLayout = "2006/01"
	// repeatAfter is how long Datadis refuses the same consumption query.
	repeatAfter = 24 * time.Hour
	// shortWait is how long a daily poll waits for its query to be allowed again, rather than lose a day.
	shortWait = time.Hour
	// monthsBack is how far the oldest month that Datadis answers for lies before the present one.
	monthsBack = 23

	hourly, quarterHourly = "0", "1"
)

// fetch is one Fetch under way.
type fetch struct {
	*Region
	access permission.Access
	supply supply

	// repeat is when the first of the queries that were not made, having been made already, can be made again.
	repeat time.Time
	// skipped is why a month gave nothing.
	skipped error
}

// Fetch asks for each month that the span touches, and keeps the consented rows.
func (r *Region) Fetch(ctx context.Context, a permission.Access, span calendar.Span, keep permission.Keep) (d permission.Delivery, err error) {
	f := fetch{Region: r, access: a, supply: remembered(a)}
	var rows []json.RawMessage
	for _, month := range slices.Backward(f.months(span)) {
		some, err := f.month(ctx, month)
		if err != nil {
			return d, r.judge(ctx, a, err)
		}
		rows = append(some, rows...)
	}
	if !f.repeat.IsZero() { // a stored reply does not show that the consent still stands
		if err := r.ended(ctx, a); err != nil {
			return d, err
		}
	}
	point := pointOf(f.supply.CUPS)
	d.Clip = func(raw []byte, keep permission.Keep) (meter.Payload, []byte, error) {
		l, err := readList(raw, curveKey)
		if err != nil {
			return meter.Payload{}, nil, err
		}
		return clip(l.rows, point, keep)
	}
	if d.Payload, d.Raw, err = clip(rows, point, keep); err != nil || slices.ContainsFunc(d.Series, func(s meter.Series) bool { return len(s.Points) > 0 }) {
		return d, err
	}
	if wait := f.repeat.Sub(a.Now); wait > 0 && wait < shortWait && a.Now.Sub(a.Permission.AcceptedAt) > repeatAfter {
		return d, &connection.Failure{Message: "Datadis allows the same query once in 24 hours", ResumeAt: f.repeat, RetryAfter: wait, Temporary: true}
	}
	return d, f.skipped
}

// months returns the starts of the months that touch a span, and that Datadis can have data for.
func (f *fetch) months(span calendar.Span) (months []time.Time) {
	start := func(t time.Time) time.Time {
		year, month, _ := t.In(madrid).Date()
		return time.Date(year, month, 1, 0, 0, 0, 0, madrid)
	}
	supplied, _ := time.ParseInLocation(dateLayout, f.supply.ValidDateFrom, madrid) // zero if it is not given
	from := calendar.Latest(calendar.Latest(span.From, supplied), start(f.access.Now).AddDate(0, -monthsBack, 0))
	for month := start(from); month.Before(calendar.Earliest(span.To, f.access.Now)); month = month.AddDate(0, 1, 0) {
		months = append(months, month)
	}
	return months
}

// month returns a month's rows, by the quarter hour where those are wanted and exist.
func (f *fetch) month(ctx context.Context, month time.Time) ([]json.RawMessage, error) {
	need := f.access.Need.Spec
	if need.Allows(meter.PT15M) && f.supply.hasQuarters() {
		if l, err := f.ask(ctx, month, quarterHourly); err != nil || len(l.rows) > 0 || l.partial || !need.Allows(meter.PT1H) {
			return l.rows, err
		}
	}
	l, err := f.ask(ctx, month, hourly)
	return l.rows, err
}

// ask makes one consumption query, or takes the reply that the account has had to it.
// A month that cannot be had today is no error, so that it does not hold up the others.
func (f *fetch) ask(ctx context.Context, month time.Time, measurement string) (l list, err error) {
	name, query := month.Format(monthLayout), f.supply.query(f.access)
	query.Set("startDate", name)
	query.Set("endDate", name)
	query.Set("measurementType", measurement)
	query.Set("pointType", string(f.supply.PointType))
	req := request(f.access, "fetch readings", "get-consumption-data-v2", query)
	req.Read = l.into(curveKey)
	once, err := f.invoker.DoOnce(ctx, f.access.Target, req, repeatAfter)
	if !once.Again.IsZero() {
		f.repeat = calendar.Earliest(cmp.Or(f.repeat, once.Again), once.Again)
	}
	var why string
	switch failure := connection.FailureOf(err); {
	case once.Unanswered:
		why = "the last query for it failed"
	case failure.Status == http.StatusTooManyRequests:
		why = "the same query had been made already"
	case failure.Unreadable, failure.Status == http.StatusBadRequest && failure.Code != notAuthorized:
		why = failure.Message
	case err != nil:
		return l, err
	case l.partial && len(l.rows) == 0:
		why = "the distributor did not answer"
	default:
		return l, nil
	}
	f.skipped = cmp.Or[error](f.skipped, &connection.Failure{
		Message: "there are no readings for " + name + " (" + why + "), and Datadis allows one query for it in 24 hours", Personal: true, Unreadable: true,
	})
	return list{partial: true}, nil
}

// clip decodes the rows of one supply, and writes a reply with only those that are kept.
func clip(rows []json.RawMessage, point string, keep permission.Keep) (meter.Payload, []byte, error) {
	payload, kept := decode(rows, point, keep)
	raw, err := json.Marshal(map[string][]json.RawMessage{curveKey: kept})
	return payload, raw, err
}
