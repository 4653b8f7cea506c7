// Package jsonrule works with JSON Schemas that users write: it compiles them within limits and without
// loading anything, checks documents against them, and says whether one version can follow another.
package jsonrule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// The limits on a schema. All but the first count again wherever a $ref repeats them.
const (
	MaxBytes      = 64 << 10
	maxParts      = 2000
	maxSpelledOut = 4 * MaxBytes
	maxBranches   = 100
	maxRequired   = 500
	maxFlaws      = 20
)

type object = map[string]any

// The keywords that constrain a document, by what they hold. All others only describe it.
var (
	holdNamedSchemas = strings.Fields("properties patternProperties dependentSchemas dependencies")
	// holdBranches have one value checked several times.
	holdBranches = strings.Fields("allOf anyOf oneOf not if contains patternProperties dependentSchemas dependencies dependentRequired")
	holdSchemas  = strings.Fields(`allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains
		additionalProperties unevaluatedProperties propertyNames`)
	holdValues = strings.Fields(`type enum const format pattern required dependentRequired uniqueItems multipleOf minimum maximum exclusiveMinimum
		exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains`)
)

const defaultDraft = "draft/2020-12"

var (
	drafts      = map[string]*jsonschema.Draft{defaultDraft: jsonschema.Draft2020, "draft/2019-09": jsonschema.Draft2019, "draft-07": jsonschema.Draft7}
	draftURL    = regexp.MustCompile(`^https?://json-schema\.org/(.+)/schema#?$`)
	english     = message.NewPrinter(language.English)
	unescapeRef = strings.NewReplacer("~1", "/", "~0", "~")
)

// Schema is a compiled schema.
type Schema struct {
	draft    string
	rules    any // only what constrains, with each $ref spelled out
	compiled *jsonschema.Schema
}

