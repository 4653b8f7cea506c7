package jsonrule_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/jsonrule"
)

func compile(t *testing.T, text string) *jsonrule.Schema {
	t.Helper()
	s, flaw := jsonrule.Compile([]byte(text))
	require.Nil(t, flaw, text)
	return s
}

func TestBreaks(t *testing.T) {
	t.Parallel()
	const ref = `{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"type": "%s"}}}`
	for _, c := range [][3]string{
		{`{"properties": {"a": {}}}`, `{"properties": {"a": {"title": "A"}, "b": {"type": "string"}}}`},
		{`{"type": ["number", "null"], "minimum": 1}`, `{"type": "integer", "exclusiveMinimum": 1}`},
		{`{"enum": [1, 2], "required": ["a"]}`, `{"const": 2, "required": ["b", "a"]}`},
		{`{"properties": {"a": {"type": "string"}}}`, fmt.Sprintf(ref, "string")},
		{fmt.Sprintf(ref, "string"), fmt.Sprintf(ref, "null"), "a: its type changes from string to null"},
		{`{"required": ["a"]}`, `{}`, "a: was required"},
		{`{"properties": {"a": {"type": "string"}}}`, `{}`, "a: is removed"},
		{`{"type": "integer"}`, `{"type": "number"}`, "from integer to number"},
		{`{"properties": {"a": {"items": {"enum": ["x"]}}}}`, `{"properties": {"a": {"items": {"enum": ["x", "y"]}}}}`, `a[]: its enum gains the value "y"`},
		{`{"maxLength": 3}`, `{"maxLength": 4}`, "maxLength of 3 is raised"},
		{`{"exclusiveMinimum": 1}`, `{"minimum": 1}`, "exclusiveMinimum of 1 is lowered"},
		{`{"pattern": "a"}`, `{"pattern": "ab"}`, "cannot be shown to be safe"},
		{`{"additionalProperties": false}`, `{"additionalProperties": false, "properties": {"a": {}}}`, "a: is new"},
	} {
		breaks := compile(t, c[1]).Breaks(compile(t, c[0]))
		if c[2] == "" {
			assert.Empty(t, breaks, c[1])
		} else if assert.Len(t, breaks, 1, c[1]) {
			assert.ErrorContains(t, breaks[0], c[2])
		}
	}
}

// TestAnAcceptedVersionAllowsNothingNew holds the comparison against the validator.
func TestAnAcceptedVersionAllowsNothingNew(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	rules := []string{
		`"type": "integer"`, `"type": "number"`, `"type": ["object", "array"]`, `"minimum": 1`, `"exclusiveMinimum": 1`, `"maximum": 1`, `"multipleOf": 2`,
		`"enum": [1, null]`, `"const": null`, `"required": ["a"]`, `"minItems": 1`, `"uniqueItems": true`, `"minContains": 0`, `"contains": @`, `"items": @`,
		`"prefixItems": [@]`, `"properties": {"a": @}`, `"properties": {"b": @}`, `"additionalProperties": @`, `"patternProperties": {"a": @}`,
		`"unevaluatedProperties": @`, `"not": @`, `"anyOf": [@, @]`, `"allOf": [@]`, `"oneOf": [@, @]`, `"if": @`, `"then": @`,
	}
	leaves := []string{"true", "false", `{"type": "integer"}`, `{"type": "number"}`}
	rule := func() string {
		text := rules[random.IntN(len(rules))]
		for strings.Contains(text, "@") {
			text = strings.Replace(text, "@", leaves[random.IntN(len(leaves))], 1)
		}
		return text
	}
	var documents []any
	for v := range strings.FieldsSeq(`1 2 0.5 1.5 null "x" [] {}`) {
		for _, shape := range []string{`@`, `[@]`, `[@,1]`, `[1,@]`, `{"a":@}`, `{"b":@}`, `{"a":1,"c":@}`} {
			document, _ := jsonrule.Parse([]byte(strings.ReplaceAll(shape, "@", v)))
			documents = append(documents, document)
		}
	}
	accepted := 0
	for range 4000 {
		shared := rule()
		was, is := "{"+shared+[]string{"", "," + rule()}[random.IntN(2)]+"}", "{"+shared+","+rule()+"}"
		old, flaw := jsonrule.Compile([]byte(was))
		next, nextFlaw := jsonrule.Compile([]byte(is))
		if flaw != nil || nextFlaw != nil || len(next.Breaks(old)) > 0 {
			continue
		}
		accepted++
		for _, document := range documents {
			if len(next.Check(document)) == 0 {
				require.Empty(t, old.Check(document), "%s\n%s\n%v", was, is, document)
			}
		}
	}
	require.Greater(t, accepted, 1000)
}

func TestRefusedSchemas(t *testing.T) {
	t.Parallel()
	doubling := `{"$ref": "#/$defs/0", "$defs": {"12": {}`
	for i := range 12 {
		doubling += fmt.Sprintf(`, "%d": {"properties": {"a": {"$ref": "#/$defs/%d"}, "b": {"$ref": "#/$defs/%[2]d"}}}`, i, i+1)
	}
	for text, want := range map[string]string{
		`{"$ref": "other.json"}`:               "nothing is loaded",
		`{"$schema": "urn:other"}`:             "must name draft",
		`{"$ref": "#/$defs/a"}`:                "points at nothing",
		`{"items": {"$ref": "#"}}`:             "circle",
		`{"properties": {"a": {"type": "x"}}}`: "properties.a.type",
		`{"pattern": "("}`:                     "pattern",
		`{"minimum": 1e999999}`:                "exponent",
		`{"type": "string", "type": "null"}`:   "type: is given twice",
		"{\n,}":                                "line 2",
		``:                                     "is not JSON",
		`[]`:                                   "must be a JSON object",
		doubling + "}}":                        "parts",
		strings.Repeat(" ", 70_000):            "64 KiB",
		`{"anyOf": [` + strings.Repeat("{},", 100) + `{}]}`:              "branches",
		strings.Repeat(`{"items":`, 40) + "{}" + strings.Repeat("}", 40): "deep",
	} {
		_, flaw := jsonrule.Compile([]byte(text))
		if assert.NotNil(t, flaw, want) {
			assert.ErrorContains(t, flaw, want)
		}
	}
}
