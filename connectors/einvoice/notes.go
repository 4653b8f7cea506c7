package einvoice

import (
	"regexp"
	"strings"
)

var (
	noteElement = regexp.MustCompile(`Note$|Reference$|ReferencedDocument$|Extensions$|^(Contract|Order)References$|ItemProperty$|ProductCharacteristic$|` +
		`^(AccountingCost|DeliveryLocation|ShipToTradeParty|ReceivableSpecifiedTradeAccountingAccount)$|ItemIdentification$`)
	noiseElement = regexp.MustCompile(`BinaryObject$|^Signature$|Signatures$|Code$|^(Postal)?(Trade)?Address$|^UUID$`)
	base64Run    = regexp.MustCompile(`[A-Za-z0-9+/]{60,}`)
)

// notes returns an invoice's notes, references, item properties and extensions, each once and on a line of its own.
func notes(root *node) string {
	var lines []string
	seen, isNote := map[string]bool{"": true}, map[string]bool{}
	root.walk(func(n *node) bool {
		note, known := isNote[n.name]
		if !known {
			note = noteElement.MatchString(n.name)
			isNote[n.name] = note
		}
		if note {
			for line := range strings.Lines(words(n, strings.HasSuffix(n.name, "Extensions"))) {
				if line = strings.TrimSpace(line); !seen[line] {
					lines, seen[line] = append(lines, line), true
				}
			}
		}
		return !note && n.name != "Signature"
	})
	return strings.Join(lines, "\n")
}

// words returns the text in and below an element. In an extension, only names tell what a value is, so each gets its name.
func words(n *node, labelled bool) string {
	var parts []string
	visit := func(n *node) bool {
		if n.name == "Signature" || (!labelled && noiseElement.MatchString(n.name)) {
			return false
		}
		add := func(name, text string) {
			if text == "" || base64Run.MatchString(text) {
				return
			}
			if labelled {
				text = name + ": " + text + "\n"
			}
			parts = append(parts, text)
		}
		for _, a := range n.attrs {
			if labelled && a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
				add(a.Name.Local, a.Value)
			}
		}
		add(n.name, n.text())
		return true
	}
	if visit(n) {
		n.walk(visit)
	}
	if labelled {
		return strings.Join(parts, "")
	}
	return strings.Join(parts, ": ")
}
