package invoker

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
)

// Conversation is a call in a protocol other than HTTP.
type Conversation struct {
	Operation string // what the call log calls it
	Protocol  string
	Address   string
	// Talk makes its connections with Dial, and returns a sentence on what came of it.
	Talk func(context.Context) (string, error)
}

// Converse has one conversation, within the provider's time limit, and logs it as a call. Its errors are those of Do.
func (i *Invoker) Converse(ctx context.Context, target *connection.Target, e Conversation) error {
	req := Request{Operation: e.Operation, Method: e.Protocol}
	if why := target.Barred(); why != "" {
		return i.skip(ctx, target, req, why)
	}
	answered, err := i.connections.Reserve(ctx, target, allowances(target, req))
	if err != nil {
		return err
	}
	defer func() { _ = answered(context.WithoutCancel(ctx)) }() // failing that, the call counts a little longer
	limited, cancel := context.WithTimeout(ctx, target.Provider.Timeout)
	defer cancel()
	call, began := i.newCall(target, req, 1), time.Now()
	summary, err := e.Talk(limited)
	call.URL, call.Duration = e.Address, time.Since(began)
	if err == nil {
		call.Result = &connection.Result{Summary: summary}
		return i.record(ctx, target, call, nil, false)
	}
	if connection.FailureOf(err).Message == "" && limited.Err() != nil {
		err = limited.Err()
	}
	failure := *unanswered(err, target.Provider)
	failure.Message = newRedactor(target, credentials{}).text(failure.Message)
	return cmp.Or[error](i.record(ctx, target, call, &failure, false), &failure)
}

// Dial connects through the address guard. A connection that the caller will not encrypt needs the operator's exemption.
func (i *Invoker) Dial(ctx context.Context, address string, encrypted bool) (net.Conn, error) {
	if !encrypted && !i.guard.exempts(address) {
		return nil, &blockedError{address, "would be called without TLS"}
	}
	return i.guard.DialContext(ctx, "tcp", address)
}

// TLSConfig returns the settings for a server, which trust the target's own certificate authority if it has one.
func TLSConfig(target *connection.Target, address string) *tls.Config {
	config := trusting(target.Value(connection.AuthorityField))
	config.ServerName, _, _ = net.SplitHostPort(address)
	return config
}
