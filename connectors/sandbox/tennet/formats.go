package tennet

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// formats writes a reply for each Accept header. No name or value needs escaping.
var formats = map[string]func(publication) string{"application/json": publication.json, "application/xml": publication.xml, "text/csv": publication.csv}

func join[T any](items []T, separator string, write func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = write(item)
	}
	return strings.Join(parts, separator)
}

func interval(points [][]field) []field {
	return []field{{"start", points[0][0].value}, {"end", points[len(points)-1][1].value}}
}

func (p publication) periods() (all [][][]field) {
	for i, point := range p.points {
		if i == 0 || (p.daily && point[2].value == "1") {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], point)
	}
	return all
}

func (p publication) json() string {
	members := func(fields []field) string {
		return join(fields, ",", func(f field) string {
			switch {
			case f.value == "":
				return fmt.Sprintf("%q:null", f.name)
			case f.name == "regulation_state":
				return fmt.Sprintf("%q:%s", f.name, f.value)
			}
			return fmt.Sprintf("%q:%q", f.name, f.value)
		})
	}
	periods := join(p.periods(), ",", func(points [][]field) string {
		return fmt.Sprintf(`{"timeInterval":{%s},%q:[{%s}]}`, members(interval(points)), p.list, join(points, "},{", members))
	})
	if p.daily {
		periods = "[" + periods + "]"
	}
	return fmt.Sprintf(`{"Response":{"informationType":%q,"period.timeInterval":{%s},"conversation_id":null,"TimeSeries":[{"mRID":1,%s,"Period":%s}]}}`,
		p.kind, members(interval(p.points)), members(p.units), periods)
}

func (p publication) xml() string {
	tag := func(name, content string) string { return "<" + name + ">" + content + "</" + name + ">" }
	elements := func(fields []field) string {
		return join(fields, "", func(f field) string { return tag(strings.Replace(f.name, "Unit_name", "Unit.name", 1), f.value) })
	}
	periods := join(p.periods(), "", func(points [][]field) string {
		return tag("Period", tag("timeInterval", elements(interval(points)))+join(points, "\n", func(point []field) string { return tag(p.list, elements(point)) }))
	})
	return xml.Header + tag("Response", tag("informationType", p.kind)+tag("period.timeInterval", elements(interval(p.points)))+
		tag("TimeSeries", tag("mRID", "1")+elements(p.units)+periods))
}

func (p publication) csv() string {
	zone := map[bool]string{true: "Utc", false: "Loc"}[p.utc]
	header := join(slices.Concat(p.units, p.points[0][3:]), ",", func(f field) string {
		if slices.Contains([]string{"dispatch_up", "dispatch_down", "shortage", "surplus"}, f.name) {
			f.name = "price_" + f.name
		}
		return cases.Title(language.English).String(strings.ReplaceAll(f.name, "_", " "))
	})
	return fmt.Sprintf("Timeinterval Start %s,Timeinterval End %[1]s,Isp,%s\n%s\n", zone, header, join(p.points, "\n", func(point []field) string {
		return join(slices.Concat(point[:3], p.units, point[3:]), ",", func(f field) string { return f.value })
	}))
}
