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

// readCommand parses the request's body. A body that is too large or broken off is a flaw like any other.
func readCommand[T any](c echo.Context, parse func([]byte) (T, error)) (in T, flaw error) {
	body, err := io.ReadAll(c.Request().Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return in, fault.New(fault.TooLarge, "the request is larger than the limit of %d MiB", tooLarge.Limit>>20)
	} else if err != nil {
		return in, fault.New(fault.Unsupported, "the request's body was broken off")
	}
	return parse(body)
}

// terminate answers 202 to all that can be parsed, as EDDIE does. The body has the result.
func (m Management) terminate(c echo.Context, t tenant.ID) error {
	in, flaw := readCommand(c, cim.ParseTermination)
	cmd, err := m.Permissions.Submit(c.Request().Context(), t, permission.Order{
		Kind: permission.Termination, PermissionID: in.PermissionID, RegionID: in.RegionID, Flaw: flaw,
	})
	if err != nil {
		return err
	}
	if kind := fault.KindOf(flaw); kind == fault.Unsupported || kind == fault.TooLarge {
		return answerCommand(c, web.Status(flaw), cmd)
	}
	return answerCommand(c, http.StatusAccepted, cmd)
}

func (m Management) retransmit(c echo.Context, t tenant.ID) error {
	ctx := c.Request().Context()
	in, flaw := readCommand(c, cim.ParseRetransmission)
	cmd, err := m.Permissions.Submit(ctx, t, permission.Order{
		Kind: permission.Retransmission, PermissionID: in.PermissionID, RegionID: in.RegionID, From: in.From, To: in.To, Flaw: flaw,
	})
	if err == nil {
		cmd, err = m.Permissions.AwaitCommand(ctx, cmd)
	}
	if err != nil {
		return err
	}
	if fault.KindOf(flaw) == fault.TooLarge {
		return answerCommand(c, web.Status(flaw), cmd)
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
