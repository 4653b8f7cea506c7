package sandbox

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
)

const keptRequests = 10_000

// Request is a request that a provider has seen. Path is below the provider, such as "/token".
type Request struct {
	Method string     `json:"method"`
	Path   string     `json:"path"`
	Query  url.Values `json:"query"`
}

// provider is a stand-in behind its request log and fault switch.
type provider struct {
	id, title string
	standIn   standIn

	mu       sync.Mutex
	requests []Request
	fault    Fault         // Mode is empty when there is none, or it is used up
	cleared  chan struct{} // closed to let go the requests that the fault holds
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f, cleared := p.admit(r)
	f.serve(w, r, p.standIn, cleared)
}

// admit logs a request and returns the fault that strikes it, or the zero Fault.
func (p *provider) admit(r *http.Request) (Fault, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, Request{r.Method, r.URL.Path, r.URL.Query()})
	p.requests = p.requests[max(0, len(p.requests)-keptRequests):]

	f := p.fault
	if !strings.HasPrefix(r.URL.Path, f.PathPrefix) {
		return Fault{}, nil
	}
	if f.Times == 1 {
		p.fault = Fault{}
	} else if f.Times > 1 {
		p.fault.Times--
	}
	return f, p.cleared
}

func (p *provider) recentRequests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]Request{}, p.requests...)
}

func (p *provider) currentFault() Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fault
}

func (p *provider) setFault(f Fault) error {
	if err := f.check(); err != nil {
		return err
	}
	p.replaceFault(f)
	return nil
}

func (p *provider) clearFault() { p.replaceFault(Fault{}) }

func (p *provider) replaceFault(f Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cleared != nil {
		close(p.cleared)
	}
	p.fault, p.cleared = f, make(chan struct{})
}
