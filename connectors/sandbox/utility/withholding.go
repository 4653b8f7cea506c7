package utility

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// Withholding is the switch that makes holes in a stand-in's readings. Its zero value hides nothing.
type Withholding struct {
	mu      sync.Mutex
	periods []period
}

// Withhold hides the readings that overlap [from, to), until Release or a restart. Periods add up.
func (h *Withholding) Withhold(from, to time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.periods = append(h.periods, period{from, to})
}

// Release publishes all withheld readings.
func (h *Withholding) Release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.periods = nil
}

// Hides reports whether the reading over [from, to) is withheld.
func (h *Withholding) Hides(from, to time.Time) bool {
	return slices.ContainsFunc(h.withheldPeriods(), period{from, to}.overlaps)
}

func (h *Withholding) withheldPeriods() []period {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.periods)
}

// MountSwitches serves Withhold and Release on mux.
func (h *Withholding) MountSwitches(mux *http.ServeMux) {
	mux.Handle("POST /withhold", web.Switch(func(p period) error {
		if p.From.IsZero() || !p.From.Before(p.To) {
			return errors.New("give from and to, with from the earlier")
		}
		h.Withhold(p.From, p.To)
		return nil
	}))
	mux.Handle("POST /release", web.Switch(func(struct{}) error {
		h.Release()
		return nil
	}))
}
