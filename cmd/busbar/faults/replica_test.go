package faults

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/testkit/hub"
)

// replica is a place for one `busbar serve` process after another.
type replica struct {
	*site
	role    string
	command []string
	log     hub.Transcript
	address atomic.Pointer[url.URL] // nil while it is down

	process *exec.Cmd
	doomed  atomic.Bool
	ended   chan struct{}
}

var listening = regexp.MustCompile(`Busbar is running.* listen=(\S+)`)

// start returns once the replicas are ready.
func (s *site) start(replicas ...*replica) {
	logged := make([]int, len(replicas))
	for i, r := range replicas {
		logged[i], r.ended = len(r.log.String()), make(chan struct{})
		r.process = exec.CommandContext(context.WithoutCancel(s.t.Context()), r.command[0], r.command[1:]...)
		r.process.Stdout, r.process.Stderr, r.process.Env = &r.log, &r.log, []string{}
		r.doomed.Store(false)
		require.NoError(s.t, r.process.Start())
		go func() {
			defer close(r.ended)
			err := r.process.Wait()
			r.address.Store(nil)
			assert.True(s.t, r.doomed.Load(), "%s exited by itself: %v", r.role, err)
		}()
	}
	for i, r := range replicas {
		var match []string
		s.await(patience, r.role+" to start", func() bool {
			match = listening.FindStringSubmatch(r.log.String()[logged[i]:])
			return match != nil
		})
		r.address.Store(&url.URL{Scheme: "http", Host: match[1]})
	}
	s.awaitReady()
}

// end sends a signal and returns the exit code.
func (r *replica) end(signal syscall.Signal) int {
	r.doomed.Store(true)
	r.address.Store(nil)
	_ = r.process.Process.Signal(signal) // it may have ended already
	<-r.ended
	return r.process.ProcessState.ExitCode()
}

// kill ends replicas at the same moment.
func kill(replicas ...*replica) {
	var killing sync.WaitGroup
	for _, r := range replicas {
		killing.Go(func() { r.end(syscall.SIGKILL) })
	}
	killing.Wait()
}

func (r *replica) cleanUp() {
	if r.process != nil && r.process.Process != nil {
		r.end(syscall.SIGKILL)
	}
	if log := r.log.String(); r.t.Failed() {
		r.t.Logf("the log of %s ends:\n%s", r.role, log[max(len(log)-3000, 0):])
	}
}

// direct returns a client that goes past the balancer, and so loses no reply.
func (s *site) direct(t *testing.T) *hub.Client {
	return hub.NewClient(t, s.web.address.Load().String(), s.key)
}

// readiness counts the replicas that are up by the status of their /readyz.
func (s *site) readiness() map[int]int {
	statuses := map[int]int{}
	for _, r := range s.replicas {
		if address := r.address.Load(); address != nil {
			statuses[send(s.t.Context(), http.MethodGet, address.JoinPath("readyz").String(), nil, "").status]++
		}
	}
	return statuses
}

func (s *site) awaitReady() {
	s.t.Helper()
	s.await(patience, "the replicas to be ready", func() bool {
		statuses := s.readiness()
		return len(statuses) == 1 && statuses[http.StatusOK] > 0
	})
}

// balancer hands each request to the next replica that is up. It also loses one reply in twenty, after the work was done.
type balancer struct {
	*httptest.Server
	// cut counts requests that a replica never answered, lost the replies that were dropped, and unavailable the 503s.
	cut, lost, unavailable atomic.Int64
	open                   atomic.Int64
}

var errLost = errors.New("the reply was lost")

func newBalancer(t *testing.T, random *rand.Rand, replicas ...*replica) *balancer {
	b := &balancer{}
	var mu sync.Mutex
	var turn int
	pick := func() (address *url.URL, lose bool) {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < len(replicas) && address == nil; i++ {
			turn++
			address = replicas[turn%len(replicas)].address.Load()
		}
		return address, random.IntN(20) == 0
	}
	transport := &http.Transport{DisableKeepAlives: true}
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		address, lose := pick()
		if address == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		b.open.Add(1)
		defer b.open.Add(-1)
		(&httputil.ReverseProxy{
			Transport: transport,
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(address)
				r.Out.Host = r.In.Host
			},
			ModifyResponse: func(res *http.Response) error {
				if res.StatusCode == http.StatusServiceUnavailable {
					b.unavailable.Add(1)
				} else if lose {
					return errLost
				}
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				if errors.Is(err, errLost) {
					b.lost.Add(1)
				} else {
					b.cut.Add(1)
				}
				w.WriteHeader(http.StatusBadGateway)
			},
		}).ServeHTTP(w, req)
	}))
	t.Cleanup(b.Close)
	return b
}
