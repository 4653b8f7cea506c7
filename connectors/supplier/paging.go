package supplier

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/fault"
)

const maxPlace = 16 << 10

// first returns the place of the first page.
func first(p connection.Paging) string {
	switch {
	case p.Type != connection.ByPage && p.Type != connection.ByOffset:
		return ""
	case p.First != nil:
		return strconv.Itoa(*p.First)
	case p.Type == connection.ByPage:
		return "1"
	}
	return "0"
}

// next returns the place of the page after the one at at, which had count records; "" after the last.
func next(ctx context.Context, p connection.Paging, settings connection.Values, at string, reply invoker.Reply, count int) (string, error) {
	told, err := programs{settings, reply.Body}.text(ctx, "paging.next", p.Next)
	if p.Type == connection.ByLink && p.Next == "" {
		told = nextLink(reply.Header)
	}
	switch {
	case err != nil || p.Type == "":
		return "", err
	case len(told) > maxPlace:
		return "", fault.New(fault.Invalid, "the way to the next page is longer than %d KiB", maxPlace>>10)
	case p.Type == connection.ByCursor, p.Type == connection.ByLink && told == "":
		return told, nil
	case p.Type == connection.ByLink:
		link, err := reply.URL.Parse(told)
		if err != nil {
			return "", fault.New(fault.Invalid, "the link to the next page is not a web address")
		}
		return link.String(), nil
	case count == 0, count < p.Size, p.Next != "" && told == "":
		return "", nil
	case p.Type == connection.ByPage:
		count = 1
	}
	n, err := strconv.Atoi(at)
	return strconv.Itoa(n + count), err
}

var (
	linkValue = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^,<"])*)`)
	relation  = regexp.MustCompile(`;\s*rel\s*=\s*(?:"([^"]*)"|([^;\s]+))`)
)

// nextLink returns the target of rel="next" in the Link headers (RFC 8288).
func nextLink(header http.Header) string {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		if rel := relation.FindStringSubmatch(strings.ToLower(link[2])); rel != nil && slices.Contains(strings.Fields(rel[1]+rel[2]), "next") {
			return link[1]
		}
	}
	return ""
}
