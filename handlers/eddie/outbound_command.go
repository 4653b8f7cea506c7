package eddie

import (
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

var retransmissionStatuses = map[permission.Result]int{
	permission.Pending:                  http.StatusAccepted,
	permission.MalformedRequest:         http.StatusBadRequest,
	permission.ServiceNotFound:          http.StatusNotFound,
	permission.PermissionNotFound:       http.StatusNotFound,
	permission.NoActivePermission:       http.StatusGone,
	permission.NotSupported:             http.StatusConflict,
	permission.NoPermissionForTimeFrame: http.StatusConflict,
	permission.Success:                  http.StatusOK,
	permission.DataNotAvailable:         http.StatusNoContent,
	permission.Failure:                  http.StatusInternalServerError,
}

// readOrder parses the request's body. A body that is too large or broken off is a flaw like any other.
func readOrder(c echo.Context, kind permission.CommandKind, parse func([]byte) permission.Order) permission.Order {
	body, err := io.ReadAll(c.Request().Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return permission.Order{Kind: kind, Flaw: fault.New(fault.TooLarge, "the request is larger than the limit of %d MiB", tooLarge.Limit>>20)}
	} else if err != nil {
		return permission.Order{Kind: kind, Flaw: fault.New(fault.Unsupported, "the request's body was broken off")}
	}
	return parse(body)
}

// terminate answers 202 to all that can be parsed, as EDDIE does. The body has the result.
func (m Management) terminate(c echo.Context, t tenant.ID) error {
	order := readOrder(c, permission.Termination, func(body []byte) permission.Order { return cim.TerminationOrder(body, "") })
	cmd, err := m.Permissions.Submit(c.Request().Context(), t, order)
	if err != nil {
		return err
	}
	if kind := fault.KindOf(order.Flaw); kind == fault.Unsupported || kind == fault.TooLarge {
		return answerCommand(c, web.Status(order.Flaw), cmd)
	}
	return answerCommand(c, http.StatusAccepted, cmd)
}

func (m Management) retransmit(c echo.Context, t tenant.ID) error {
	ctx := c.Request().Context()
	order := readOrder(c, permission.Retransmission, cim.RetransmissionOrder)
	cmd, err := m.Permissions.Submit(ctx, t, order)
	if err == nil {
		cmd, err = m.Permissions.AwaitCommand(ctx, cmd)
	}
	if err != nil {
		return err
	}
	if fault.KindOf(order.Flaw) == fault.TooLarge {
		return answerCommand(c, web.Status(order.Flaw), cmd)
	}
	return answerCommand(c, retransmissionStatuses[cmd.Result], cmd)
}

// consoleCommand is a route of EDDIE's admin console, which does not wait for the result.
func (m Management) consoleCommand(kind permission.CommandKind) func(echo.Context, tenant.ID) error {
	return func(c echo.Context, t tenant.ID) error {
		cmd, err := m.Permissions.Submit(c.Request().Context(), t, permission.Order{Kind: kind, PermissionID: c.Param("id")})
		if err != nil {
			return err
		}
		if cmd.Result == permission.PermissionNotFound {
			return answerCommand(c, http.StatusNotFound, cmd)
		}
		return answerCommand(c, http.StatusOK, cmd)
	}
}

func answerCommand(c echo.Context, status int, cmd permission.Command) error {
	web.NoteOf(c.Request().Context()).Record = cmd.PermissionID.String()
	web.UnchangedIf(c.Request().Context(), cmd.Refused())
	c.Response().Header().Set(echo.HeaderLocation, api.Prefix+"/commands/"+cmd.ID.String())
	if status == http.StatusNoContent {
		return c.NoContent(status)
	}
	body := struct {
		permission.Command
		Errors []errorEntry `json:"errors,omitempty"`
	}{Command: cmd}
	if status >= http.StatusBadRequest {
		body.Errors = []errorEntry{{cmd.Reason}}
	}
	return c.JSON(status, body)
}
