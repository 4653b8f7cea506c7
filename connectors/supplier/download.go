package supplier

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/billing"
	"github.com/busbar-energy/busbar/domain/connection"
)

const maxRedirects = 3

// Download implements billing.Source. A relative link starts at the API's URL. A redirect to another host is a call of its own.
func (s *Source) Download(ctx context.Context, target *connection.Target, f billing.File) ([]byte, uuid.UUID, error) {
	base, err := target.URL(connection.APIURL)
	if err != nil {
		return nil, uuid.Nil, err
	}
	base, link := base.JoinPath("/"), f.URL
	for range maxRedirects + 1 {
		var reply invoker.Reply
		notReady := func(r invoker.Reply) bool {
			return r.Status == http.StatusAccepted || r.Status == http.StatusNoContent || slices.Contains(target.Provider.Invoices.NotReady, r.Status)
		}
		redirects := func(r invoker.Reply) bool { return r.Status/100 == 3 && r.Header.Get("Location") != "" }
		req := invoker.Request{Operation: "download a file", Private: true, Signed: true, Header: http.Header{"Accept": {"*/*"}}}
		if req.Link, err = base.Parse(link); err != nil {
			return nil, uuid.Nil, &connection.Failure{Message: "the link to a file is not a web address"}
		}
		req.Accepts = func(r invoker.Reply) bool { return notReady(r) || redirects(r) }
		req.Read = func(r invoker.Reply) error {
			if reply = r; req.Accepts(r) {
				return nil
			}
			return isFile(f, r)
		}
		switch err := s.Do(ctx, target, req); {
		case err != nil:
			return nil, uuid.Nil, explained(err)
		case notReady(reply):
			return nil, uuid.Nil, billing.ErrNotReady
		case !redirects(reply):
			return reply.Body, reply.CallID, nil
		}
		base, link = reply.URL, reply.Header.Get("Location")
	}
	return nil, uuid.Nil, &connection.Failure{Message: fmt.Sprintf("the link to a file is redirected more than %d times", maxRedirects)}
}

// isFile refuses what comes instead of a file in an outage.
func isFile(f billing.File, reply invoker.Reply) error {
	isPage := strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") && !strings.Contains(strings.ToLower(f.Name), ".htm")
	if len(reply.Body) == 0 || isPage {
		return invoker.NoData(reply.Body)
	}
	return nil
}

func explained(err error) error {
	if failure := connection.FailureOf(err); failure.Message != "" {
		failure.Message = "a file cannot be downloaded: " + failure.Message
		return &failure
	}
	return err
}
