package calendar

import (
	"slices"
	"sort"
	"time"
)

// Span includes From and excludes To.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Empty reports whether the span holds no instant.
func (s Span) Empty() bool { return !s.From.Before(s.To) }

// Contains reports whether all of other lies in s.
func (s Span) Contains(other Span) bool { return !other.From.Before(s.From) && !other.To.After(s.To) }

// Within returns the part of s that lies in other, which may be empty.
func (s Span) Within(other Span) Span {
	return Span{From: Latest(s.From, other.From), To: Earliest(s.To, other.To)}
}

// Earliest returns the earlier instant.
func Earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Latest returns the later instant.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Spans is a set of instants, as spans in order that neither overlap nor touch.
type Spans []Span

// With returns the set with more spans, which may come in any order.
func (set Spans) With(more ...Span) Spans {
	all := slices.Concat(set, more)
	slices.SortFunc(all, func(a, b Span) int { return a.From.Compare(b.From) })
	var merged Spans
	for _, s := range all {
		if last := len(merged) - 1; last >= 0 && !s.From.After(merged[last].To) {
			merged[last].To = Latest(merged[last].To, s.To)
		} else if !s.Empty() {
			merged = append(merged, s)
		}
	}
	return merged
}

// Gaps returns the parts of whole that are not in the set.
func (set Spans) Gaps(whole Span) Spans {
	var gaps Spans
	first := sort.Search(len(set), func(i int) bool { return set[i].To.After(whole.From) })
	for _, s := range set[first:] {
		if !s.From.Before(whole.To) {
			break
		}
		if whole.From.Before(s.From) {
			gaps = append(gaps, Span{whole.From, s.From})
		}
		whole.From = s.To
	}
	if !whole.Empty() {
		gaps = append(gaps, whole)
	}
	return gaps
}

// Length returns the time that the set holds.
func (set Spans) Length() (total time.Duration) {
	for _, s := range set {
		total += s.To.Sub(s.From)
	}
	return total
}

// Within returns the parts of the set that lie in whole.
func (set Spans) Within(whole Span) Spans { return set.Gaps(whole).Gaps(whole) }
