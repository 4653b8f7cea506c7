package eddie

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/cim"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/event"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

const statusPath = "/api/connection-status-messages"

// creationBody reads the members of a request as they are asked for. Others are ignored.
type creationBody struct {
	members map[string]json.RawMessage
	checks  fault.Checks
}

// text reads a string. A number counts as its digits, as in EDDIE.
func (b *creationBody) text(name string) (text string) {
	if raw := b.members[name]; json.Unmarshal(raw, new(float64)) == nil && string(raw) != "null" {
		return string(raw)
	}
	b.read(name, &text)
	return text
}

func (b *creationBody) read(name string, into any) {
	raw, given := b.members[name]
	b.checks.Require(!given || json.Unmarshal(raw, into) == nil, name, "Cannot parse value '%.80s'.", strings.Trim(string(raw), `"`))
}

type creationReply struct {
	PermissionID  string   `json:"permissionId,omitempty"`
	PermissionIDs []string `json:"permissionIds,omitempty"`
	BearerToken   string   `json:"bearerToken"`
	RedirectURI   string   `json:"redirectUri"`
}

func (p Public) create(c echo.Context) error {
	region, err := p.region(c)
	if err != nil {
		return err
	}
	var body creationBody
	if body.members, err = decodeBody[map[string]json.RawMessage](c); err != nil {
		return err
	}
	a := permission.Application{RegionID: region.ID, Customer: body.text("connectionId"), CompanyID: body.text("companyId"), Values: connection.Values{}}
	for _, f := range region.Fields {
		a.Values[f.Name] = body.text(f.Name)
	}
	var ids []string
	body.read("dataNeedIds", &ids)
	asList := len(ids) > 0
	if id := strings.TrimSpace(body.text("dataNeedId")); id != "" {
		body.checks.Require(!asList, "dataNeedId", "must be left out if dataNeedIds is given")
		ids = []string{id}
	}
	if err := body.checks.Err(); err != nil {
		return err
	}
	if a.Needs, err = p.needs(c, ids); err != nil {
		return err
	}
	started, err := p.Permissions.Apply(c.Request().Context(), a)
	if err != nil {
		return err
	}

	var made []string
	for _, each := range started.Permissions {
		made = append(made, each.ID.String())
	}
	reply := creationReply{PermissionIDs: made, RedirectURI: started.URL.String()}
	if !asList {
		reply.PermissionID, reply.PermissionIDs = made[0], nil
	}
	first := started.Permissions[0]
	claims := tokenClaims{Permissions: map[string][]string{region.ID: made}}
	claims.IssuedAt, claims.ExpiresAt = jwt.NewNumericDate(first.CreatedAt), jwt.NewNumericDate(p.Permissions.Deadline(first))
	if reply.BearerToken, err = jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(p.TokenKey); err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderLocation, statusPath+"?"+url.Values{"permission-id": made}.Encode())
	return c.JSON(http.StatusCreated, reply)
}

type tokenClaims struct {
	jwt.RegisteredClaims
	Permissions map[string][]string `json:"permissions"` // ids, by region
}

// covered returns the permissions that are named, if the request's token covers them all.
func (p Public) covered(c echo.Context, named ...string) ([]uuid.UUID, error) {
	var claims tokenClaims
	scheme, token, _ := strings.Cut(c.Request().Header.Get(echo.HeaderAuthorization), " ")
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return p.TokenKey, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithTimeFunc(p.Now))
	granted := slices.Concat(slices.Collect(maps.Values(claims.Permissions))...)
	if err != nil || !strings.EqualFold(scheme, "Bearer") || slices.ContainsFunc(named, func(id string) bool { return !slices.Contains(granted, id) }) {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
		return nil, fault.New(fault.Unauthenticated, "Not authenticated/authorized to access the requested resource")
	}
	if len(named) == 0 {
		return nil, fault.OnField(fault.Invalid, "permission-id", "must not be blank")
	}
	ids := make([]uuid.UUID, len(named))
	for i, id := range named {
		ids[i] = web.ID(id)
	}
	return ids, nil
}

// answer serves a customer's own word on a request in a region that sends no callback.
func (p Public) answer(take func(ctx context.Context, regionID string, id uuid.UUID) (permission.Permission, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx := c.Request().Context()
		ids, err := p.covered(c, c.Param("id"))
		if err != nil {
			return err
		}
		t, err := p.Permissions.TenantOf(ctx, ids[0])
		if err == nil {
			err = p.admit(c, t)
		}
		if err == nil {
			_, err = take(ctx, c.Param("region"), ids[0])
		}
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, map[string]uuid.UUID{"permissionId": ids[0]})
	}
}

func (p Public) statuses(c echo.Context) error {
	named := listParameter(c, "permission-id")
	ids, err := p.covered(c, named...)
	if err != nil {
		return err
	}
	t, err := p.Permissions.TenantOf(c.Request().Context(), ids[0])
	if err == nil {
		err = p.admit(c, t)
	}
	if err != nil {
		return err
	}
	return stream{
		events: p.Events, log: p.Log, tenant: t, filter: event.Filter{Type: cim.ConnectionStatus.EventType, Subjects: ids},
		kind: cim.ConnectionStatus, format: cim.JSON,
		allowed: func(context.Context) error {
			_, err := p.covered(c, named...) // the token may have expired
			return err
		},
	}.serve(c)
}
