package invoker

import (
	"fmt"
	"maps"
	"net/url"

	"github.com/busbar-energy/busbar/domain/connection"
)

// address returns where a request goes. A link stays as it is spelled, since it may be signed.
func address(target *connection.Target, req Request, auth credentials) (*url.URL, error) {
	if req.Link != nil {
		if !connection.IsWebURL(req.Link.String()) {
			return nil, &connection.Failure{Message: "the provider gave a link that is not a web address"}
		}
		return withQuery(*req.Link, auth.query), nil
	}
	u, err := target.URL(req.URL)
	if err != nil {
		return nil, &connection.Failure{Message: err.Error()}
	}
	for _, segment := range req.Path {
		if segment == "" || segment == "." || segment == ".." {
			return nil, &connection.Failure{Message: fmt.Sprintf("%q cannot be part of a path", segment)}
		}
		u = u.JoinPath(url.PathEscape(segment))
	}
	if req.TrailingSlash {
		u = u.JoinPath("/")
	}
	return withQuery(*withQuery(*u, req.Query), auth.query), nil
}

func withQuery(u url.URL, more url.Values) *url.URL {
	if len(more) > 0 {
		query := u.Query()
		maps.Copy(query, more)
		u.RawQuery = query.Encode()
	}
	return &u
}

// logged returns an address as the call log may keep it.
func logged(u url.URL, req Request) string {
	if req.Push {
		return connection.Origin(&u) + "/[redacted]"
	}
	if (req.foreign || req.Signed) && u.RawQuery != "" {
		u.RawQuery = "[redacted]"
	}
	return u.String()
}
