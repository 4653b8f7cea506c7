package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/busbar-energy/busbar/internal/jsonrule"
)

type builtIn struct {
	topic, description string
	schema             func() json.RawMessage
	compiled           func() *jsonrule.Schema
}

// builtIns is by name. It is filled while packages initialise, and only read after that.
var builtIns = map[string]builtIn{}

// Define declares a built-in type, whose schema comes from T. Call it for a package-level variable.
// Types that share a topic alias stay in order with each other.
func Define[T any](name, topic, description string) Type[T] {
	if _, taken := builtIns[name]; taken {
		panic("the event type " + name + " is defined twice")
	}
	schema := sync.OnceValue(func() json.RawMessage { return schemaOf(reflect.TypeFor[T]()) })
	builtIns[name] = builtIn{topic, description, schema, sync.OnceValue(func() *jsonrule.Schema {
		compiled, flaw := jsonrule.Compile(schema())
		if flaw != nil {
			panic(fmt.Sprintf("the schema of %s: %v", name, flaw)) // it is part of the program
		}
		return compiled
	})}
	return Type[T](name)
}

// TopicOf returns the alias of the topic to which events of a built-in type go; for any other type, its name.
func (*Log) TopicOf(kind string) string {
	if b, ok := builtIns[kind]; ok {
		return b.topic
	}
	return kind
}

func (b builtIn) definition(name string) Definition {
	return Definition{Name: name, Topic: b.topic, Description: b.description, BuiltIn: true, Version: 1}
}

// encodedAs holds the types whose JSON is not what their Go structure suggests.
var encodedAs = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[time.Time]():           {Type: "string", Format: "date-time"},
	reflect.TypeFor[uuid.UUID]():           {Type: "string", Format: "uuid"},
	reflect.TypeFor[decimal.Decimal]():     {Type: "string", Pattern: decimalPattern},
	reflect.TypeFor[decimal.NullDecimal](): {Types: []string{"null", "string"}, Pattern: decimalPattern},
	reflect.TypeFor[json.RawMessage]():     {},
}

const decimalPattern = `^-?[0-9]+(\.[0-9]+)?$`

func schemaOf(t reflect.Type) json.RawMessage {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: encodedAs})
	var text []byte
	if err == nil {
		loosen(schema)
		text, err = json.Marshal(schema)
	}
	if err != nil {
		panic(err) // the type is part of the program
	}
	return text
}

// loosen lets a struct gain members without breaking its readers, and a map be null.
func loosen(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if rest := s.AdditionalProperties; rest != nil && rest.Not != nil {
		s.AdditionalProperties = nil
	} else if rest != nil {
		s.Type, s.Types = "", []string{"null", "object"}
	}
	loosen(s.AdditionalProperties)
	loosen(s.Items)
	for _, member := range s.Properties {
		loosen(member)
	}
}
