package connection

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// ambiguous matches a segment that some server would read as a step up, as several segments, or decode once more.
var ambiguous = regexp.MustCompile(`^[. ]*(;|$)|[/\\]|%([0-9A-Fa-f]{2}|u)`)

// ParsePath returns the decoded segments of a path. It refuses one that could lead anywhere but below the URL that it is added to.
func ParsePath(path string) ([]string, error) {
	if strings.ContainsAny(path, "?#") {
		return nil, errors.New("must not hold ? or #; give the query as params")
	}
	refused := errors.New(`must be a path below the system's address, such as v1/prices: not a URL, and without "..", "//" or a backslash in any spelling`)
	if strings.Contains(path, "//") {
		return nil, refused
	}
	segments := Segments(path)
	for i, segment := range segments {
		plain, err := url.PathUnescape(segment)
		if err != nil || strings.ToValidUTF8(plain, "") != plain || strings.ContainsFunc(plain, unicode.IsControl) || ambiguous.MatchString(norm.NFKC.String(plain)) {
			return nil, refused
		}
		segments[i] = plain
	}
	return segments, nil
}
