package handlers

import (
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/eddie"
	"github.com/busbar-energy/busbar/internal/fault"
)

// The limits on one caller at one process, in a minute.
const (
	requestsPerMinute = 600_000
	badKeysPerMinute  = 6000
)

// mostCallers bounds the memory of a pace. Past it, the counts begin anew.
const mostCallers = 100_000

// pace counts requests in memory, so that neither counting nor refusing them touches the database.
// A caller is an API key that has worked, or else the client's address.
type pace struct {
	now                       func() time.Time
	mostRequests, mostBadKeys int
	seed                      maphash.Seed

	mu      sync.Mutex
	until   time.Time
	counts  map[caller]tally
	working map[uint64]bool // by the hash of the Authorization header
}

type caller struct {
	key     uint64
	address string
}

type tally struct{ requests, badKeys int }

func limitPace(now func() time.Time, mostRequests, mostBadKeys int) echo.MiddlewareFunc {
	p := &pace{now: now, mostRequests: mostRequests, mostBadKeys: mostBadKeys, seed: maphash.MakeSeed(), working: map[uint64]bool{}}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			path, who := c.Request().URL.Path, caller{address: c.RealIP()}
			if header := c.Request().Header.Get(echo.HeaderAuthorization); header != "" && takesKey(path) {
				who.key = maphash.String(p.seed, header)
			}
			if wait, err := p.admit(who, path == api.TrendsPath); err != nil {
				c.Response().Header().Set(echo.HeaderRetryAfter, strconv.Itoa(int(wait/time.Second)+1))
				return err
			}
			err := next(c)
			if status := c.Response().Status; fault.KindOf(err) == fault.Unauthenticated || status == http.StatusUnauthorized {
				p.note(who, false)
			} else if c.Get(api.Keyed) != nil { // a public route answers whatever the header says
				p.note(who, true)
			}
			return err
		}
	}
}

func takesKey(path string) bool {
	return strings.HasPrefix(path, api.Prefix+"/") || strings.HasPrefix(path, api.TrendsPath) || eddie.Owns(path)
}

// admit counts a request. Pushes with a working key are not counted, as their backlog holds them back.
func (p *pace) admit(who caller, push bool) (wait time.Duration, err error) {
	now := p.now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !now.Before(p.until) || len(p.counts) >= mostCallers {
		p.until, p.counts = now.Add(time.Minute), map[caller]tally{}
	}
	counted, whose := caller{address: who.address}, "from your address"
	if p.working[who.key] {
		if push {
			return 0, nil
		}
		counted, whose = caller{key: who.key}, "with this API key"
	}
	t := p.counts[counted]
	switch {
	case who.key != 0 && t.badKeys >= p.mostBadKeys:
		err = fault.New(fault.Throttled, "%d requests with a wrong API key came from your address in a minute; try again shortly", p.mostBadKeys)
	case t.requests >= p.mostRequests:
		err = fault.New(fault.Throttled, "more than %d requests came %s in a minute; try again shortly", p.mostRequests, whose)
	default:
		t.requests++
		p.counts[counted] = t
	}
	return p.until.Sub(now), err
}

// note remembers whether a key has worked, so that a neighbour's wrong keys do not shut it out.
func (p *pace) note(who caller, worked bool) {
	if who.key == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if worked {
		if len(p.working) >= mostCallers {
			clear(p.working)
		}
		p.working[who.key] = true
		return
	}
	delete(p.working, who.key)
	t := p.counts[caller{address: who.address}]
	t.badKeys++
	p.counts[caller{address: who.address}] = t
}
