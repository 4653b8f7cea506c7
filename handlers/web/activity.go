package web

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/activity"
	"github.com/busbar-energy/busbar/domain/tenant"
)

// Note is what a request will leave in the activity log. The guards of pages and of API keys fill it in for every
// request that can change something, so a new route is recorded without doing anything. A handler may add to it.
type Note struct {
	activity.Entry
	Tenants []tenant.ID // whose logs get it
	// Always records it even if the reply is an error: for a failed sign-in, or a change that was made in part.
	Always bool

	body bytes.Buffer
}

type noteKey struct{}

// NoteOf returns the request's note.
func NoteOf(ctx context.Context) *Note { return ctx.Value(noteKey{}).(*Note) }

// UnchangedIf keeps a request out of the log that is answered well and yet has changed nothing.
func UnchangedIf(ctx context.Context, unchanged bool) {
	if unchanged {
		NoteOf(ctx).Tenants = nil
	}
}

// RecordActivity writes a request's note just before a reply that is no error leaves.
func RecordActivity(entries *activity.Log, log *slog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			note := &Note{}
			ctx := context.WithValue(c.Request().Context(), noteKey{}, note)
			c.SetRequest(c.Request().WithContext(ctx))
			c.Response().Before(func() {
				if len(note.Tenants) == 0 || c.Response().Status >= http.StatusBadRequest && !note.Always {
					return
				}
				note.complete(c)
				// The change stands, whether or not the client waits for the reply.
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
				defer cancel()
				if err := entries.Record(ctx, note.Entry, note.Tenants...); err != nil {
					log.ErrorContext(ctx, "activity not recorded", "error", err, "actor", note.Actor, "route", note.Route, "record", note.Record, "tenants", note.Tenants)
				}
			})
			return next(c)
		}
	}
}

func (n *Note) complete(c echo.Context) {
	n.Address, n.Route = c.RealIP(), c.Request().Method+" "+c.Path()
	if n.Action == "" {
		n.Action = n.Route
	}
	if id := c.Param("id"); id != "" {
		n.Record = id[:min(len(id), 200)]
	}
	if id, err := uuid.Parse(n.Record); err == nil {
		n.Record = id.String()
	}
	n.addMembers("", n.body.Bytes())
}

// WatchBody notes the members of a JSON body, within its first MaxBody bytes, once the handler has read it.
func (n *Note) WatchBody(req *http.Request) {
	if strings.HasPrefix(req.Header.Get(echo.HeaderContentType), echo.MIMEMultipartForm) {
		n.Fields = []string{"file"}
		return
	}
	req.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(io.TeeReader(io.LimitReader(req.Body, MaxBody), &n.body), req.Body), req.Body}
}

func (n *Note) addMembers(prefix string, object []byte) {
	members := json.NewDecoder(bytes.NewReader(object))
	if first, _ := members.Token(); first != json.Delim('{') {
		return
	}
	for len(n.Fields) < maxFields {
		token, _ := members.Token()
		name, ok := token.(string)
		if !ok {
			return
		}
		var value json.RawMessage
		err := members.Decode(&value)
		if prefix == "" && (name == "settings" || name == "credentials") {
			n.addMembers(name+".", value)
		} else {
			n.addField(prefix+name, string(bytes.Trim(value, `"`)))
		}
		if err != nil {
			return
		}
	}
}

// AddForm notes the fields of a parsed form that were filled in.
func (n *Note) AddForm(req *http.Request) {
	for _, name := range slices.Sorted(maps.Keys(req.PostForm)) {
		if value := req.PostForm.Get(name); value != "" && name != "tenant" {
			n.addField(name, value)
		}
	}
	if req.MultipartForm != nil && len(req.MultipartForm.File) > 0 {
		n.addField("file", "")
	}
}

const maxFields = 40

var (
	fieldName = regexp.MustCompile(`^[a-zA-Z][\w.-]{0,49}$`)
	// choice matches the only values that are kept: those from a fixed list, which can be no secret and nobody's data.
	choice = regexp.MustCompile(`^((enabled|retired|operator|withdraw)=(true|false)|role=(admin|viewer)|access=(read-only|read-write|push-only)|` +
		`decision=(approve|refuse)|kind=(termination|retransmission)|days=\d{1,4})$`)
)

func (n *Note) addField(name, value string) {
	if len(n.Fields) >= maxFields || !fieldName.MatchString(name) {
		return
	}
	if len(value) < 20 && choice.MatchString(name+"="+value) {
		name += "=" + value
	}
	n.Fields = append(n.Fields, name)
}
