package jsonrule

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"
)

// Breaks returns the first few places at which s allows what a reader of the old schema does not expect,
// or cannot be shown not to. With none, every document that meets s also meets old.
func (s *Schema) Breaks(old *Schema) []*FlawError {
	if s.draft != old.draft {
		return []*FlawError{flaw(".$schema", "must stay at %s", old.draft)}
	}
	var c comparison
	c.compare(old.rules, s.rules, "")
	return c[:min(len(c), maxFlaws)]
}

type comparison []*FlawError

func (c *comparison) require(ok bool, place, format string, args ...any) {
	if !ok {
		*c = append(*c, flaw(place, format, args...))
	}
}

const unproven = "%s has changed, and that cannot be shown to be safe"

// companions change what another keyword means, so even adding one can allow more.
var companions = map[string][]string{
	"additionalProperties": {"patternProperties"}, "items": {"prefixItems"}, "additionalItems": {"items"},
	"contains": {"minContains"}, "minContains": {"contains"}, "maxContains": {"contains"}, "then": {"if"}, "else": {"if"},
}

// compare holds each keyword of the old schema against the new one. A keyword that only the new one has can only narrow it.
func (c *comparison) compare(was, is any, place string) {
	if is == false || was == nil || was == true || reflect.DeepEqual(was, is) {
		return
	}
	old, ok := was.(object)
	if _, tuple := is.([]any); !ok || tuple {
		c.require(was != false, place, "was not allowed before")
		c.require(was == false, place, unproven, "items")
		return
	}
	next, _ := is.(object)
	for _, word := range slices.Sorted(maps.Keys(old)) {
		for _, companion := range companions[word] {
			c.require(reflect.DeepEqual(old[companion], next[companion]), place, unproven, companion)
		}
		c.keyword(word, old, next, place)
	}
	c.members(old, next, place)
}

func (c *comparison) keyword(word string, old, next object, place string) {
	was := old[word]
	is, kept := next[word]
	switch word {
	case "properties", "additionalProperties":
	case "type":
		wider := func(t any) bool {
			return !slices.Contains(listOf(was), t) && (t != "integer" || !slices.Contains(listOf(was), "number"))
		}
		c.require(kept, place, "its type %v is removed", was)
		c.require(!slices.ContainsFunc(listOf(is), wider), place, "its type changes from %v to %v", was, is)
	case "required":
		still := setOf(listOf(is))
		for _, name := range listOf(was) {
			c.require(still[textOf(name)], fmt.Sprint(place, ".", name), "was required, and is now optional or removed")
		}
	case "enum", "const":
		allowed := setOf(valuesOf(old, word))
		values := valuesOf(next, "const")
		if values == nil {
			values = valuesOf(next, "enum")
		}
		c.require(values != nil, place, "its %s is removed", word)
		for _, value := range values {
			c.require(allowed[textOf(value)], place, "its %s gains the value %.100s", word, textOf(value))
		}
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		c.require(bounded(word, old, next, 1), place, "its %s of %v is lowered or removed", word, was)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		c.require(bounded(word, old, next, -1), place, "its %s of %v is raised or removed", word, was)
	case "multipleOf":
		c.require(kept && new(big.Rat).Quo(numberOf(is), numberOf(was)).IsInt(), place, "it need no longer be a multiple of %v", was)
	case "uniqueItems":
		c.require(was == false || is == true, place, "its items need no longer be unique")
	case "items":
		c.compare(was, is, place+"[]")
	case "allOf":
		for _, part := range listOf(was) {
			c.require(slices.ContainsFunc(listOf(is), func(n any) bool { return narrows(part, n) }), place, unproven, word)
		}
	case "anyOf":
		unknown := func(n any) bool { return !slices.ContainsFunc(listOf(was), func(o any) bool { return narrows(o, n) }) }
		c.require(kept && !slices.ContainsFunc(listOf(is), unknown), place, unproven, word)
	case "unevaluatedProperties", "unevaluatedItems": // they depend on all that is beside and below them
		c.require(false, place, unproven, "a schema with "+word)
	default:
		c.require(reflect.DeepEqual(was, is), place, unproven, word)
	}
}

func narrows(was, is any) bool {
	var c comparison
	c.compare(was, is, "")
	return len(c) == 0
}

// members compares what each member may hold: by its own schema, or else by the one for all others.
func (c *comparison) members(old, next object, place string) {
	before, _ := old["properties"].(object)
	after, _ := next["properties"].(object)
	oldRest, nextRest := old["additionalProperties"], next["additionalProperties"]
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if is, kept := after[name]; kept {
			c.compare(before[name], is, place+"."+name)
		} else {
			c.require(next["patternProperties"] == nil && narrows(before[name], nextRest), place+"."+name, "is removed, so it could hold anything")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, known := before[name]; !known {
			c.require(narrows(oldRest, after[name]), place+"."+name, "is new, and additionalProperties told readers to refuse it")
		}
	}
	c.require(narrows(oldRest, nextRest), place, "additionalProperties allows more than before")
}

// bounded reports whether the new schema keeps a bound or moves it inwards, which is the sign.
func bounded(word string, old, next object, sign int) bool {
	moved := func(to string, least int) bool {
		return next[to] != nil && numberOf(next[to]).Cmp(numberOf(old[word]))*sign >= least
	}
	switch word {
	case "minimum", "maximum":
		return moved(word, 0) || moved("exclusiveM"+word[1:], 0)
	case "exclusiveMinimum", "exclusiveMaximum":
		return moved(word, 0) || moved("m"+strings.TrimPrefix(word, "exclusiveM"), 1)
	}
	return moved(word, 0) || (sign > 0 && numberOf(old[word]).Sign() == 0)
}

func numberOf(value any) *big.Rat {
	number, _ := new(big.Rat).SetString(fmt.Sprint(value)) // Compile has checked it
	return number
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// valuesOf returns what an enum or const allows; nil if there is none.
func valuesOf(rules object, word string) []any {
	if value, ok := rules[word]; ok && word == "const" {
		return []any{value}
	}
	return listOf(rules[word])
}

func textOf(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

func setOf(values []any) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[textOf(value)] = true
	}
	return set
}
