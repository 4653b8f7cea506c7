// Package lang translates what final customers read. A text is keyed by its English wording, which also stands in where a translation is missing.
package lang

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/language"

	"github.com/busbar-energy/busbar/internal/calendar"
)

// Supported lists the languages. Each but the first has a file in this folder.
var Supported = []language.Tag{language.English, language.French, language.Danish, language.Spanish, language.Czech}

//go:embed *.yaml
var files embed.FS

var (
	matcher      = language.NewMatcher(Supported)
	dictionaries = load()
)

func load() map[language.Tag]map[string]string {
	all := map[language.Tag]map[string]string{}
	for _, tag := range Supported[1:] {
		var texts map[string]string
		source, err := files.ReadFile(tag.String() + ".yaml")
		if err == nil {
			err = yaml.Unmarshal(source, &texts)
		}
		if err != nil {
			panic(fmt.Sprintf("the embedded %s translations: %v", tag, err))
		}
		all[tag] = texts
	}
	return all
}

// longestHeader is how much of an Accept-Language header is read.
const longestHeader = 500

type inContext struct{}

// With returns a context in the language that best suits an Accept-Language header.
func With(ctx context.Context, accepted string) context.Context {
	_, i := language.MatchStrings(matcher, accepted[:min(len(accepted), longestHeader)])
	return context.WithValue(ctx, inContext{}, Supported[i])
}

// Of returns the context's language, by default English.
func Of(ctx context.Context) language.Tag {
	if tag, set := ctx.Value(inContext{}).(language.Tag); set {
		return tag
	}
	return language.English
}

// Dictionary returns all translations into the context's language. It must not be changed.
func Dictionary(ctx context.Context) map[string]string { return dictionaries[Of(ctx)] }

// T translates a text, and puts the values in the places {1}, {2} and so on.
func T(ctx context.Context, text string, values ...string) string {
	if translated, known := Dictionary(ctx)[text]; known {
		text = translated
	}
	var places []string
	for i, value := range values {
		places = append(places, fmt.Sprintf("{%d}", i+1), value)
	}
	return strings.NewReplacer(places...).Replace(text)
}

// Day spells a date.
func Day(ctx context.Context, d calendar.Date) string {
	t := d.In(time.UTC)
	return T(ctx, "{1} {2} {3}", t.Format("2"), T(ctx, t.Format("Jan")), t.Format("2006"))
}

// Days spells a run of days.
func Days(ctx context.Context, first, last calendar.Date) string {
	return T(ctx, "{1} to {2}", Day(ctx, first), Day(ctx, last))
}
