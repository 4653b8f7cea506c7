package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/humatest"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/jsonsize"
)

func TestBodiesWithManyValues(t *testing.T) {
	_, server := humatest.New(t, huma.DefaultConfig("", ""))
	huma.Register(server, huma.Operation{Method: http.MethodPost, Path: "/", MaxBodyBytes: 8 << 20},
		func(context.Context, *struct{ Body []string }) (*struct{}, error) { return &struct{}{}, nil })
	post := func(values int) string {
		res := httptest.NewRecorder()
		server.Adapter().ServeHTTP(res, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader("["+strings.Repeat("0,", values)+"0]")))
		return res.Body.String()
	}
	require.Equal(t, maxFlaws, strings.Count(post(1000), "expected string"))
	require.Contains(t, post(jsonsize.MaxValues), "limit of 2000000 values")
}
