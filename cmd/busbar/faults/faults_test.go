// Package faults runs three replicas under load while things break, and then checks what docs/guarantees.md promises.
package faults

import (
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// takeOver is how long after a kill the work has to go on. The kill comes before the job's time-out, so this is the stricter bound.
	takeOver = 2 * time.Minute
	// patience bounds every other wait. Only a failing run uses it up.
	patience = 5 * time.Minute
)

// TestFaults strikes with each fault twice, or with -short once. The seed decides their order and victims, and the load.
func TestFaults(t *testing.T) {
	text := os.Getenv("BUSBAR_TEST_FAULTS")
	if text == "" {
		t.Skip("it takes minutes: set BUSBAR_TEST_FAULTS to a seed")
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, "BUSBAR_TEST_FAULTS is the seed")
	rounds := 2
	if testing.Short() {
		rounds = 1
	}

	s := newSite(t, seed)
	l := startLoad(s)
	random := s.random()
	for range rounds {
		for _, i := range random.Perm(len(strikes)) {
			l.awaitProgress()
			began := time.Now()
			struck := strikes[i].do(s, random)
			s.awaitReady()
			t.Logf("%5.1fs  %s: %s", time.Since(began).Seconds(), strikes[i].name, struck)
		}
	}
	l.awaitProgress()
	l.stop()
	s.settle()
	check(s, l)
	s.awaitReady()
	for _, r := range s.replicas {
		require.Zero(t, r.end(syscall.SIGTERM), "the exit code of %s", r.role)
	}
}

// random returns the next of the seed's independent streams.
func (s *site) random() *rand.Rand {
	s.streams++
	return rand.New(rand.NewPCG(s.seed, s.streams))
}

// await returns once done holds. It gives up at once if a client or a replica has failed the test.
func (s *site) await(limit time.Duration, what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(50 * time.Millisecond) {
		require.False(s.t, s.t.Failed(), "while waiting for %s", what)
		require.True(s.t, time.Now().Before(deadline), "waited %s for %s", limit, what)
	}
}
