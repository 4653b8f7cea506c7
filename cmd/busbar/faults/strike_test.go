package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/uptrace/bun/dialect/pgdialect"

	"github.com/busbar-energy/busbar/connectors/kafka"
	"github.com/busbar-energy/busbar/connectors/sandbox"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/connectors/webhook"
)

// A strike waits for proof that it has hit work under way, and ends only then. It says what it hit.
var strikes = []struct {
	name string
	do   func(*site, *rand.Rand) string
}{
	{"kill a worker during its calls", killCaller},
	{"kill the workers as they take jobs", killTakers},
	{"kill a web process during a write", killWriter},
	{"kill every process", killAll},
	{"stop PostgreSQL fast", func(s *site, _ *rand.Rand) string { return s.restartDatabase(syscall.SIGINT) }},
	{"stop PostgreSQL immediately", func(s *site, _ *rand.Rand) string { return s.restartDatabase(syscall.SIGQUIT) }},
	{"fail the providers", failProviders},
	{"fail the broker and the webhook", failDestinations},
}

// killCaller leaves one worker alive, so that any call is known to be that one's. It is killed with calls open, and stays down
// until the other has made them again.
func killCaller(s *site, random *rand.Rand) string {
	victim, heir := s.all, s.worker
	if random.IntN(2) == 0 {
		victim, heir = heir, victim
	}
	o := s.outside
	kill(heir)
	// The rarest call comes first, so that the others are not held until they time out.
	for _, prefix := range []string{"/" + supplier.EInvoiceList + "/api/files/", "/" + utility.Provider + "/api/Batch/", "/" + receiver.Provider + "/"} {
		o.locked(func() { o.traps = append(o.traps, &trap{prefix: prefix}) })
		s.await(patience, "a call to "+prefix, o.everyTrap(func(t *trap) bool {
			if t.caller != nil && t.caller.Err() != nil { // it was the heir's last, or it timed out
				*t = trap{prefix: t.prefix}
			}
			return t.caller != nil
		}))
	}
	killed := time.Now()
	kill(victim)
	s.start(heir)
	var delays []string
	s.await(takeOver-time.Since(killed), "the calls to be made again", o.everyTrap(func(t *trap) bool { return t.again.After(killed) }))
	o.locked(func() {
		for _, t := range o.traps {
			delays = append(delays, fmt.Sprintf("%s after %.1fs", strings.Split(t.prefix, "/")[1], t.again.Sub(killed).Seconds()))
		}
		o.traps = nil
	})
	s.start(victim)
	return victim.role + " was killed, and its calls were made again: " + strings.Join(delays, ", ")
}

// killTakers kills in the moment between River's handing a job out and the beginning of its step.
func killTakers(s *site, _ *rand.Rand) string {
	const taken = `river_job j JOIN permissions p ON p.id = (args->>'id')::uuid AND p.turn = (args->>'turn')::integer
		WHERE j.kind = 'permission.step' AND j.state = 'running' AND p.due_at <= now()`
	release := s.jam("leases")
	defer release()
	s.await(patience, "a permission's job to be taken", func() bool { return s.holds("EXISTS (SELECT FROM " + taken + ")") })
	killed := time.Now()
	kill(s.all, s.worker)
	var jobs []int64
	require.NoError(s.t, s.db.NewRaw("SELECT j.id FROM "+taken).Scan(s.t.Context(), &jobs))
	release()
	s.start(s.all, s.worker)
	s.await(takeOver-time.Since(killed), "the steps of the lost jobs to begin", func() bool {
		return s.holds("NOT EXISTS (SELECT FROM "+taken+" AND j.id = ANY(?))", pgdialect.Array(jobs))
	})
	return fmt.Sprintf("%d lost jobs' steps began within %.1fs", len(jobs), time.Since(killed).Seconds())
}

func killWriter(s *site, _ *rand.Rand) string {
	cut := s.balancer.cut.Load()
	for s.balancer.cut.Load() == cut {
		release := s.jamWriters(s.web)
		kill(s.web)
		release()
		s.start(s.web)
	}
	return fmt.Sprintf("%d requests were cut off", s.balancer.cut.Load()-cut)
}

// killAll strikes at a moment that nothing has arranged, but for a request being open.
func killAll(s *site, random *rand.Rand) string {
	cut := s.balancer.cut.Load()
	for s.balancer.cut.Load() == cut {
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		for deadline := time.Now().Add(time.Minute); s.balancer.open.Load() == 0; time.Sleep(time.Millisecond) {
			require.True(s.t, time.Now().Before(deadline), "no request came")
		}
		kill(s.replicas...)
		s.start(s.replicas...)
	}
	return fmt.Sprintf("%d requests were cut off", s.balancer.cut.Load()-cut)
}

