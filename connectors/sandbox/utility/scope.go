package utility

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The function blocks that open a resource, and the one that opens none.
const (
	blockCommon    = "1"
	blockIntervals = "4"
	blockAccount   = "51"
)

const (
	oneDay         = 24 * time.Hour
	defaultHistory = 2 * 365 * oneDay
	longestHistory = 5 * 365 * oneDay // the utilities keep no more
	lastUnixTime   = 253402300799     // the end of the year 9999
)

var intervals = []time.Duration{quarter, 30 * time.Minute, time.Hour, oneDay}

// terms is what a scope means.
type terms struct {
	Blocks   []string
	Interval time.Duration
	From     time.Time
	Until    time.Time // zero when open-ended
}

// parseScope reads an ESPI scope, such as "FB=4_51;HistoryLength=86400", as granted at now.
func parseScope(scope string, now time.Time) (terms, error) {
	t := terms{Interval: quarter, From: now.Add(-defaultHistory), Until: now.AddDate(3, 0, 0)}
	seen := map[string]bool{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(scope, ";"), ";") {
		name, value, _ := strings.Cut(pair, "=")
		if value == "" || seen[name] {
			return terms{}, errors.New("the scope must be distinct name=value pairs, separated by semicolons")
		}
		seen[name] = true
		if !t.set(name, value, now) {
			return terms{}, fmt.Errorf("the scope term %s is not supported", pair)
		}
	}
	if !seen["FB"] {
		return terms{}, errors.New("the scope lacks FB")
	}
	return t, nil
}

// set applies one term of a scope, and reports whether it is valid.
func (t *terms) set(name, value string, now time.Time) bool {
	seconds, err := strconv.ParseInt(value, 10, 64)
	isSeconds := err == nil && isDigits(value) && seconds <= lastUnixTime
	duration := time.Duration(min(seconds, int64(longestHistory/time.Second))) * time.Second
	switch name {
	case "FB":
		t.Blocks = strings.Split(value, "_")
		return !slices.ContainsFunc(t.Blocks, func(block string) bool { return !isDigits(block) })
	case "IntervalDuration":
		t.Interval = duration
		return isSeconds && slices.Contains(intervals, duration)
	case "HistoryLength":
		t.From = now.Add(-duration)
		return isSeconds
	case "PreferredAuthEndDate":
		t.Until = time.Time{}
		if seconds != 0 {
			t.Until = time.Unix(seconds, 0).UTC()
		}
		return isSeconds
	case "AdditionalScope", "BlockDuration", "SubscriptionFrequency", "AccountCollection", "BR":
		return true // valid ESPI, with no effect here
	}
	return false
}

// withoutIntervals returns the scope and terms of a customer who keeps their readings back.
func withoutIntervals(scope string, t terms) (string, terms) {
	asked := "FB=" + strings.Join(t.Blocks, "_")
	t.Blocks = slices.DeleteFunc(slices.Clone(t.Blocks), func(block string) bool { return block == blockIntervals })
	if len(t.Blocks) == 0 {
		t.Blocks = []string{blockCommon} // FB cannot be empty
	}
	pairs := strings.Split(scope, ";")
	pairs[slices.Index(pairs, asked)] = "FB=" + strings.Join(t.Blocks, "_")
	return strings.Join(pairs, ";"), t
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
