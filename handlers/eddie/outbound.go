package eddie

import (
	"cmp"
	"context"
	"encoding/xml"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2/negotiation"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
)

const (
	xmlStream = "application/vnd.eddie.energy.sse+xml"
	// streamReplay is how far back a new stream begins, as in EDDIE.
	streamReplay = 10 * time.Second
)

var messageForms = []string{echo.MIMEApplicationJSON, echo.MIMEApplicationXML, eventStream, xmlStream}

// messages answers with one kind of message, as a list or as a stream.
func (m Management) messages(c echo.Context, t tenant.ID, kind cim.Kind) error {
	req := c.Request()
	accept := strings.ToLower(cmp.Or(strings.Join(req.Header.Values(echo.HeaderAccept), ","), "*/*"))
	form := cmp.Or(negotiation.SelectQValue(accept, messageForms), negotiation.SelectQValue(accept, []string{"*/*", "application/*"}))
	if form == "" {
		return echo.NewHTTPError(http.StatusNotAcceptable, "Accept: must be one of "+strings.Join(messageForms, ", "))
	}
	filter, err := m.messageFilter(c, t, kind)
	if err != nil {
		return err
	}
	format, streamed, since := cim.JSON, form == eventStream || form == xmlStream, filter.From
	if form == echo.MIMEApplicationXML || form == xmlStream {
		format = cim.XML
	}
	if streamed && since.IsZero() {
		since = m.Now().Add(-streamReplay)
	}
	var after int64
	if !since.IsZero() {
		if after, err = m.Events.Before(req.Context(), t, kind.EventType, since); err != nil {
			return err
		}
	}
	if !streamed {
		return m.list(c, t, kind, format, filter, after)
	}
	return stream{
		events: m.Events, log: m.Log, tenant: t, filter: filter, after: after,
		kind: kind, format: format,
		allowed: func(ctx context.Context) error {
			_, key, _ := strings.Cut(req.Header.Get(echo.HeaderAuthorization), " ")
			_, err := m.Tenants.Authenticate(ctx, strings.TrimSpace(key))
			return err
		},
	}.serve(c)
}

func (m Management) messageFilter(c echo.Context, t tenant.ID, kind cim.Kind) (event.Filter, error) {
	span, err := web.Range(c.QueryParam("from"), c.QueryParam("to"), time.UTC)
	return event.Filter{
		Type: kind.EventType, Subject: web.ID(c.QueryParam("permissionId")), From: span.From, To: span.To,
		Among: m.Permissions.Subjects(t, permission.MessageFilter{
			Customer: c.QueryParam("connectionId"), NeedID: web.ID(c.QueryParam("dataNeedId")),
			RegionID: c.QueryParam("regionConnectorId"), Country: cim.Country(c.QueryParam("countryCode")),
		}),
	}, err
}

// list writes each document as soon as it is rendered. After a failure the list stays unclosed, so no parser takes it for whole.
func (m Management) list(c echo.Context, t tenant.ID, kind cim.Kind, format cim.Format, filter event.Filter, after int64) error {
	contentType, opening, between, closing := echo.MIMEApplicationJSON, "[", ",", "]\n"
	if format == cim.XML {
		contentType, opening, between, closing = echo.MIMEApplicationXMLCharsetUTF8, xml.Header+"<"+kind.ListRoot+">", "", "</"+kind.ListRoot+">\n"
	}
	ctx := c.Request().Context()
	out := newSender(ctx, c)
	defer out.close()
	lead := func(usual string) string {
		if c.Response().Committed {
			return usual
		}
		c.Response().Header().Set(echo.HeaderContentType, contentType)
		return opening
	}
	var piece []byte
	_, err := m.Events.Each(ctx, t, filter, after, func(e event.Event) (err error) {
		if piece, err = kind.Append(append(piece[:0], lead(between)...), e, format); err != nil {
			return err
		}
		return out.write(piece)
	})
	if err == nil {
		err = out.write([]byte(lead("") + closing))
	}
	if out.err != nil { // the client has left
		return nil
	}
	return err
}
