package readingfile

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/queue"
)

// The most that one transaction stores.
const (
	piecePoints = 20_000
	pieceSeries = 500
)

// Service imports files of readings and keeps their mappings. Import and the mappings need only DB and Meters.
type Service struct {
	DB     *postgres.DB
	Meters *meter.Service
	Files  *file.Store
	Queue  *queue.Queue
	Log    *slog.Logger
	Now    func() time.Time
}

// Import stores a file unattended, with the answers over those of the named or recognised mapping. Open questions are
// Invalid, and nothing is stored then. If it is cut off, repeating it stores the rest.
func (s *Service) Import(ctx context.Context, t tenant.ID, data []byte, mapping string, answers Answers) (meter.Imported, error) {
	f, err := Open(data)
	if err != nil {
		return meter.Imported{}, err
	}
	m, err := s.choose(ctx, t, mapping, f)
	if err != nil {
		return meter.Imported{}, err
	}
	result, err := s.read(ctx, t, f, answers.Over(m.Answers))
	if err = cmp.Or(err, Unsettled(result.Questions)); err != nil {
		return meter.Imported{}, err
	}
	imported := meter.Imported{Warnings: result.Warnings, Mapping: m.Name, Refused: result.Refused, Problems: result.Problems}
	for piece := range pieces(result.Series, 0) {
		stored, err := s.Meters.ImportPayload(ctx, t, meter.Payload{Series: piece})
		if err != nil {
			return imported, err
		}
		imported.Series = appendStored(imported.Series, stored.Series)
	}
	return imported, nil
}

// appendStored joins a series that two pieces share.
func appendStored(all, piece []meter.Stored) []meter.Stored {
	if len(all) > 0 {
		a, b := &all[len(all)-1], piece[0]
		if a.MeterID == b.MeterID && a.Quantity == b.Quantity && a.Direction == b.Direction && a.Resolution == b.Resolution {
			a.To, a.Added, a.Corrected, a.Unchanged = b.To, a.Added+b.Added, a.Corrected+b.Corrected, a.Unchanged+b.Unchanged
			piece = piece[1:]
		}
	}
	return append(all, piece...)
}

// read is File.Read with each meter's energy type: the known meter's, the file's, the answer, or for energy electricity.
func (s *Service) read(ctx context.Context, t tenant.ID, f File, answers Answers) (Result, error) {
	result, err := f.Read(answers)
	if err != nil || len(result.Series) == 0 {
		return result, err
	}
	keys, volumes := make([]string, len(result.Series)), map[string]bool{}
	for i, series := range result.Series {
		keys[i] = meter.Key(series.Meter.Identifier)
		volumes[keys[i]] = volumes[keys[i]] || series.Quantity == meter.Volume
	}
	known, err := postgres.Pairs[string, meter.EnergyType](ctx, s.DB.NewRaw(`
		SELECT match_key, energy_type FROM meter_identifiers i JOIN meters m ON m.id = meter_id
		WHERE i.tenant_id = ? AND match_key = ANY(?)`, t, pgdialect.Array(keys)))
	if err != nil {
		return result, fmt.Errorf("find the file's meters: %w", err)
	}
	for i, key := range keys {
		m := &result.Series[i].Meter
		switch m.EnergyType = cmp.Or(m.EnergyType, known[key], meter.EnergyTypeNamed(answers.EnergyType)); {
		case known[key] != "" && known[key] != m.EnergyType:
			return Result{Findings: result.Findings}, fault.New(fault.Conflict, "meter %q measures %s, but the file says %s", m.Identifier, known[key], m.EnergyType)
		case m.EnergyType == "" && volumes[key]:
			result.Questions = []Question{{"energyType", fmt.Sprintf("what does the new meter %q measure?", m.Identifier)}}
			return Result{Findings: result.Findings}, nil
		case m.EnergyType == "":
			m.EnergyType = meter.Electricity
		}
	}
	return result, nil
}

// pieces cuts the series, less their first skip points, into what one transaction stores.
func pieces(all []meter.Series, skip int) iter.Seq[[]meter.Series] {
	return func(yield func([]meter.Series) bool) {
		var piece []meter.Series
		size := 0
		for _, series := range all {
			rest := series.Points[min(skip, len(series.Points)):]
			skip = max(0, skip-len(series.Points))
			for series.Points = range slices.Chunk(rest, piecePoints) {
				if size+len(series.Points) > piecePoints || len(piece) == pieceSeries {
					if !yield(piece) {
						return
					}
					piece, size = nil, 0
				}
				piece, size = append(piece, series), size+len(series.Points)
			}
		}
		if size > 0 {
			yield(piece)
		}
	}
}
