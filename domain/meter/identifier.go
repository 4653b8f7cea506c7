package meter

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/postgres"
)

// Identified tells that meters can now be found by further identifiers. Its subject is the first of them.
var Identified = event.Define[NewIdentifiers]("meter.identified", "meter-data", "Meters are new or have gained an identifier.")

// NewIdentifiers is the payload of Identified. It holds no identifier, which would outlive the erasure of its meter.
type NewIdentifiers struct {
	MeterIDs []uuid.UUID `json:"meterIds"`
}

// KeysOf returns the keys of all identifiers that these meters have now.
func KeysOf(ctx context.Context, db bun.IDB, news []NewIdentifiers) (keys []string, err error) {
	var ids []uuid.UUID
	for _, n := range news {
		ids = append(ids, n.MeterIDs...)
	}
	err = db.NewRaw("SELECT match_key FROM meter_identifiers WHERE meter_id = ANY(?)", pgdialect.Array(ids)).Scan(ctx, &keys)
	return keys, err
}

// Key is what all spellings of one identifier have in common.
func Key(identifier string) string {
	if !strings.ContainsFunc(identifier, unicode.IsSpace) { // each pushed trend comes through here
		return strings.ToLower(identifier)
	}
	return strings.ToLower(strings.Join(strings.Fields(identifier), ""))
}

// Match returns the tenant's meters that have any of these keys, by key.
func Match(ctx context.Context, db bun.IDB, t tenant.ID, keys []string) (map[string]uuid.UUID, error) {
	return postgres.Pairs[string, uuid.UUID](ctx, db.NewRaw("SELECT match_key, meter_id FROM meter_identifiers WHERE tenant_id = ? AND match_key = ANY(?)", t, pgdialect.Array(keys)))
}

const (
	shortestMention = 8 // shorter identifiers would match amounts and dates
	longestMention  = 40
)

var word = regexp.MustCompile(`[\pL\d]+(?:[-/][\pL\d]+)*`)

// Mentions returns the keys of all in a text that could be an identifier: words with a digit, alone or in a run with spaces between.
func Mentions(text string) (keys []string) {
	words, seen := word.FindAllStringIndex(text, -1), map[string]bool{}
	for first := range words {
		key := ""
		for i := first; i < len(words) && len(key) <= longestMention; i++ {
			next := text[words[i][0]:words[i][1]]
			if i > first && (strings.Trim(text[words[i-1][1]:words[i][0]], " \u00a0\u202f") != "") || (len(next) > 4 && !strings.ContainsFunc(next, unicode.IsDigit)) {
				break
			}
			if key += strings.ToLower(next); len(key) >= shortestMention && len(key) <= longestMention && strings.ContainsFunc(key, unicode.IsDigit) && !seen[key] {
				keys, seen[key] = append(keys, key), true
			}
		}
	}
	return keys
}

// A scheme is a kind of identifier with a check character.
type scheme struct {
	name  string
	shape *regexp.Regexp
	check func(body string) int // the value of the character that follows body
}

const alphabet = "0123456789abcdefghijklmnopqrstuvwxyz-"

func weigh(body string, weight func(position int) int) (sum int) {
	for i := range len(body) {
		sum += strings.IndexByte(alphabet, body[i]) * weight(i)
	}
	return sum
}

var schemes = []scheme{
	{"EAN", regexp.MustCompile(`^\d{18}$`), func(body string) int { return (10 - weigh(body, func(i int) int { return 3 - i%2*2 })%10) % 10 }},
	{"EIC", regexp.MustCompile(`^\d\d[a-z][\da-z-]{13}$`), func(body string) int { return 36 - (weigh(body, func(i int) int { return 16 - i })+36)%37 }},
	{"MaLo-ID", regexp.MustCompile(`^[1-9]\d{10}$`), func(body string) int { return (10 - weigh(body, func(i int) int { return 1 + i%2 })%10) % 10 }},
}

// Scheme returns the kind of identifier that this one looks like, or "", and whether its check character is right.
func Scheme(identifier string) (name string, valid bool) {
	key := Key(identifier)
	i := slices.IndexFunc(schemes, func(s scheme) bool { return s.shape.MatchString(key) })
	if i < 0 {
		return "", false
	}
	body, last := key[:len(key)-1], key[len(key)-1]
	return schemes[i].name, last != '-' && alphabet[schemes[i].check(body)] == last
}

// Doubt returns a warning about an identifier's check character, or "".
func Doubt(identifier string) string {
	if name, valid := Scheme(identifier); name != "" && !valid {
		return identifier + " looks like an identifier of the type " + name + ", but its check character is wrong"
	}
	return ""
}

// Doubts returns the warnings about a meter's identifiers.
func (m Meter) Doubts() []string {
	return slices.DeleteFunc(column(m.Identifiers, Doubt), func(doubt string) bool { return doubt == "" })
}
