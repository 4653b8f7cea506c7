// Package rest makes the calls of invocations.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/file"
	"github.com/busbar-energy/busbar/domain/invocation"
)

// Source implements invocation.Source.
type Source struct{ Invoker *invoker.Invoker }

// Fetch makes one call, and streams its reply to keep.
func (s Source) Fetch(ctx context.Context, target *connection.Target, call invocation.Call, keep func(string, io.Reader) error) (id uuid.UUID, err error) {
	req := request(target, call)
	req.Accepts = func(reply invoker.Reply) bool { return slices.Contains(call.Resource.EmptyStatus, reply.Status) }
	req.Read = func(reply invoker.Reply) error {
		if id = reply.CallID; req.Accepts(reply) || keep(cmp.Or(reply.Header.Get("Content-Type"), call.Accept), reply.Stream) == nil {
			return nil
		}
		return &connection.Failure{Message: "the reply could not be stored; the server's log says why", Temporary: true, Personal: true}
	}
	req.Explain = func(reply invoker.Reply, failure *connection.Failure) {
		// A caller's mistake tells nothing of the connection's health.
		failure.Personal = !failure.Temporary && reply.Status != http.StatusUnauthorized && reply.Status != http.StatusForbidden
		var said bytes.Buffer
		if len(reply.Body) <= 600 && json.Compact(&said, reply.Body) == nil { // never a part, which could end inside a secret
			failure.Message = fmt.Sprintf("%s: %s", failure.Message, &said)
		}
	}
	err = s.Invoker.Do(ctx, target, req)
	return id, err
}

func request(target *connection.Target, call invocation.Call) invoker.Request {
	resource := call.Resource
	var dates connection.Values
	if !call.Span.Empty() {
		dates = resource.Dates(call.Span, resource.Zone())
	}
	req := invoker.NewRequest(target, resource.Endpoint, dates)
	req.Operation = cmp.Or(req.Operation, "invoke "+fmt.Sprintf("%.100s", strings.Join(call.Path, "/")))
	req.Path, req.TrailingSlash, req.Body = call.Path, strings.HasSuffix(call.ResourcePath, "/"), call.Data
	req.Confined, req.StreamUpTo = true, cmp.Or(resource.MaxReplyBytes, file.MaxBytes)
	for name, value := range call.Params {
		req.Query.Set(name, value)
	}
	if dates != nil {
		req.Query.Set(resource.Range.From, dates["from"])
		req.Query.Set(resource.Range.To, dates["to"])
	}
	for name, value := range call.Headers {
		req.Header.Set(name, value)
	}
	if req.Header.Set("Accept", call.Accept); len(call.Data) > 0 {
		req.Header.Set("Content-Type", call.ContentType)
	}
	return req
}
