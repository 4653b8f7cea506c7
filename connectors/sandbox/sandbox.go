// Package sandbox plays the outside systems that Busbar talks to, as one HTTP handler.
//
// Each stand-in is a sub-package, served under /{provider}/ behind the same fault switches.
// Stand-ins refuse what the real service refuses, and share no code with the connectors, so
// that a mistake on one side cannot hide on the other. Nothing here asks who is calling the
// switches: serve the sandbox on loopback.
package sandbox

import (
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/datadis"
	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/connectors/sandbox/enedis"
	"github.com/busbar-energy/busbar/connectors/sandbox/energinet"
	"github.com/busbar-energy/busbar/connectors/sandbox/foobar"
	"github.com/busbar-energy/busbar/connectors/sandbox/identity"
	"github.com/busbar-energy/busbar/connectors/sandbox/market"
	"github.com/busbar-energy/busbar/connectors/sandbox/receiver"
	"github.com/busbar-energy/busbar/connectors/sandbox/supplier"
	"github.com/busbar-energy/busbar/connectors/sandbox/tennet"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
)

// Options configures a sandbox.
type Options struct {
	// Now is the clock of every stand-in. The default is time.Now.
	Now func() time.Time
	// StateDir is where authorizations, tokens and revocations are kept across restarts.
	// When it is empty they are kept in memory only.
	StateDir string
	// Mail, if set, is served at /mail. It shows what a mailserver.Server has taken.
	Mail http.Handler
}

// Sandbox serves the stand-ins, their switches under /_control/, and an index page at /.
type Sandbox struct {
	// Utility is the Green Button stand-in.
	Utility *utility.Utility
	// FooBar is the stand-in for a made-up permission administrator.
	FooBar *foobar.Administrator
	// Energinet is Eloverblik's customer API.
	Energinet *energinet.API
	// Enedis is the stand-in for Data Connect.
	Enedis *enedis.DataConnect
	// Datadis is the stand-in for Spain.
	Datadis *datadis.Platform
	// Market has the switches of the price and exchange-rate stand-ins.
	Market *market.Market
	// TenneT and TenneTDev are TenneT's production and acceptance environments.
	TenneT, TenneTDev *tennet.API
	// Suppliers are the billing APIs.
	Suppliers supplier.Suppliers
	// Receiver is an endpoint for webhooks.
	Receiver receiver.Receiver
	// DEXMA is a readings service.
	DEXMA dexma.API

	mux       *http.ServeMux
	providers []*provider
}

// standIn plays one provider. Its handlers see paths without the prefix they are mounted at.
type standIn interface {
	http.Handler
	io.Closer
	// Control serves the stand-in's own switches, under /_control/{provider}/.
	Control() http.Handler
	// Panel renders its credentials and switches for the index page.
	Panel() (template.HTML, error)
}

// New returns a sandbox with the state found in opts.StateDir. Close it after use.
func New(opts Options) (*Sandbox, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Sandbox{mux: http.NewServeMux()}
	s.mux.HandleFunc("GET /{$}", s.index)
	if opts.Mail != nil {
		s.mux.Handle("GET /mail", opts.Mail)
	}

	var err error
	if s.Utility, err = utility.New(opts.Now, opts.StateDir); err != nil {
		return nil, fmt.Errorf("start sandbox: %w", err)
	}
	s.mount(utility.Provider, "Green Button utilities", s.Utility)

	if s.FooBar, err = foobar.New(opts.Now, opts.StateDir); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), s.Close())
	}
	s.mount(foobar.Provider, "Foo Bar permission administrator", s.FooBar)

	if s.Energinet, err = energinet.New(opts.Now, opts.StateDir); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), s.Close())
	}
	s.mount(energinet.Provider, "Energinet (Eloverblik)", s.Energinet)

	if s.Enedis, err = enedis.New(opts.Now, opts.StateDir); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), s.Close())
	}
	s.mount(enedis.Provider, "Enedis Data Connect", s.Enedis)
	if s.Datadis, err = datadis.New(opts.Now, opts.StateDir); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), s.Close())
	}
	s.mount(datadis.Provider, "Datadis", s.Datadis)

	s.Market = market.New(opts.Now)
	for _, source := range s.Market.StandIns() {
		s.mount(source.ID, source.Title, source)
	}
	s.TenneT, s.TenneTDev = tennet.New(tennet.Production, opts.Now), tennet.New(tennet.Acceptance, opts.Now)
	s.mount(tennet.Production, "TenneT", s.TenneT)
	s.mount(tennet.Acceptance, "TenneT acceptance", s.TenneTDev)
	s.Suppliers = supplier.New(opts.Now)
	for _, each := range s.Suppliers.All() {
		s.mount(each.ID, each.Title, each)
	}
	s.mount(identity.Provider, "OpenID Connect provider", identity.New(opts.Now))
	s.mount(receiver.Provider, "Webhook receiver", &s.Receiver)
	s.mount(dexma.Provider, "DEXMA", &s.DEXMA)
	return s, nil
}

func (s *Sandbox) mount(id, title string, standIn standIn) {
	p := &provider{id: id, title: title, standIn: standIn}
	s.providers = append(s.providers, p)
	s.mux.Handle("/"+id+"/", http.StripPrefix("/"+id, p))
	s.mux.Handle("/_control/"+id+"/", http.StripPrefix("/_control/"+id, p.control()))
}

// ServeHTTP implements http.Handler. The sandbox must be served at the root of its host.
func (s *Sandbox) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close lets held requests go and releases the state files.
func (s *Sandbox) Close() error {
	var err error
	for _, p := range s.providers {
		p.clearFault()
		err = errors.Join(err, p.standIn.Close())
	}
	return err
}

// SetFault makes a provider misbehave, in place of any fault it had. It refuses an unknown
// provider and a fault that makes no sense.
func (s *Sandbox) SetFault(provider string, f Fault) error {
	p := s.find(provider)
	if p == nil {
		return fmt.Errorf("the sandbox has no provider %q", provider)
	}
	return p.setFault(f)
}

// ClearFault ends a provider's fault, if it has one. Requests that it held are served.
func (s *Sandbox) ClearFault(provider string) {
	if p := s.find(provider); p != nil {
		p.clearFault()
	}
}

// Requests returns the last 10,000 requests to a provider, oldest first, faulted ones included.
func (s *Sandbox) Requests(provider string) []Request {
	if p := s.find(provider); p != nil {
		return p.recentRequests()
	}
	return nil
}

func (s *Sandbox) find(id string) *provider {
	for _, p := range s.providers {
		if p.id == id {
			return p
		}
	}
	return nil
}
