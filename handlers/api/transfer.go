package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// Raw is the parameter of a route that reads its body itself.
type Raw struct{ context echo.Context }

// Resolve keeps the request.
func (r *Raw) Resolve(ctx huma.Context) []error {
	r.context = humaecho.UnwrapV4(ctx)
	return nil
}

// upload is route for an operation that streams the multipart field "file". Its input embeds Raw.
func upload[In, Out any](a *API, tag, pattern, summary string, handle func(context.Context, tenant.ID, *In) (Out, error)) {
	route(a, tag, pattern, summary, handle)
	// The body is described on a copy, as huma reads a body that its own operation describes.
	item := a.OpenAPI().Paths[operation(tag, pattern, summary).Path]
	op := *item.Post
	files := &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		echo.MIMEMultipartForm: {Schema: &huma.Schema{Type: huma.TypeObject, Required: []string{"file"}, Properties: map[string]*huma.Schema{"file": files}}},
	}}
	item.Post = &op
}

// download registers an operation that sends a file.
func download[In any](a *API, tag, pattern, summary, mediaType string, send func(echo.Context, tenant.ID, *In) error) {
	op := operation(tag, pattern, summary)
	op.Responses = map[string]*huma.Response{"200": {Description: "The file", Content: map[string]*huma.MediaType{mediaType: {}}}}
	register(a, op, func(_ context.Context, t tenant.ID, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			c := humaecho.UnwrapV4(ctx)
			if err := send(c, t, in); err != nil {
				c.Error(err)
			}
		}}, nil
	})
}
