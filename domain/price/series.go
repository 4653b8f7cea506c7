package price

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Series is the prices of one market.
type Series struct {
	bun.BaseModel `bun:"table:price_series"`

	ID         uuid.UUID `bun:",pk"`
	TenantID   tenant.ID // tenant.Installation for one that all tenants see
	Key        string
	ProviderID string
	Name       string
	TimeZone   string
	DayStart   string // hh:mm
	Currency   string // empty for values that are not money
	Unit       string // what one price buys
	Terms      string
	Note       string // the licence that came with the latest data
	FromFiles  bool   // files fill it, rather than a connection's runs
}

// Shared reports whether all tenants see the series.
func (s Series) Shared() bool { return s.TenantID == tenant.Installation }

// Days returns the series' calendar.
func (s Series) Days() Days { return Days{calendar.ZoneOrUTC(s.TimeZone), s.DayStart} }

// UnitIn returns the unit of the series' prices in a currency, such as EUR/MWh.
func (s Series) UnitIn(currency string) string { return strings.TrimPrefix(currency+"/"+s.Unit, "/") }

var currencyCode = regexp.MustCompile(`^[A-Z]{3}$`)

// IsRate reports whether the series is the price of another currency.
func (s Series) IsRate() bool {
	return s.Currency != "" && currencyCode.MatchString(s.Unit) && s.Unit != "MWH" && s.Unit != "KWH"
}

// Days is a market's calendar: its days begin at a time of day in a zone, such as a gas day at 06:00.
type Days struct {
	Zone  *time.Location
	Start string // hh:mm
}

// At returns the instant at which the clock shows hh:mm on a date.
func (d Days) At(date calendar.Date, clock string) time.Time {
	t, _ := time.ParseInLocation("2006-01-02 15:04", string(date)+" "+cmp.Or(clock, "00:00"), d.Zone) // both were checked
	return t.UTC()
}

// Span returns the time from the beginning of the first day to the end of the last.
func (d Days) Span(first, last calendar.Date) calendar.Span {
	return calendar.Span{From: d.At(first, d.Start), To: d.At(last.AddDays(1), d.Start)}
}

// Of returns the day that holds an instant.
func (d Days) Of(t time.Time) calendar.Date {
	date := calendar.DateOf(t.In(d.Zone))
	if t.Before(d.At(date, d.Start)) {
		return date.AddDays(-1)
	}
	return date
}

// Describe puts the days of a span into words.
func (d Days) Describe(span calendar.Span) string {
	first, last := d.Of(span.From), d.Of(span.To.Add(-time.Second))
	if first == last {
		return string(first)
	}
	return fmt.Sprintf("%s to %s", first, last)
}

// Service is the way to prices.
type Service struct {
	db        *postgres.DB
	providers *connection.Catalogue
	source    Source
	events    *event.Log
	log       *slog.Logger
	now       func() time.Time
}

// NewService returns a Service.
func NewService(db *postgres.DB, providers *connection.Catalogue, source Source, events *event.Log, log *slog.Logger, now func() time.Time) *Service {
	return &Service{db: db, providers: providers, source: source, events: events, log: log, now: now}
}

// List returns the series that a tenant sees: the shared ones, and then its own. A shared one hides an own one of the same key.
func (s *Service) List(ctx context.Context, t tenant.ID) ([]Series, error) {
	var all []Series
	err := s.db.NewRaw(`
		SELECT * FROM (SELECT DISTINCT ON (key) * FROM price_series WHERE tenant_id IN (?0, ?1) ORDER BY key, tenant_id <> ?1) AS seen
		ORDER BY tenant_id <> ?1, key`, t, tenant.Installation).Scan(ctx, &all)
	if err != nil {
		return nil, fmt.Errorf("list price series: %w", err)
	}
	slices.SortStableFunc(all, func(a, b Series) int {
		return cmp.Or(cmp.Compare(rank[a.FromFiles], rank[b.FromFiles]), cmp.Compare(rank[a.IsRate()], rank[b.IsRate()]))
	})
	return all, nil
}

// rank puts exchange rates after prices, and the series of files last.
var rank = map[bool]int{true: 1}

// Find returns the series of a key among those that List gave, or a NotFound fault that names the others.
func Find(all []Series, key string) (Series, error) {
	keys := make([]string, len(all))
	for i, series := range all {
		if keys[i] = series.Key; strings.EqualFold(key, series.Key) {
			return series, nil
		}
	}
	return Series{}, fault.OnField(fault.NotFound, "series", "no series has the key %q; there are %q", key, keys)
}

// Extent returns the time from a series' first interval to its last; empty if it has none.
func (s *Service) Extent(ctx context.Context, series Series) (span calendar.Span, err error) {
	err = s.db.NewRaw(`
		SELECT min(starts_at), (SELECT ends_at FROM prices WHERE series_id = ?0 ORDER BY starts_at DESC LIMIT 1)
		FROM prices WHERE series_id = ?0`, series.ID).Scan(ctx, &span.From, &span.To)
	return span, err
}

// Interval returns the length of a series' newest interval; 0 if it has none.
func (s *Service) Interval(ctx context.Context, series Series) (time.Duration, error) {
	var seconds int64
	err := s.db.NewRaw("SELECT (SELECT extract(epoch FROM ends_at - starts_at)::bigint FROM prices WHERE series_id = ? ORDER BY starts_at DESC LIMIT 1)",
		series.ID).Scan(ctx, &seconds)
	return time.Duration(seconds) * time.Second, err
}