// Compile reads a schema. Formats are checked, and a $ref may point only into the schema itself, and not in a circle.
func Compile(text []byte) (*Schema, *FlawError) {
	if len(text) > MaxBytes {
		return nil, flaw("", "is larger than the limit of %d KiB", MaxBytes>>10)
	}
	document, bad := Parse(text)
	if bad != nil {
		return nil, bad
	}
	root, ok := document.(object)
	if !ok {
		return nil, flaw("", "must be a JSON object")
	}
	s := &Schema{draft: defaultDraft}
	if address, named := root["$schema"]; named {
		if s.draft = draftURL.ReplaceAllString(fmt.Sprint(address), "$1"); drafts[s.draft] == nil {
			return nil, flaw(".$schema", "must name draft 2020-12, 2019-09 or 7")
		}
	}
	e := expansion{root: root}
	if s.rules = e.schema(root, "", 0); e.bad != nil {
		return nil, e.bad
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.DefaultDraft(drafts[s.draft])
	compiler.AssertFormat()
	err := compiler.AddResource("urn:schema", s.rules)
	if err == nil {
		s.compiled, err = compiler.Compile("urn:schema")
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, flawsOf(s.rules, invalid.Err)[0]
	} else if err != nil {
		return nil, flaw("", "%v", err)
	}
	return s, nil
}

// expansion copies a schema's constraints, and stops at its first flaw.
type expansion struct {
	root                            object
	parts, size, branches, required int
	bad                             *FlawError
}

func (e *expansion) require(ok bool, place, format string, args ...any) {
	if !ok && e.bad == nil {
		e.bad = flaw(place, format, args...)
	}
}

func (e *expansion) schema(node any, place string, depth int) any {
	e.parts++
	e.require(e.parts <= maxParts && e.size <= maxSpelledOut, "", "has more than %d parts or %d KiB once each $ref is spelled out", maxParts, maxSpelledOut>>10)
	e.require(depth <= maxDepth, "", "is nested more than %d deep, or has a $ref that leads in a circle", maxDepth)
	if e.bad != nil {
		return nil
	}
	if list, ok := node.([]any); ok {
		rules := make([]any, len(list))
		for i, item := range list {
			rules[i] = e.schema(item, fmt.Sprintf("%s[%d]", place, i), depth+1)
		}
		return rules
	}
	members, ok := node.(object)
	if !ok {
		return node
	}
	rules := object{}
	for _, word := range slices.Sorted(maps.Keys(members)) {
		value, at := members[word], place+"."+word
		e.require(word != "$dynamicRef" && word != "$recursiveRef", at, "is not supported")
		list, _ := value.([]any)
		named, isObject := value.(object)
		if slices.Contains(holdBranches, word) {
			e.branches += len(list) + len(named)
		} else if word == "required" {
			e.required += len(list)
		}
		e.require(e.branches <= maxBranches, at, "is past the limit of %d branches in allOf, anyOf, if and their like", maxBranches)
		e.require(e.required <= maxRequired, at, "is past the limit of %d required members", maxRequired)
		switch {
		case isObject && slices.Contains(holdNamedSchemas, word):
			each := object{}
			for _, name := range slices.Sorted(maps.Keys(named)) {
				e.size += len(name)
				each[name] = e.schema(named[name], at+"."+name, depth+1)
			}
			rules[word] = each
		case slices.Contains(holdSchemas, word):
			rules[word] = e.schema(value, at, depth+1)
		case slices.Contains(holdValues, word), slices.Contains(holdNamedSchemas, word):
			e.size += len(fmt.Sprint(value))
			rules[word] = value
		}
	}
	ref, refers := members["$ref"]
	if !refers {
		return rules
	}
	target := e.schema(e.resolve(ref, place+".$ref"), place, depth+1)
	if len(rules) == 0 {
		return target
	}
	return object{"allOf": []any{target, rules}}
}

func (e *expansion) resolve(ref any, place string) any {
	text, _ := ref.(string)
	pointer, err := url.PathUnescape(text)
	steps := strings.Split(pointer, "/")
	e.require(err == nil && steps[0] == "#", place, "must point into this schema, such as #/$defs/address; nothing is loaded from elsewhere")
	var node any = e.root
	for _, step := range steps[1:] {
		node = child(node, unescapeRef.Replace(step))
	}
	e.require(node != nil, place, "points at nothing")
	return node
}

func child(node any, step string) any {
	if list, ok := node.([]any); ok {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			return list[i]
		}
	}
	members, _ := node.(object)
	return members[step]
}

// Check returns the first few flaws of a document that Parse has read.
func (s *Schema) Check(document any) []*FlawError {
	return flawsOf(document, s.compiled.Validate(document))
}

func flawsOf(document any, err error) (flaws []*FlawError) {
	var walk func(*jsonschema.ValidationError)
	walk = func(v *jsonschema.ValidationError) {
		if len(flaws) >= maxFlaws {
			return
		}
		place := placeOf(document, v.InstanceLocation)
		members := func(names []string, message string) {
			for _, name := range names {
				flaws = append(flaws, &FlawError{place + "." + name, message})
			}
		}
		switch violation := v.ErrorKind.(type) {
		case *kind.Required:
			members(violation.Missing, "is missing")
		case *kind.AdditionalProperties:
			members(violation.Properties, "is not a known member")
		case *kind.FalseSchema:
			flaws = append(flaws, flaw(place, "is not allowed"))
		default:
			if len(v.Causes) == 0 {
				flaws = append(flaws, flaw(place, "%.300s", violation.LocalizedString(english)))
			}
			for _, cause := range v.Causes {
				walk(cause)
			}
		}
	}
	if violation, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		walk(violation)
	} else if err != nil {
		return []*FlawError{flaw("", "%v", err)}
	}
	slices.SortStableFunc(flaws, func(a, b *FlawError) int { return cmp.Compare(a.Place, b.Place) })
	return flaws[:min(len(flaws), maxFlaws)]
}

func placeOf(node any, steps []string) string {
	var place strings.Builder
	for _, step := range steps {
		if _, inList := node.([]any); inList {
			place.WriteString("[" + step + "]")
		} else {
			place.WriteString("." + step)
		}
		node = child(node, step)
	}
	return place.String()
}
