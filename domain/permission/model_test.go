package permission_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/testkit/hub"
	"github.com/busbar-energy/busbar/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// transitions is EDDIE's process model, written out apart from the code under test.
var transitions = strings.Fields(`
	>CREATED CREATED>VALIDATED CREATED>MALFORMED
	VALIDATED>SENT_TO_PERMISSION_ADMINISTRATOR VALIDATED>UNABLE_TO_SEND UNABLE_TO_SEND>VALIDATED
	SENT_TO_PERMISSION_ADMINISTRATOR>ACCEPTED SENT_TO_PERMISSION_ADMINISTRATOR>REJECTED
	SENT_TO_PERMISSION_ADMINISTRATOR>INVALID SENT_TO_PERMISSION_ADMINISTRATOR>TIMED_OUT
	ACCEPTED>FULFILLED ACCEPTED>REVOKED ACCEPTED>TERMINATED ACCEPTED>UNFULFILLABLE
	FULFILLED>REQUIRES_EXTERNAL_TERMINATION TERMINATED>REQUIRES_EXTERNAL_TERMINATION UNFULFILLABLE>REQUIRES_EXTERNAL_TERMINATION
	REQUIRES_EXTERNAL_TERMINATION>EXTERNALLY_TERMINATED REQUIRES_EXTERNAL_TERMINATION>FAILED_TO_TERMINATE
	FAILED_TO_TERMINATE>REQUIRES_EXTERNAL_TERMINATION`)

func TestTheModelHas16StatusesAnd19Transitions(t *testing.T) {
	t.Parallel()
	require.Len(t, permission.Statuses, 16)
	require.Len(t, transitions, 1+19, "the creation, and the transitions between statuses")
	var allowed []string
	for _, from := range append([]permission.Status{""}, permission.Statuses...) {
		for _, to := range permission.Statuses {
			if from.Allows(to) {
				allowed = append(allowed, string(from+">"+to))
			}
		}
	}
	require.ElementsMatch(t, transitions, allowed)
}

func TestRacingTransitionsStayInTheModel(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	longest := 0
	for seed := range uint64(20) {
		r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
		var moved atomic.Int64
		var racers sync.WaitGroup
		for racer := range uint64(6) {
			racers.Go(func() {
				random := rand.New(rand.NewPCG(seed, racer))
				for turn := range 12 {
					// Mostly a move that was legal a moment ago, so that racers collide.
					choices, seen := slices.Clone(permission.Statuses), r.Load().Status
					if legal := slices.DeleteFunc(slices.Clone(choices), func(s permission.Status) bool { return !seen.Allows(s) }); len(legal) > 0 && random.IntN(4) > 0 {
						choices = legal
					}
					err := h.Permissions.Move(t.Context(), r.ID, choices[random.IntN(len(choices))], fmt.Sprint(racer, turn))
					if err == nil {
						moved.Add(1)
					} else {
						assert.Equal(t, fault.Conflict, fault.KindOf(err), err)
					}
				}
			})
		}
		racers.Wait()

		p := r.Load()
		history, err := h.Permissions.History(t.Context(), p)
		require.NoError(t, err)
		require.Len(t, history, 2+int(moved.Load()), "seed %d", seed)
		events, err := h.Events.List(t.Context(), h.A.ID, event.Filter{Subject: r.ID}, postgres.Paging{Limit: 1000})
		require.NoError(t, err)
		require.Len(t, events.Items, len(history))

		var replayed permission.State
		for i, entry := range history {
			require.Contains(t, transitions, string(replayed.Status+">"+entry.Status), "seed %d", seed)
			require.Equal(t, i+1, entry.Version)
			replayed.Apply(entry)
			var message permission.StatusMessage
			require.NoError(t, json.Unmarshal(events.Items[i].Data, &message))
			require.Equal(t, string(entry.Status)+entry.Message, string(message.Status)+message.Message, "the log has the same order")
		}
		require.Equal(t, replayed, p.State, "seed %d", seed)
		longest = max(longest, len(history))
	}
	require.Greater(t, longest, 5, "some race gets past acceptance")
}

func TestTheDatabaseKeepsHistoryAppendOnly(t *testing.T) {
	t.Parallel()
	h := hub.New(t)
	r := h.A.Ask(hub.Spec("-P3D", "-P2D"))
	for _, statement := range []string{"UPDATE permission_events SET status = 'ACCEPTED'", "DELETE FROM permission_events", "TRUNCATE permission_events"} {
		_, err := h.DB.ExecContext(t.Context(), statement)
		require.ErrorContains(t, err, "is not allowed")
	}
	require.Equal(t, []permission.Status{permission.Created, permission.Validated}, r.Statuses())
}
