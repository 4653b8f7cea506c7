package espi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (e *entry) addLink(rel, href string) {
	key := linkKey(href)
	switch {
	case key == "":
	case strings.EqualFold(rel, "self"):
		e.self, e.href = key, href
	case strings.EqualFold(rel, "up"):
		e.up, e.href = key, cmp.Or(e.href, href)
	case strings.EqualFold(rel, "related"):
		e.related = append(e.related, key)
	}
}

// linkKey returns the path below the API's base, in which absolute and relative links agree.
func linkKey(href string) string {
	if _, below, ok := strings.Cut(href, "/resource/"); ok {
		href = below
	} else if _, address, ok := strings.Cut(href, "://"); ok {
		_, href, _ = strings.Cut(address, "/")
	}
	return strings.Trim(strings.TrimLeft(href, "./"), "/")
}

// above returns the start of the entry's own path, up to the named collection.
func (e *entry) above(collection string) string {
	if before, _, ok := strings.Cut(cmp.Or(e.self, e.up), "/"+collection); ok {
		return before
	}
	return ""
}

// link gives each block its MeterReading, ReadingType, UsagePoint and LocalTimeParameters, where it has them.
func (f *feed) link() {
	var holders, owners, meterReadings, types, points, zones []*entry
	for _, e := range f.entries {
		add := func(list *[]*entry, is bool) {
			if is {
				*list = append(*list, e)
			}
		}
		add(&holders, e.blocks != nil)
		add(&meterReadings, e.meterReading != nil)
		add(&types, e.readingType != nil)
		add(&points, e.point != nil)
		add(&zones, e.localTime != nil)
	}
	ownerOf := relation{name: "MeterReading", below: "IntervalBlock", content: func(e *entry) string {
		return fmt.Sprint(e.name(), e.related)
	}}.join(holders, meterReadings)
	for _, e := range f.entries {
		if e.meterReading != nil || e.blocks != nil && ownerOf[e] == nil {
			ownerOf[e], owners = e, append(owners, e)
		}
	}
	typeOf := relation{name: "ReadingType", content: func(e *entry) string {
		return fmt.Sprint(e.readingType.measure)
	}}.join(owners, types)
	pointOf := relation{name: "UsagePoint", below: "MeterReading", content: func(e *entry) string {
		return fmt.Sprint(e.name(), e.href, e.title, e.point.category)
	}}.join(owners, points)
	// Where the UsagePoint's entry is missing, an entry with only its path stands in for it.
	standIns, described := map[string]*entry{}, len(points) > 0
	for _, owner := range owners {
		if path := owner.above("MeterReading"); pointOf[owner] == nil && (path != "" || !described) {
			if standIns[path] == nil {
				standIns[path] = &entry{href: owner.href, position: owner.position}
				points = append(points, standIns[path])
			}
			pointOf[owner] = standIns[path]
		}
	}
	zoneOf := relation{name: "LocalTimeParameters", content: func(e *entry) string { return e.localTime.zone() }}.join(points, zones)

	for _, e := range holders {
		owner := ownerOf[e]
		typed := typeOf[owner]
		if e.readingType != nil {
			typed = e
		}
		for _, b := range e.blocks {
			b.owner, b.point, b.zone = owner, pointOf[owner], zoneOf[pointOf[owner]]
			if b.readingType == nil && typed != nil {
				b.readingType = typed.readingType
			}
		}
	}
}

// name tells an entry from all but its repeats.
func (e *entry) name() string { return cmp.Or(e.self, fmt.Sprint("#", e.position)) }

// relation describes the entries at the far end of one kind of link.
type relation struct {
	name    string              // their collection in paths
	below   string              // the collection under them that holds the near end, if any
	content func(*entry) string // equal for entries that can stand in for each other
}

// match is the first entry under one key, and whether a different one is there too.
type match struct {
	entry     *entry
	content   int
	ambiguous bool
}

