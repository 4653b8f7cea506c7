package billing

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/uptrace/bun"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/calendar"
)

// cursor is how far a connection has read its list. It moves only after a run's last page.
type cursor struct {
	bun.BaseModel `bun:"table:billing_cursors" json:"-"`

	ConnectionID uuid.UUID `bun:",pk"`
	Basis        string
	Earliest     calendar.Date
	Newest       calendar.Date
}

func digest[T any](value T) string {
	text, _ := json.Marshal(value) // all that is digested encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// basis changes with all that can change what a list holds, such as another account or a longer history.
func basis(target *connection.Target) string {
	settings := target.Provider.Placeholders(target.Settings)
	delete(settings, connection.IntervalField.Name)
	return digest([]string{target.Provider.Source, digest(settings)})
}

func before(day calendar.Date, period string) calendar.Date {
	back, _ := calendar.ParsePeriod("-" + period) // the definition or the form has been checked
	return day.Add(back)
}

func (s *Service) today() calendar.Date { return calendar.DateOf(s.now().UTC()) }

// earliest returns where a first run begins.
func (s *Service) earliest(target *connection.Target) calendar.Date {
	return before(s.today(), target.Provider.Placeholders(target.Settings)[connection.HistoryField])
}

// resume returns the connection's cursor, and the day to list from. That takes in the records
// that failed, as the supplier may have mended them, and their links may have expired.
func (s *Service) resume(ctx context.Context, target *connection.Target) (cursor, calendar.Date, error) {
	c := cursor{ConnectionID: target.ID, Basis: basis(target), Earliest: s.earliest(target)}
	if err := s.db.NewSelect().Model(&c).WherePK().Where("basis = ?", c.Basis).Scan(ctx); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return c, "", fmt.Errorf("load a cursor: %w", err)
	}
	if c.Newest == "" {
		return c, c.Earliest, nil
	}
	from := before(c.Newest, cmp.Or(target.Provider.Invoices.Cursor.Overlap, "P7D"))
	// A stamp's day is in its own offset, so it can be the day before in UTC.
	err := s.db.NewRaw("SELECT least(min(stamp) - 1, ?::date) FROM billing_records WHERE connection_id = ? AND raw IS NOT NULL", from, target.ID).Scan(ctx, &from)
	return c, max(from, c.Earliest), err
}
