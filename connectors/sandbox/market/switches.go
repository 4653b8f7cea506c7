package market

import (
	_ "embed" // for the panel
	"encoding/json"
	"errors"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

//go:embed panel.html
var panelSource string

var panel = template.Must(template.New("panel").Parse(panelSource))

type switches struct {
	Emergencies         []period
	Corrections         map[int64]int // cents, by the Unix time that the quarter hour starts
	WrongDay, SOAPFault bool
}

type period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (p period) overlaps(other period) bool {
	return p.From.Before(other.To) && other.From.Before(p.To)
}

// Emergency takes the price from the Czech electricity periods that overlap [from, to), in every
// source. Emergencies add up.
func (m *Market) Emergency(from, to time.Time) {
	m.change(func(s *switches) { s.Emergencies = append(s.Emergencies, period{from, to}) })
}

// Correct sets the Czech price of the quarter hour that holds start, in euro cents per MWh, in
// every source. The price of its hour follows.
func (m *Market) Correct(start time.Time, cents int) {
	m.change(func(s *switches) {
		if s.Corrections == nil {
			s.Corrections = map[int64]int{}
		}
		s.Corrections[start.Truncate(quarter).Unix()] = cents
	})
}

// WrongDay makes OTE and Energy-Charts answer for one year earlier than asked.
func (m *Market) WrongDay(on bool) { m.change(func(s *switches) { s.WrongDay = on }) }

// SOAPFault makes both OTE stand-ins answer every call with a SOAP fault and status 500.
func (m *Market) SOAPFault(on bool) { m.change(func(s *switches) { s.SOAPFault = on }) }

// Reset undoes Emergency, Correct, WrongDay and SOAPFault.
func (m *Market) Reset() { m.change(func(s *switches) { *s = switches{} }) }

func (m *Market) change(edit func(*switches)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit(&m.switches)
}

func (m *Market) view() view {
	v := view{now: m.now()}
	m.mu.Lock()
	defer m.mu.Unlock()
	v.switches = switches{slices.Clone(m.switches.Emergencies), maps.Clone(m.switches.Corrections), m.switches.WrongDay, m.switches.SOAPFault}
	return v
}

// Control serves the market's switches over HTTP. They are the same under every provider.
func (s StandIn) Control() http.Handler {
	type correction struct {
		Start time.Time   `json:"start"`
		Cents json.Number `json:"cents"`
	}
	mux := http.NewServeMux()
	mux.Handle("POST /emergency", web.Switch(func(p period) error {
		if p.From.IsZero() || !p.From.Before(p.To) {
			return errors.New("give from and to, with from the earlier")
		}
		s.market.Emergency(p.From, p.To)
		return nil
	}))
	mux.Handle("POST /correct", web.Switch(func(c correction) error {
		cents, err := strconv.ParseInt(c.Cents.String(), 10, 32)
		if err != nil || c.Start.IsZero() {
			return errors.New("give start, and cents as a whole number")
		}
		s.market.Correct(c.Start, int(cents))
		return nil
	}))
	mux.Handle("POST /wrong-day", toggle(s.market.WrongDay))
	mux.Handle("POST /soap-fault", toggle(s.market.SOAPFault))
	mux.Handle("POST /reset", web.Switch(func(struct{}) error {
		s.market.Reset()
		return nil
	}))
	return mux
}

func toggle(set func(bool)) http.Handler {
	type setting struct {
		On json.RawMessage `json:"on"` // a boolean from JSON, a string from a form
	}
	return web.Switch(func(s setting) error {
		on, err := strconv.ParseBool(strings.Trim(string(s.On), `"`))
		if err != nil {
			return errors.New("give on as true or false")
		}
		set(on)
		return nil
	})
}

// Panel renders how to call the provider, for the sandbox's index page. The shared switches
// appear once, under OTE electricity.
func (s StandIn) Panel() (template.HTML, error) {
	v := s.market.view()
	var out strings.Builder
	err := panel.Execute(&out, struct {
		Usage, Control, Today string
		HasSwitches           bool
		Switches              switches
	}{s.usage, "/_control/" + s.ID, dayOf(v.now).Format(time.RFC3339), s.ID == OTEElectricity, v.switches})
	return template.HTML(out.String()), err //nolint:gosec // html/template has escaped it
}
