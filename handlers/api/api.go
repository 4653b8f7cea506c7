// Package api serves /v1 and its OpenAPI document. The API key selects the tenant.
package api

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

// Prefix begins every route of the API.
const Prefix = "/v1"

// API registers operations.
type API struct {
	huma huma.API
	log  *slog.Logger
	keys keys
	// manages is set for routes that show or change who has access, which even for a GET need a read-write key.
	manages bool
}

// keys says whose API keys may use a route.
type keys int

const (
	anyKeys keys = iota
	tenantKeys
	operatorKeys
)

// only returns an API whose routes refuse other keys.
func (a API) only(k keys) *API {
	a.keys = k
	return &a
}

// managing returns an API whose routes refuse a read-only key, as their pages do a viewer.
func (a API) managing() *API {
	a.manages = true
	return &a
}

func (k keys) check(t tenant.ID) error {
	switch operator := t == tenant.Installation; {
	case k == tenantKeys && operator:
		return fault.New(fault.Forbidden, "this needs a tenant's API key, not the installation's")
	case k == operatorKeys && !operator:
		return fault.New(fault.Forbidden, "this needs an API key of the installation, which the operator can create")
	}
	return nil
}

// New mounts the API's guard and /openapi.json.
func New(e *echo.Echo, tenants *tenant.Service, log *slog.Logger) *API {
	config := huma.DefaultConfig("Busbar", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.Info.Description = "Names are camelCase, decimals are strings, instants are RFC 3339, and `to` is exclusive."
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"apiKey": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"apiKey": {}}}
	a := &API{huma: humaecho.NewV4WithGroup(e, e.Group("", Authenticate(tenants)), config), log: log}
	// Group takes over every unknown path; give those back to the router.
	e.RouteNotFound("/*", func(echo.Context) error { return echo.ErrNotFound })
	e.GET("/openapi.json", func(c echo.Context) error { return c.JSON(http.StatusOK, a.OpenAPI()) })
	return a
}

// OpenAPI returns the description of all operations.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

type keyInContext struct{}

// TenantOf returns the tenant of the key that Authenticate let through.
func TenantOf(ctx context.Context) tenant.ID { return keyOf(ctx).TenantID }

func keyOf(ctx context.Context) tenant.Key { return ctx.Value(keyInContext{}).(tenant.Key) }

var errReadOnly = fault.New(fault.Forbidden, "this API key is read-only")

// Keyed is set in the echo.Context of a request whose API key has been found valid.
const Keyed = "keyed"

func bearerKey(c echo.Context, tenants *tenant.Service) (tenant.Key, error) {
	scheme, token, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	key, err := tenants.Authenticate(c.Request().Context(), strings.TrimSpace(token))
	if err != nil {
		c.Response().Header().Set("WWW-Authenticate", "Bearer")
	} else {
		c.Set(Keyed, true)
	}
	return key, err
}

// Authenticate lets through requests with a valid API key; a read-only one only for GET.
func Authenticate(tenants *tenant.Service) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			req := c.Request()
			key, err := bearerKey(c, tenants)
			switch {
			case err != nil:
				return err
			case key.Access == tenant.PushOnly:
				return fault.New(fault.Forbidden, "this API key can only push readings")
			case req.Method != http.MethodGet && key.Access == tenant.ReadOnly:
				return errReadOnly
			}
			noteKeyUse(c, key)
			c.SetRequest(req.WithContext(context.WithValue(req.Context(), keyInContext{}, key)))
			return next(c)
		}
	}
}

type reply[T any] struct{ Body T }

// route registers one operation, given as "METHOD /path". A POST answers 201 unless it is an action on one record.
func route[In, Out any](a *API, tag, pattern, summary string, handle func(context.Context, tenant.ID, *In) (Out, error)) {
	register(a, operation(tag, pattern, summary), func(ctx context.Context, t tenant.ID, in *In) (*reply[Out], error) {
		out, err := handle(ctx, t, in)
		return &reply[Out]{out}, err
	})
}

func operation(tag, pattern, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"),
		Method:      method, Path: Prefix + path, Summary: summary, Tags: []string{tag},
		DefaultStatus: http.StatusOK, MaxBodyBytes: web.BodyLimit(Prefix + path),
	}
	if method == http.MethodPost && strings.Count(path, "/") == 1 {
		op.DefaultStatus = http.StatusCreated
	}
	if op.MaxBodyBytes > web.MaxBody {
		op.BodyReadTimeout = 10 * time.Minute
	}
	return op
}

// register is route for an operation that shapes its whole reply.
func register[In, Out any](a *API, op huma.Operation, handle func(context.Context, tenant.ID, *In) (*Out, error)) {
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		var out *Out
		t := TenantOf(ctx)
		err := a.keys.check(t)
		if err == nil && a.manages && keyOf(ctx).Access != tenant.ReadWrite {
			err = errReadOnly
		}
		if err == nil {
			out, err = handle(ctx, t, in)
		}
		if err != nil {
			return nil, document(web.Explain(ctx, a.log, err))
		}
		noteReply(ctx, op.Summary, out)
		return out, nil
	})
}

func document(p web.Problem) *huma.ErrorModel {
	doc := &huma.ErrorModel{Status: p.Status, Title: http.StatusText(p.Status), Detail: p.Message}
	for _, f := range p.Fields {
		doc.Errors = append(doc.Errors, &huma.ErrorDetail{Location: f.Name, Message: f.Message})
	}
	return doc
}

// WriteProblem sends an RFC 9457 problem document.
func WriteProblem(c echo.Context, p web.Problem) error {
	body, err := json.Marshal(document(p))
	if err != nil {
		return err
	}
	return c.Blob(p.Status, "application/problem+json", body)
}

func init() {
	huma.DefaultArrayNullable = false
	// huma echoes the offending input, which for a missing member is the whole body with its credentials.
	// It also says where a field is, as in body.name; our own faults give the bare name.
	plain := huma.NewError
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		doc := plain(status, message, errs...).(*huma.ErrorModel)
		for _, detail := range doc.Errors {
			if detail != nil {
				_, name, _ := strings.Cut(detail.Location, ".")
				detail.Location, detail.Value = name, nil
			}
		}
		return doc
	}
}
