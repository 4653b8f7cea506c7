package cim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
)

// node is a member of a document, from which both its JSON and its XML are written.
type node struct {
	name       string
	form       form
	value      string
	children   []node
	items      *items // of a list
	attributes string // XML only, written as they are
	xmlName    string // where name is a user's text, which may not be fit for an element
}

// items are made as they are written, each in the memory of the one before it.
type items struct {
	count   int
	members func(i int, room []node) []node
}

// all yields each item of a list as an object.
func (n *node) all(yield func(*node) bool) {
	item := object(n.name)
	for i := range n.items.count {
		if item.children = n.items.members(i, item.children[:0]); !yield(&item) {
			return
		}
	}
}

type form int

const (
	absentForm form = iota // null in JSON, left out of XML
	nilForm                // null in JSON, an empty element in XML
	textForm
	numberForm
	objectForm
	listForm   // an array in JSON, its items in a row in XML
	schemeForm // its children in JSON, its value in XML
)

func absent(name string) node        { return node{name: name} }
func text(name, value string) node   { return node{name: name, form: textForm, value: value} }
func number(name, value string) node { return node{name: name, form: numberForm, value: value} }

func object(name string, members ...node) node {
	return node{name: name, form: objectForm, children: members}
}

func optional(name, value string) node {
	if value == "" {
		return absent(name)
	}
	return text(name, value)
}

// builder appends the members of a list's item to room.
type builder[T any] func(room []node, i int, item T) []node

// repeated is an element that occurs once for each item.
func repeated[T any](name string, all []T, build builder[T]) node {
	if len(all) == 0 {
		return absent(name)
	}
	return node{name: name, form: listForm, items: &items{len(all), func(i int, room []node) []node { return build(room, i, all[i]) }}}
}

// wrapped is a repeated element inside the wrapper that version 0.82 puts around it.
func wrapped[T any](name string, all []T, build builder[T]) node {
	return object(name+"List", repeated(name, all, build))
}

func listOfNone(name string) node { return object(name+"List", absent(name)) }

func listOfOne(name string, members ...node) node {
	return wrapped(name, [][]node{members}, func(_ []node, _ int, members []node) []node { return members })
}

func (n *node) appendJSON(out []byte) []byte {
	switch n.form {
	case absentForm, nilForm:
		return append(out, "null"...)
	case textForm:
		return appendQuoted(out, n.value)
	case numberForm:
		return append(out, n.value...)
	}
	if n.form == listForm {
		lead := byte('[')
		for item := range n.all {
			out, lead = item.appendJSON(append(out, lead)), ','
		}
		return append(out, ']')
	}
	out = append(out, '{')
	for i := range n.children {
		child := &n.children[i]
		if i > 0 {
			out = append(out, ',')
		}
		if child.xmlName == "" {
			out = append(append(append(out, '"'), child.name...), `":`...)
		} else {
			out = append(appendQuoted(out, child.name), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, '}')
}

// plain reports whether text is the same in JSON and XML as it is. Codes and numbers are, and they make up most of a document.
func plain(s string) bool {
	for i := range len(s) {
		if b := s[i]; (b < 'a' || b > 'z') && (b < 'A' || b > 'Z') && (b < '-' || b > ':') && b != '_' {
			return false
		}
	}
	return true
}

func appendQuoted(out []byte, s string) []byte {
	if plain(s) {
		return append(append(append(out, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s) // a string cannot fail
	return append(out, quoted...)
}

func (n *node) appendXML(out []byte) []byte {
	switch n.form {
	case absentForm:
		return out
	case listForm:
		for item := range n.all {
			out = item.appendXML(out)
		}
		return out
	}
	name := cmp.Or(n.xmlName, n.name)
	out = append(append(append(append(out, '<'), name...), n.attributes...), '>')
	switch {
	case n.form == objectForm:
		for i := range n.children {
			out = n.children[i].appendXML(out)
		}
	case plain(n.value):
		out = append(out, n.value...)
	default:
		escaped := bytes.NewBuffer(out)
		_ = xml.EscapeText(escaped, []byte(n.value)) // a buffer cannot fail
		out = escaped.Bytes()
	}
	return append(append(append(out, "</"...), name...), '>')
}
