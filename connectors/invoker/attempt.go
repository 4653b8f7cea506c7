package invoker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
)

// attempt sends the request once and fills in what the call log keeps of it.
func (i *Invoker) attempt(ctx context.Context, target *connection.Target, req Request, auth credentials, call *connection.Call) *connection.Failure {
	hide := newRedactor(target, auth)
	began := time.Now()
	limited, watchdog, stop := limit(ctx, target, req)
	defer stop()
	var reply Reply
	res, err := i.send(limited, target, req, auth, func(u *url.URL) { call.URL = hide.text(logged(*u, req)) })
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		reply, err = receive(res, target.Provider, req, watchdog, hide)
	}
	call.Duration, call.Status, call.ReplySize = time.Since(began), reply.Status, int64(len(reply.Body))

	reply.CallID = call.ID
	accepted := reply.Status/100 == 2 || (err == nil && req.Accepts != nil && req.Accepts(reply))
	if !req.forToken && !req.Push && !req.Bodiless {
		if req.Subject == uuid.Nil {
			call.Request = hide.body(req.Body)
		}
		if req.Subject == uuid.Nil || !accepted {
			call.Reply = hide.body(reply.Body)
		}
	}
	var failure *connection.Failure
	switch {
	case err != nil:
		failure = unanswered(cmp.Or(context.Cause(limited), err), target.Provider)
	case !accepted:
		if failure = i.refused(req, reply, target.Provider.Auth.Type == connection.OAuthCode && !req.AsClient); req.Explain != nil {
			req.Explain(reply, failure)
		}
	default:
		if err = reported(ctx, target.Provider, req, reply); err == nil {
			err = req.Read(reply)
		}
		if d := reply.download; d != nil {
			if call.Duration, call.ReplySize = time.Since(began), d.size; d.err != nil {
				err = unanswered(cmp.Or(context.Cause(limited), d.err), target.Provider)
			}
		}
		if err == nil {
			if req.Private {
				call.Reply = ""
			}
			return nil
		}
		if !errors.As(err, &failure) {
			failure = &connection.Failure{Message: "the reply cannot be read: " + err.Error(), Unreadable: true}
		}
	}
	failure.Personal = failure.Personal || (failure.Unreadable && req.Subject != uuid.Nil && !req.forToken)
	failure.Message, failure.Status = hide.text(failure.Message), reply.Status
	return failure
}

// limit returns the context of one attempt. It ends when the watchdog fires, which a streamed reply puts off for as long as it flows.
func limit(ctx context.Context, target *connection.Target, req Request) (_ context.Context, watchdog *time.Timer, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog = time.AfterFunc(target.Provider.Timeout, func() { cancel(context.DeadlineExceeded) })
	whole := time.AfterFunc(streamTime, func() { cancel(&connection.Failure{Message: "the reply took longer than " + streamTime.String()}) })
	if base, err := target.URL(req.URL); err == nil && req.Confined { // without a base, no call is made
		ctx = context.WithValue(ctx, baseKey{}, base)
	}
	return ctx, watchdog, func() {
		watchdog.Stop()
		whole.Stop()
		cancel(nil)
	}
}

func (i *Invoker) send(ctx context.Context, target *connection.Target, req Request, auth credentials, note func(*url.URL)) (*http.Response, error) {
	u, err := address(target, req, auth)
	if err != nil {
		return nil, err
	}
	note(u)
	if err := i.guard.checkScheme(u); err != nil {
		return nil, err
	}
	out, err := http.NewRequestWithContext(ctx, req.Method, u.String(), bytes.NewReader(req.Body))
	if err != nil {
		return nil, err
	}
	out.Header.Set("User-Agent", "Busbar")
	for name, template := range target.Provider.Headers {
		if !req.foreign {
			out.Header.Set(name, target.Placeholders().Expand(template, nil))
		}
	}
	maps.Copy(out.Header, req.Header)
	maps.Copy(out.Header, auth.header)
	client, err := i.clients.of(target, req.foreign)
	if err != nil {
		return nil, err
	}
	if req.Push {
		return client.Transport.RoundTrip(out)
	}
	return client.Do(out)
}

func receive(res *http.Response, p connection.Provider, req Request, watchdog *time.Timer, hide redactor) (reply Reply, err error) {
	defer watchdog.Stop()
	reply = Reply{Status: res.StatusCode, Header: res.Header, URL: res.Request.URL}
	most := cmp.Or(req.StreamUpTo, p.MaxReplyBytes)
	switch {
	case req.Push:
		_, _ = io.CopyN(io.Discard, res.Body, most) // so that the connection can be used again
	case res.ContentLength > most:
		err = tooLarge(most)
	case req.StreamUpTo > 0:
		d := &download{body: res.Body, limit: most, watchdog: watchdog, silence: p.Timeout}
		if res.StatusCode/100 == 2 { // any other reply reaches only the log, which redacts
			d.body = &screen{body: res.Body, secrets: hide}
		}
		err = d.begin(&reply)
	default:
		if reply.Body, err = readAll(io.LimitReader(res.Body, most+1)); int64(len(reply.Body)) > most {
			err = tooLarge(most)
		}
	}
	return reply, err
}

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readAll is io.ReadAll with half its garbage.
func readAll(r io.Reader) ([]byte, error) {
	const mostKept = 2 << 20
	b := scratch.Get().(*bytes.Buffer)
	b.Reset()
	_, err := b.ReadFrom(r)
	if b.Cap() > mostKept {
		return b.Bytes(), err
	}
	defer scratch.Put(b)
	return bytes.Clone(b.Bytes()), err
}
