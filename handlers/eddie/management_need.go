package eddie

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

func (m Management) createNeed(c echo.Context, t tenant.ID) error {
	in, err := decodeBody[api.DataNeedRequest](c)
	if err != nil {
		return err
	}
	need, err := m.Permissions.CreateNeed(c.Request().Context(), t, in.NeedSpec, in.Enabled == nil || *in.Enabled)
	if err != nil {
		return err
	}
	web.NoteOf(c.Request().Context()).Record = need.ID.String()
	c.Response().Header().Set(echo.HeaderLocation, "management/"+need.ID.String())
	return c.JSON(http.StatusCreated, api.ToDataNeed(need))
}

func (m Management) listNeeds(c echo.Context, t tenant.ID) error {
	needs, err := m.Permissions.Needs(c.Request().Context(), t)
	if err != nil {
		return err
	}
	all := make([]api.DataNeed, len(needs))
	for i, need := range needs {
		all[i] = api.ToDataNeed(need)
	}
	return c.JSON(http.StatusOK, all)
}

func (m Management) getNeed(c echo.Context, t tenant.ID) error {
	need, err := m.Permissions.Need(c.Request().Context(), t, web.ID(c.Param("id")))
	if err != nil {
		return nameMissingNeed(c, err)
	}
	return c.JSON(http.StatusOK, api.ToDataNeed(need))
}

func (m Management) enableNeed(c echo.Context, t tenant.ID) error {
	in, err := decodeBody[struct{ IsEnabled *bool }](c)
	if err != nil {
		return err
	}
	if in.IsEnabled == nil {
		return fault.OnField(fault.Invalid, "isEnabled", "must be true or false")
	}
	if err := m.Permissions.EnableNeed(c.Request().Context(), t, web.ID(c.Param("id")), *in.IsEnabled); err != nil {
		return nameMissingNeed(c, err)
	}
	return c.NoContent(http.StatusNoContent)
}

func (m Management) deleteNeed(c echo.Context, t tenant.ID) error {
	if err := m.Permissions.DeleteNeed(c.Request().Context(), t, web.ID(c.Param("id"))); err != nil {
		return nameMissingNeed(c, err)
	}
	return c.NoContent(http.StatusNoContent)
}

func nameMissingNeed(c echo.Context, err error) error {
	if fault.KindOf(err) == fault.NotFound {
		return fault.New(fault.NotFound, "No data need with ID '%.80s' found.", c.Param("id"))
	}
	return err
}

// decodeBody reads JSON, and ignores members that T does not have.
func decodeBody[T any](c echo.Context) (in T, err error) {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return in, err
	}
	err = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return in, fault.OnField(fault.Invalid, wrong.Field, "must not be a JSON %s", wrong.Value)
	} else if err != nil {
		return in, fault.New(fault.Unsupported, "Invalid request body.")
	}
	return in, nil
}
