package meter_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// year returns 35,040 quarter hours of up to 5 kWh, to three places.
func year(identifier string) meter.Series {
	rnd := rand.New(rand.NewPCG(1, 1))
	start := at("2026-01-01T00:00:00+01:00")
	s := run(identifier, start, quarter)
	for range 365 * 96 {
		s.Points = append(s.Points, meter.Point{Start: start, End: start.Add(quarter), Value: decimal.New(rnd.Int64N(5000), -3), Quality: meter.Measured})
		start = start.Add(quarter)
	}
	return s
}

// plain is the baseline: a row per reading, written by binary COPY.
type plain struct{ fixture }

func setUpPlain(b *testing.B) plain {
	f := setUp(b)
	_, err := f.db.ExecContext(b.Context(), `CREATE TABLE plain (series bigint, start_at timestamptz, end_at timestamptz NOT NULL,
		value numeric NOT NULL, quality text NOT NULL, PRIMARY KEY (series, start_at))`)
	require.NoError(b, err)
	return plain{f}
}

func (p plain) copy(series int, points []meter.Point) {
	_, err := p.db.Pool.CopyFrom(p.t.Context(), pgx.Identifier{"plain"}, []string{"series", "start_at", "end_at", "value", "quality"},
		pgx.CopyFromSlice(len(points), func(i int) ([]any, error) {
			r := points[i]
			return []any{series, r.Start, r.End, pgtype.Numeric{Int: r.Value.Coefficient(), Exp: r.Value.Exponent(), Valid: true}, string(r.Quality)}, nil
		}))
	require.NoError(p.t, err)
}

func (p plain) points(query string, expected int) []meter.Point {
	rows, _ := p.db.Pool.Query(p.t.Context(), query)
	points := make([]meter.Point, 0, expected)
	var point meter.Point
	var value pgtype.Numeric
	_, err := pgx.ForEachRow(rows, []any{&point.Start, &point.End, &value, (*string)(&point.Quality)}, func() error {
		point.Value = decimal.NewFromBigInt(value.Int, value.Exp)
		points = append(points, point)
		return nil
	})
	require.NoError(p.t, err)
	return points
}

// race runs both sides in turns, so that they meet the same load, and reports how many times faster ours is.
func race(b *testing.B, ours, baseline func(i int)) {
	var spent [2]time.Duration
	for i := 0; b.Loop(); i++ {
		for side, work := range []func(int){ours, baseline} {
			start := time.Now()
			work(i)
			spent[side] += time.Since(start)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "plain-ms")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-faster")
}

func BenchmarkStoreYear(b *testing.B) {
	p, s := setUpPlain(b), year("")
	race(b, func(i int) {
		s.Meter.Identifier = fmt.Sprint("m", i)
		p.store(meter.FromFile, s)
	}, func(i int) { p.copy(i, s.Points) })
}

func BenchmarkReadYear(b *testing.B) {
	p, s := setUpPlain(b), year("m")
	id := p.store(meter.FromFile, s).MeterID
	p.copy(1, s.Points)
	_, err := p.db.ExecContext(b.Context(), "VACUUM ANALYZE")
	require.NoError(b, err)
	for _, tc := range []struct {
		name       string
		resolution meter.Resolution
		count      int
		plain      string
	}{
		{"readings", "", len(s.Points), "SELECT start_at, end_at, value, quality FROM plain WHERE series = 1 ORDER BY start_at"},
		{"daily sums", meter.P1D, 365, `SELECT min(start_at), max(end_at), sum(value), max(quality) FROM plain WHERE series = 1
			GROUP BY date_trunc('day', start_at, 'Europe/Prague') ORDER BY 1`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			race(b, func(int) {
				page, err := p.Readings(b.Context(), p.tenant, id, meter.Query{Resolution: tc.resolution}, postgres.Paging{Limit: meter.MaxLimit})
				require.NoError(b, err)
				require.Len(b, page.Items, tc.count)
			}, func(int) { require.Len(b, p.points(tc.plain, tc.count), tc.count) })
		})
	}
}

// BenchmarkStoreWideBatch adds one reading to each of 100,000 series.
func BenchmarkStoreWideBatch(b *testing.B) {
	f, points := setUp(b), year("").Points
	series := make([]meter.Series, 100_000)
	for i := range series {
		series[i] = run(fmt.Sprint("gateway/", i), points[0].Start, quarter, "1")
	}
	f.store(meter.FromPush, series...)
	for n := 1; b.Loop(); n++ {
		for i := range series {
			series[i].Points = points[n : n+1]
		}
		f.store(meter.FromPush, series...)
	}
}

// BenchmarkGrowingDay reports the space that days take when they grow by a reading at a time. It is no test
// because any long transaction on the server, in whichever database, keeps old row versions alive.
func BenchmarkGrowingDay(b *testing.B) {
	f, points := setUp(b), year("").Points
	series := make([]meter.Series, 1000)
	for i := range series {
		series[i] = run(fmt.Sprint("gateway/", i), points[0].Start, quarter)
	}
	for day := 0; b.Loop(); day++ {
		for n := day * 96; n < (day+1)*96; n++ {
			for i := range series {
				series[i].Points = points[n : n+1]
			}
			f.store(meter.FromPush, series...)
		}
	}
	b.ReportMetric(f.bytesPerReading(), "bytes/reading")
}
