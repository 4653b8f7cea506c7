// Package fuzzcheck holds the properties that fuzz targets share.
package fuzzcheck

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Seed adds texts to the corpus of a target that takes bytes.
func Seed(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
}

// Text requires that PostgreSQL would take each text.
func Text(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		require.Equal(t, fault.Storable(text), text)
	}
}

// Refused reports whether there is an error, and requires that it is a fault fit for users, and no recovered panic.
func Refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil {
		require.Contains(t, []fault.Kind{fault.Invalid, fault.Unsupported, fault.TooLarge}, fault.KindOf(err), "%v", err)
		require.NotEmpty(t, err.Error())
		require.NotContains(t, err.Error(), "runtime error")
		require.NotContains(t, err.Error(), "the file is damaged:")
		Text(t, err.Error())
	}
	return err != nil
}

// Readings requires that the store would take each reading, and returns a line for each, sorted.
func Readings(t *testing.T, p meter.Payload) (lines []string) {
	t.Helper()
	Text(t, p.Warnings...)
	for _, s := range p.Series {
		require.NotEmpty(t, s.Meter.Identifier)
		var end time.Time
		for _, point := range s.Points {
			require.NoError(t, point.Check(), "%v", point)
			require.False(t, point.Start.Before(end), "in order, without overlap: %v", point)
			end = point.End
			lines = append(lines, fmt.Sprintln(s.Meter.Identifier, s.Quantity, s.Direction, point.Start.Unix(), end.Unix(), point.Value, point.Quality))
		}
	}
	slices.Sort(lines)
	return lines
}

// Keep is a permission.Keep.
type Keep = func(*meter.Series, meter.Point) bool

// Clip requires of a region's clipping that it gives only what a consent covers, and that its raw reply holds no further reading.
// It returns the kept readings, and those of the raw reply.
func Clip(t *testing.T, data []byte, clip func([]byte, Keep) (meter.Payload, []byte, error)) (kept, inRaw []string) {
	t.Helper()
	before := slices.Clone(data)
	consented := func(_ *meter.Series, p meter.Point) bool { return p.End.Hour()%3 != 0 }
	payload, raw, err := clip(data, consented)
	require.Equal(t, before, data)
	if err != nil {
		Text(t, err.Error())
		return nil, nil
	}
	for _, s := range payload.Series {
		for _, p := range s.Points {
			require.True(t, consented(&s, p))
		}
	}
	if kept = Readings(t, payload); raw != nil {
		again, _, err := clip(raw, func(*meter.Series, meter.Point) bool { return true })
		require.NoError(t, err, "%s", raw)
		inRaw = Readings(t, again)
	}
	require.LessOrEqual(t, len(inRaw), len(kept), "%s", raw)
	return kept, inRaw
}