func (m match) with(e *entry, content int) match {
	if m.entry == nil {
		return match{entry: e, content: content}
	}
	m.ambiguous = m.ambiguous || content != m.content
	return m
}

// join returns each source's target. Links decide; failing those, the only
// candidate or an order that leaves no doubt. Other sources get none.
func (r relation) join(sources, targets []*entry) map[*entry]*entry {
	contents, numbers, names := map[*entry]int{}, map[string]int{}, map[*entry]string{}
	bySelf, byUp, byRelated := map[string]match{}, map[string]match{}, map[string]match{}
	for _, t := range targets {
		text := r.content(t)
		content := cmp.Or(numbers[text], len(numbers)+1)
		numbers[text], contents[t], names[t] = content, content, r.named(t)
		bySelf[t.self], byUp[t.up] = bySelf[t.self].with(t, content), byUp[t.up].with(t, content)
		for _, key := range t.related {
			byRelated[key] = byRelated[key].with(t, content)
		}
	}

	found, claimed := make(map[*entry]*entry, len(sources)), map[int]bool{}
	var unlinked []*entry
	for _, s := range sources {
		var target *entry
		try := func(index map[string]match, keys ...string) (ambiguous bool) {
			var all match
			for _, key := range keys {
				if m := index[key]; target == nil && key != "" && m.entry != nil {
					all = all.with(m.entry, m.content)
					all.ambiguous = all.ambiguous || m.ambiguous
				}
			}
			if all.entry != nil && !all.ambiguous {
				target = all.entry
			}
			return all.ambiguous
		}
		if _, inline := contents[s]; inline {
			target = s
		}
		ambiguous := r.below != "" && try(bySelf, s.above(r.below))
		ambiguous = try(bySelf, s.related...) || ambiguous
		try(byRelated, s.self)
		try(byRelated, s.up, s.self[:max(strings.LastIndexByte(s.self, '/'), 0)])
		try(byUp, s.related...)
		if target != nil {
			found[s], claimed[contents[target]] = target, true
		} else if !ambiguous {
			unlinked = append(unlinked, s)
		}
	}

	var free, only match
	for _, t := range targets {
		if only = only.with(t, contents[t]); !claimed[contents[t]] {
			free = free.with(t, contents[t])
		}
	}
	ordered := r.byOrder(sources, targets)
	for _, s := range unlinked {
		named := r.named(s)
		switch {
		case free.entry != nil && !free.ambiguous:
			found[s] = free.entry
		case !only.ambiguous && named == "":
			found[s] = only.entry
		case len(claimed) == 0:
			found[s] = ordered[s]
		}
		// A path that names another parent is not overruled.
		if other := names[found[s]]; r.below != "" && named != "" && other != "" && named != other {
			delete(found, s)
		}
	}
	return found
}

// named returns the id that the entry's links give to a member of the relation's collection.
func (r relation) named(e *entry) string {
	for _, key := range append([]string{e.self, e.up}, e.related...) {
		if _, after, ok := strings.Cut(key, r.name+"/"); ok {
			id, _, _ := strings.Cut(after, "/")
			return id
		}
	}
	return ""
}

// byOrder pairs entries that come in groups: every target directly before its
// sources, or, unless targets are parents, every target directly after its one source.
func (r relation) byOrder(sources, targets []*entry) map[*entry]*entry {
	pairs, used := map[*entry]*entry{}, map[*entry]bool{}
	if len(sources) == 0 || len(targets) == 0 {
		return nil
	}
	follows := sources[0].position < targets[0].position
	if follows && (r.below != "" || len(sources) != len(targets)) {
		return nil
	}
	for _, s := range sources {
		i, _ := slices.BinarySearchFunc(targets, s.position, func(t *entry, position int) int { return t.position - position })
		if !follows {
			i--
		}
		if i < 0 || i == len(targets) {
			return nil
		}
		pairs[s], used[targets[i]] = targets[i], true
	}
	if len(used) != len(targets) {
		return nil
	}
	return pairs
}
