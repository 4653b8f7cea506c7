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
	attributes string // XML only, written as they are
	xmlName    string // where name is not fit for an element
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

// repeated is an element that occurs once for each item, with the members that build gives it.
func repeated[T any](name string, items []T, build func(int, T) []node) node {
	if len(items) == 0 {
		return absent(name)
	}
	list := node{name: name, form: listForm, children: make([]node, len(items))}
	for i, item := range items {
		list.children[i] = object(name, build(i, item)...)
	}
	return list
}

// wrapped is a repeated element inside the wrapper that version 0.82 puts around it.
func wrapped[T any](name string, items []T, build func(int, T) []node) node {
	return object(name+"List", repeated(name, items, build))
}

func listOfNone(name string) node { return object(name+"List", absent(name)) }

func listOfOne(name string, members ...node) node {
	return object(name+"List", node{name: name, form: listForm, children: []node{object(name, members...)}})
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
	brackets := "{}"
	if n.form == listForm {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i := range n.children {
		child := &n.children[i]
		if i > 0 {
			out = append(out, ',')
		}
		if n.form != listForm {
			out = append(appendQuoted(out, child.name), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

// plain reports whether text is the same in JSON and XML as it is. Names, codes and numbers are, and they make up most of a document.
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

func (n *node) writeXML(out *bytes.Buffer) {
	if n.form != absentForm && n.form != listForm {
		name := cmp.Or(n.xmlName, n.name)
		writeAll(out, "<", name, n.attributes, ">")
		defer writeAll(out, "</", name, ">")
	}
	switch n.form {
	case textForm, numberForm, schemeForm:
		if plain(n.value) {
			out.WriteString(n.value)
		} else {
			_ = xml.EscapeText(out, []byte(n.value)) // a buffer cannot fail
		}
	default:
		for i := range n.children {
			n.children[i].writeXML(out)
		}
	}
}

func writeAll(out *bytes.Buffer, parts ...string) {
	for _, part := range parts {
		out.WriteString(part)
	}
}
