package connection

import (
	"bytes"
	"cmp"
	_ "embed" // the schema
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Schema is the JSON Schema of a provider's definition.
//
//go:embed provider.schema.json
var Schema []byte

const (
	maxDefinitionBytes = 64 << 10
	maxDefinitionDepth = 16
	maxListColumn      = 200 // each dash in a line opens a further list
)

var schema = sync.OnceValue(func() *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema))
	compiler := jsonschema.NewCompiler()
	if err = errors.Join(err, compiler.AddResource("urn:busbar:provider", document)); err != nil {
		panic(err) // the schema is part of the program
	}
	return compiler.MustCompile("urn:busbar:provider")
})

// flaws collects what is wrong with a definition, each with its line and field.
type flaws struct {
	root ast.Node
	all  []string
}

// add notes a flaw of the member at a dotted path, such as series.endpoints.0.mapping.
func (f *flaws) add(path, format string, args ...any) {
	node := f.root
	line := node.GetToken().Position.Line
	for part := range strings.SplitSeq(path, ".") {
		switch parent := node.(type) {
		case *ast.MappingNode:
			if i := slices.IndexFunc(parent.Values, func(v *ast.MappingValueNode) bool { return v.Key.GetToken().Value == part }); i >= 0 {
				node, line = parent.Values[i].Value, parent.Values[i].Key.GetToken().Position.Line
			}
		case *ast.SequenceNode:
			if i, err := strconv.Atoi(part); err == nil && i < len(parent.Values) {
				node, line = parent.Values[i], parent.Values[i].GetToken().Position.Line
			}
		}
	}
	f.all = append(f.all, fmt.Sprintf("line %d, %s: %s", line, strings.TrimPrefix(path, "."), fmt.Sprintf(format, args...)))
}

func (f *flaws) addViolations(err *jsonschema.ValidationError) {
	path := strings.Join(err.InstanceLocation, ".")
	switch violation := err.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, name := range violation.Properties {
			f.add(path+"."+name, "is not a known member")
		}
	case *kind.FalseSchema:
		f.add(path, "cannot be used here")
	case *kind.Required:
		for _, name := range violation.Missing {
			f.add(path+"."+name, "is missing")
		}
	default:
		if len(err.Causes) == 0 {
			f.add(path, "%s", violation.LocalizedString(message.NewPrinter(language.English)))
		}
	}
	for _, cause := range err.Causes {
		f.addViolations(cause)
	}
}

func (f *flaws) err() error {
	if len(f.all) == 0 {
		return nil
	}
	slices.Sort(f.all)
	return faulty("%s", strings.Join(f.all[:min(len(f.all), 10)], "; "))
}

func faulty(format string, args ...any) error {
	return fault.OnField(fault.Invalid, "definition", format, args...)
}

// Parse reads a definition in YAML or JSON. A faulty one is an Invalid fault that names each line and field.
func (c *Catalogue) Parse(source string) (Provider, error) {
	root, err := parseYAML(source)
	if err != nil {
		return Provider{}, err
	}
	var document any
	p := Provider{Source: source, Timeout: 30 * time.Second, MaxReplyBytes: 32 << 20}
	if err := yaml.NodeToValue(root, &document); err != nil {
		return Provider{}, syntaxError(err)
	}
	found := &flaws{root: root}
	if violation, ok := errors.AsType[*jsonschema.ValidationError](schema().Validate(document)); ok {
		found.addViolations(violation)
		return Provider{}, found.err()
	}
	if err := yaml.NodeToValue(root, &p); err != nil {
		return Provider{}, syntaxError(err)
	}
	p.complete()
	c.review(p, found)
	return p, found.err()
}

func parseYAML(source string) (ast.Node, error) {
	if len(source) > maxDefinitionBytes || fault.Storable(source) != source {
		return nil, faulty("a definition is UTF-8 text of at most %d KiB", maxDefinitionBytes>>10)
	}
	tokens := lexer.Tokenize(strings.ReplaceAll(strings.TrimPrefix(source, "\uFEFF"), "\r\n", "\n"))
	depth := 0
	for _, t := range tokens {
		depth += map[token.Type]int{token.SequenceStartType: 1, token.MappingStartType: 1, token.SequenceEndType: -1, token.MappingEndType: -1}[t.Type]
		if t.Type == token.AliasType || depth > maxDefinitionDepth { // a few aliases can stand for gigabytes
			return nil, faulty("line %d: aliases, and brackets more than %d deep, are not allowed", t.Position.Line, maxDefinitionDepth)
		}
		if t.Type == token.SequenceEntryType && t.Position.Column > maxListColumn {
			return nil, faulty("line %d: a list must begin within %d columns", t.Position.Line, maxListColumn)
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(err)
	}
	if len(file.Docs) != 1 || file.Docs[0].Body == nil || file.Docs[0].Body.Type() != ast.MappingType {
		return nil, faulty("line 1: a definition is one YAML or JSON object, with id, name, category and urls")
	}
	return file.Docs[0].Body, nil
}

func syntaxError(err error) error {
	if at, ok := errors.AsType[yaml.Error](err); ok && at.GetToken() != nil {
		return faulty("line %d: %s", at.GetToken().Position.Line, at.GetMessage())
	}
	return faulty("%v", err)
}

// HistoryField says how far back a series is filled, or invoices are fetched.
const HistoryField = "history"

// complete adds the fields that follow from the rest of the definition. One that is declared keeps its own words.
func (p *Provider) complete() {
	for i, f := range p.Fields {
		if len(f.Options) == 0 {
			p.Fields[i].Options = slices.Sorted(maps.Keys(f.Table))
		}
	}
	implied := p.Auth.fields()
	history := Field{Name: HistoryField, Label: "History", Type: SelectField, Default: "P1Y", Options: []string{"P7D", "P1M", "P3M", "P1Y", "P2Y", "P5Y", "P10Y"}}
	if p.Series != nil {
		history.Default, history.Help = cmp.Or(p.Series.History, history.Default), "How far back to fill the series: P1M is a month, P1Y a year."
		implied = append(implied, history)
	} else if p.Invoices != nil {
		history.Help = "How far back to fetch invoices: P1M is a month, P1Y a year."
		implied = append(implied, IntervalField, history)
	}
	for _, f := range implied {
		if i := slices.IndexFunc(p.Fields, func(declared Field) bool { return declared.Name == f.Name }); i >= 0 {
			p.Fields[i].Type, p.Fields[i].Options = f.Type, f.Options
		} else {
			p.Fields = append(p.Fields, f)
		}
	}
}