func (s *site) restartDatabase(mode syscall.Signal) string {
	release := s.jamWriters(s.replicas...)
	defer release()
	var open int
	require.NoError(s.t, s.db.NewRaw("SELECT count(*) FROM pg_stat_activity WHERE application_name <> '' AND xact_start IS NOT NULL").Scan(s.t.Context(), &open))
	unavailable := s.balancer.unavailable.Load()
	s.stopDatabase(mode)
	s.await(patience, "the replicas to turn requests away", func() bool {
		return s.balancer.unavailable.Load() >= unavailable+20 && s.readiness()[http.StatusServiceUnavailable] == len(s.replicas)
	})
	s.startDatabase()
	return fmt.Sprintf("%d transactions were open, and %d requests got 503", open, s.balancer.unavailable.Load()-unavailable)
}

// failProviders fails more calls in a row than one step tries again.
func failProviders(s *site, random *rand.Rand) string {
	targets := [][2]string{{utility.Provider, []string{"/api", "/token"}[random.IntN(2)]}, {foobar.Provider, "/api"}, {supplier.EInvoiceList, "/api"}}
	since, said := time.Now(), ""
	for _, target := range targets {
		mode := []sandbox.Mode{sandbox.ServerError, sandbox.RateLimited, sandbox.CutShort}[random.IntN(3)]
		require.NoError(s.t, s.outside.SetFault(target[0], sandbox.Fault{Mode: mode, PathPrefix: target[1]}))
		said += fmt.Sprintf("%s%s %s; ", target[0], target[1], mode)
	}
	s.await(patience, "a call to each provider to fail for good", func() bool {
		targets = slices.DeleteFunc(targets, func(target [2]string) bool {
			failed := s.holds("EXISTS (SELECT FROM calls WHERE connection_id = ? AND outcome = 'failed' AND started_at > ?)", s.via[target[0]], since)
			if failed {
				s.outside.ClearFault(target[0])
			}
			return failed
		})
		return len(targets) == 0
	})
	return said + "a call to each failed"
}

// failDestinations lasts until the webhook's next try is minutes away, and resumes it as an operator would.
func failDestinations(s *site, _ *rand.Rand) string {
	s.broker.SetDown(true)
	require.NoError(s.t, s.outside.SetFault(receiver.Provider, sandbox.Fault{Mode: sandbox.ServerError}))
	s.await(patience, "both destinations to fail twice", func() bool {
		return s.holds("(SELECT count(*) FROM consumers WHERE id IN (?, ?) AND failures > 1) = 2", s.via[kafka.Provider], s.via[webhook.Provider])
	})
	s.broker.SetDown(false)
	s.outside.ClearFault(receiver.Provider)
	status := s.direct(s.t).Send(http.MethodPost, "/v1/destinations/"+s.via[webhook.Provider].String()+"/resume", "").Status
	require.Less(s.t, status, http.StatusMultipleChoices)
	return "two deliveries to each failed"
}

// jam keeps everyone from writing to a table until it is released, or PostgreSQL stops.
func (s *site) jam(table string) (release func()) {
	tx, err := s.db.Pool.Begin(s.t.Context())
	require.NoError(s.t, err)
	_, err = tx.Exec(s.t.Context(), "LOCK TABLE "+table+" IN SHARE MODE")
	require.NoError(s.t, err)
	return func() { _ = tx.Rollback(s.t.Context()) }
}

// jamWriters returns once one of the replicas has made a change, and waits to add its event.
func (s *site) jamWriters(replicas ...*replica) (release func()) {
	var roles []string
	for _, r := range replicas {
		roles = append(roles, r.role)
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && !s.t.Failed(); {
		release = s.jam("pending_events")
		// The clients may all be waiting at other replicas by now, so they are let go from time to time.
		for range 40 {
			if s.holds(`EXISTS (SELECT FROM pg_stat_activity WHERE application_name = ANY(?) AND wait_event = 'relation' AND backend_xid IS NOT NULL)`, pgdialect.Array(roles)) {
				return release
			}
			time.Sleep(50 * time.Millisecond)
		}
		release()
	}
	require.FailNow(s.t, "no write came under way", "at %s", roles)
	return nil
}
