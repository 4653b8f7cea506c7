package attention

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Message is an e-mail in plain text.
type Message struct{ To, Subject, Text string }

func (s *Service) compose(to string, reports []Report, zone *time.Location) Message {
	m := Message{To: to, Subject: fmt.Sprintf("Busbar: %d tenants need attention", len(reports))}
	var text strings.Builder
	switch len(reports) {
	case 0:
		m.Subject = "Busbar: nothing needs attention"
		text.WriteString("Nothing needs your attention.\n\n")
	case 1:
		m.Subject = "Busbar: " + oneLine(reports[0].TenantName) + " needs attention"
	}
	for _, report := range reports {
		fmt.Fprintf(&text, "== %s ==\n\n", oneLine(report.TenantName))
		for _, g := range report.Groups {
			fmt.Fprintln(&text, g.Title())
			items, cut := g.Preview()
			for _, item := range items {
				fmt.Fprintf(&text, "- %s: %s", oneLine(item.Name), oneLine(item.Detail))
				if !item.Since.IsZero() {
					text.WriteString(item.Since.In(zone).Format(" (since 2 Jan 2006, 15:04 MST)"))
				}
				text.WriteString("\n")
			}
			if cut {
				text.WriteString("- and more\n")
			}
			fmt.Fprintf(&text, "%s%s\n\n", s.PublicURL, Link(report.TenantID, g.Path()))
		}
	}
	m.Text = text.String() + fmt.Sprintf("The list as it is now: %s/attention\nChange or stop this digest: %[1]s/account/digest\n", s.PublicURL)
	return m
}

// oneLine keeps a name or a provider's reply from adding a header or a line of its own.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}
