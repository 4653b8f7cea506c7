// Package page holds the pages. Each takes a small view struct and never queries.
package page

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/views/kit"
)

// Pager holds the addresses of a list's first and next page; each is empty if there is no such other page.
type Pager struct{ First, Next string }

// Names are the names of records that a list refers to by id.
type Names map[uuid.UUID]string

func canEdit(ctx context.Context) bool { return kit.ShellOf(ctx).CanEdit }

// at returns the address of a record's page, or of something below it.
func at(list string, id uuid.UUID, below ...string) string {
	return strings.Join(append([]string{list, id.String()}, below...), "/")
}

func options[T any](values []T, describe func(T) kit.Option) []kit.Option {
	all := make([]kit.Option, len(values))
	for i, value := range values {
		all[i] = describe(value)
	}
	return all
}

// labelled returns options for values that are their own key.
func labelled[T ~string](values []T, label func(T) string) []kit.Option {
	return options(values, func(v T) kit.Option { return kit.Option{Value: string(v), Label: label(v)} })
}

func verbatim(text string) string { return text }

// words turns a name such as active_energy into "Active energy".
func words[T ~string](name T) string {
	return capitalized(strings.ToLower(strings.ReplaceAll(string(name), "_", " ")))
}

func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Sentence turns a fault's message into a sentence.
func Sentence(message string) string {
	if message == "" {
		return ""
	}
	return capitalized(strings.TrimSuffix(message, ".")) + "."
}

func count(n int) string { return kit.Number(strconv.Itoa(n)) }

func plural(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return count(n) + " " + thing
}

func day(d calendar.Date) string { return d.In(time.UTC).Format("2 Jan 2006") }

func days(first, last calendar.Date) string {
	if first == "" {
		return ""
	}
	return fmt.Sprintf("%s to %s", day(first), day(last))
}

var intervals = map[meter.Resolution]string{
	meter.PT1M: "minute", meter.PT5M: "5 minutes", meter.PT10M: "10 minutes", meter.PT15M: "15 minutes", meter.PT30M: "30 minutes",
	meter.PT1H: "hour", meter.P1D: "day", meter.P1M: "month", meter.P1Y: "year", meter.Irregular: "irregular interval",
}

// Per puts a resolution into words, such as "per 15 minutes".
func Per(r meter.Resolution) string { return "per " + intervals[r] }

func resolutionLabel(r meter.Resolution) string { return capitalized(Per(r)) }
