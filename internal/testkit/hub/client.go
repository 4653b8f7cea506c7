package hub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/handlers/api"
)

// Client makes HTTP requests. It keeps cookies and follows no redirect.
type Client struct {
	Header http.Header // sent with every request
	HTTP   *http.Client

	t    testing.TB
	base string
	seen io.Writer
}

// NewClient returns a client for the Busbar at base. An empty key sends none.
func NewClient(t testing.TB, base, key string) *Client {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	c := &Client{t: t, base: base, seen: io.Discard, Header: http.Header{}, HTTP: &http.Client{
		Jar: jar, Transport: &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	t.Cleanup(c.HTTP.CloseIdleConnections)
	if key != "" {
		c.Header.Set("Authorization", "Bearer "+key)
	}
	return c
}

// API returns a client with an API key.
func (h *Hub) API(key string) *Client {
	c := NewClient(h.t, h.LocalURL, key)
	c.seen = &h.Seen
	return c
}

// Visitor returns a client without credentials.
func (h *Hub) Visitor() *Client { return h.API("") }

// SignIn returns a client with a user's session.
func (h *Hub) SignIn(email string) *Client {
	h.t.Helper()
	c := h.Visitor()
	c.Form("/sign-in", "email", email, "password", Password).Want(http.StatusSeeOther)
	return c
}

// Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// Do sends a request to a path, or to a whole URL.
func (c *Client) Do(method, path, contentType string, body io.Reader) Reply {
	c.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = c.base + path
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, path, body)
	require.NoError(c.t, err)
	maps.Copy(req.Header, c.Header)
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	res, err := c.HTTP.Do(req)
	require.NoError(c.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)
	_, _ = fmt.Fprintf(c.seen, "%v\n%s\n", res.Header, text)
	return Reply{res.StatusCode, res.Header, string(text), c.t, method + " " + path}
}

// Get sends a GET.
func (c *Client) Get(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", nil)
}

// Send sends JSON text.
func (c *Client) Send(method, path, body string) Reply {
	c.t.Helper()
	return c.Do(method, path, "application/json", strings.NewReader(body))
}

// Form posts a form, given as names and values in turn.
func (c *Client) Form(path string, pairs ...string) Reply {
	c.t.Helper()
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		values.Add(pair[0], pair[1])
	}
	return c.Do(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(values.Encode()))
}

// Upload posts a file in the field "file".
func (c *Client) Upload(path string, content []byte) Reply {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", "upload")
	require.NoError(c.t, err)
	_, err = file.Write(content)
	require.NoError(c.t, err)
	require.NoError(c.t, form.Close())
	return c.Do(http.MethodPost, path, form.FormDataContentType(), &body)
}

// Want fails the test unless the reply has this status.
func (r Reply) Want(status int) Reply {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%s\n%.600s", r.request, r.Body[max(strings.Index(r.Body, "<main"), 0):])
	return r
}

// Page parses the reply as HTML.
func (r Reply) Page() *goquery.Document {
	doc, err := goquery.NewDocumentFromReader(strings.NewReader(r.Body))
	require.NoError(r.t, err)
	return doc
}

// JSON parses a reply.
func JSON[T any](r Reply) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Body), &value), "%.600s", r.Body)
	return value
}

// All follows a list of the API to its end.
func All[T any](c *Client, path string) (items []T) {
	c.t.Helper()
	if !strings.Contains(path, "?") {
		path += "?"
	}
	for after := ""; ; {
		page := JSON[api.List[T]](c.Get(path + after).Want(http.StatusOK))
		if items = append(items, page.Items...); page.Next == nil {
			return items
		}
		after = "&after=" + url.QueryEscape(*page.Next)
	}
}

// Unrecorded keeps the client's replies out of Hub.Seen, for benchmarks.
func (c *Client) Unrecorded() *Client {
	c.seen = io.Discard
	return c
}
