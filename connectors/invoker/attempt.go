package invoker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/connection"
)

// attempt sends the request once and fills in what the call log keeps of it.
func (i *Invoker) attempt(ctx context.Context, target *connection.Target, req Request, auth credentials, call *connection.Call) *connection.Failure {
	hide := newRedactor(target, auth)
	began := time.Now()
	reply, err := i.send(ctx, target, req, auth, func(u *url.URL) { call.URL = hide.text(logged(*u, req)) })
	call.Duration, call.Status, call.ReplySize = time.Since(began), reply.Status, int64(len(reply.Body))

	reply.CallID = call.ID
	accepted := reply.Status/100 == 2 || (err == nil && req.Accepts != nil && req.Accepts(reply))
	if !req.forToken && !req.Push {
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
		failure = unanswered(err, target.Provider)
	case !accepted:
		if failure = i.refused(req, reply, target.Provider.Auth.Type == connection.OAuthCode && !req.AsClient); req.Explain != nil {
			req.Explain(reply, failure)
		}
	default:
		if err = reported(ctx, target.Provider, req, reply); err == nil {
			err = req.Read(reply)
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

func (i *Invoker) send(ctx context.Context, target *connection.Target, req Request, auth credentials, note func(*url.URL)) (Reply, error) {
	u, err := address(target, req, auth)
	if err != nil {
		return Reply{}, err
	}
	note(u)
	if err := i.guard.checkScheme(u); err != nil {
		return Reply{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, target.Provider.Timeout)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, req.Method, u.String(), bytes.NewReader(req.Body))
	if err != nil {
		return Reply{}, err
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
		return Reply{}, err
	}
	do := client.Do
	if req.Push {
		do = client.Transport.RoundTrip
	}
	res, err := do(out)
	if err != nil {
		return Reply{}, err
	}
	defer func() { _ = res.Body.Close() }()

	reply := Reply{Status: res.StatusCode, Header: res.Header, URL: res.Request.URL}
	limit := target.Provider.MaxReplyBytes
	if req.Push {
		_, _ = io.CopyN(io.Discard, res.Body, limit) // so that the connection can be used again
		return reply, nil
	}
	if res.ContentLength <= limit {
		reply.Body, err = io.ReadAll(io.LimitReader(res.Body, limit+1))
	}
	if max(res.ContentLength, int64(len(reply.Body))) > limit {
		err = &connection.Failure{Unreadable: true, Message: "the reply is larger than the limit of " + humanize.IBytes(uint64(limit))} //nolint:gosec // a limit is positive
	}
	return reply, err
}
