// Package decodertest holds the checks that the tests of the market decoders share.
package decodertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/price"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Expected returns the entries of an expected.json by the name of their sample.
func Expected[T any](t *testing.T, data []byte) map[string]T {
	t.Helper()
	var doc struct{ Files map[string]T }
	require.NoError(t, json.Unmarshal(data, &doc))
	require.NotEmpty(t, doc.Files)
	return doc.Files
}

// Outcome names a decoder's result as expected.json does.
func Outcome(payload price.Payload, err error) string {
	source, reported := errors.AsType[*price.SourceError](err)
	switch {
	case reported && source.Temporary:
		return "temporary_error"
	case reported:
		return "error"
	case err != nil:
		return "invalid"
	case payload.NoData != "":
		return "no_data"
	}
	return "data"
}

// Summary is what expected.json says about a run of points.
type Summary struct {
	Count, Negative int
	WithoutValue    int       `json:"without_value"`
	FirstStart      time.Time `json:"first_start"`
	LastEnd         time.Time `json:"last_end"`
	Sum, Min, Max   decimal.Decimal
	Contiguous      bool
}

// Summarize describes the points that have a value, and counts the others.
func Summarize(points []price.Point) Summary {
	s := Summary{Contiguous: true}
	for _, p := range points {
		if p.Void {
			s.WithoutValue++
			continue
		}
		if s.Count++; s.Count == 1 {
			s.FirstStart, s.LastEnd, s.Min, s.Max = p.Start, p.Start, p.Value, p.Value
		}
		if p.Value.IsNegative() {
			s.Negative++
		}
		s.Contiguous, s.LastEnd = s.Contiguous && p.Start.Equal(s.LastEnd), p.End
		s.Sum, s.Min, s.Max = s.Sum.Add(p.Value), decimal.Min(s.Min, p.Value), decimal.Max(s.Max, p.Value)
	}
	return s
}

// Matches requires that the points have this summary.
func (s Summary) Matches(t *testing.T, points []price.Point) {
	t.Helper()
	require.Equal(t, fmt.Sprintf("%+v", s), fmt.Sprintf("%+v", Summarize(points)))
}

// Lines writes each point as its start in UTC, its length and its value.
func Lines(points []price.Point) (lines []string) {
	for _, p := range points {
		value := p.Value.String()
		if p.Void {
			value = "void"
		}
		lines = append(lines, fmt.Sprintf("%s %gh %s", p.Start.Format("2006-01-02T15:04Z07:00"), p.End.Sub(p.Start).Hours(), value))
	}
	return lines
}

// Refusal is a body that yields no prices, with its Outcome and a part of the message.
type Refusal struct{ Body, Outcome, Message string }

// Refuses checks each refusal.
func Refuses(t *testing.T, decode price.Decoder, refusals []Refusal) {
	t.Helper()
	for _, want := range refusals {
		t.Run(want.Message, func(t *testing.T) {
			payload, err := Decode(t, decode, []byte(want.Body))
			require.ErrorContains(t, err, want.Message)
			require.Equal(t, want.Outcome, Outcome(payload, err))
		})
	}
}

// Decode runs a decoder and requires what price.Decoder promises for any body.
func Decode(t *testing.T, decode price.Decoder, body []byte) (price.Payload, error) {
	t.Helper()
	payload, err := decode(body)
	if err != nil {
		require.Zero(t, payload)
		require.Equal(t, fault.Storable(err.Error()), err.Error())
		if Outcome(payload, err) == "invalid" {
			require.Contains(t, []fault.Kind{fault.Invalid, fault.TooLarge}, fault.KindOf(err))
		}
		return payload, err
	}
	require.NotEqual(t, payload.NoData == "", len(payload.Curves) == 0)
	for _, curve := range payload.Curves {
		require.NotEmpty(t, curve.Points)
		var end time.Time
		for _, p := range curve.Points {
			require.True(t, !p.Start.Before(end) && p.End.After(p.Start), "in order")
			require.True(t, p.Start.Location() == time.UTC && p.Start.Nanosecond() == 0, "whole seconds in UTC")
			require.True(t, !p.Void || p.Value.IsZero(), "void without a value")
			end = p.End
		}
	}
	return payload, nil
}
