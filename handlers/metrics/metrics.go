// Package metrics serves Prometheus metrics. No label names a tenant or a record, so their number does not grow with the data.
package metrics

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/operations"
)

// Metrics counts what one process does, and serves that with the state of the installation at /metrics.
type Metrics struct {
	http.Handler
	requests, calls *prometheus.HistogramVec
}

// New returns Metrics with a registry of their own.
func New(installation *operations.Service, log *slog.Logger) *Metrics {
	seconds := []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60}
	m := &Metrics{
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "busbar_http_request_duration_seconds", Help: "Requests that this process answered.", Buckets: seconds,
		}, []string{"method", "route", "status"}),
		calls: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "busbar_call_duration_seconds", Help: "Attempts of this process to call a provider.", Buckets: seconds,
		}, []string{"provider", "outcome"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.calls, pool(installation.DB.Pool), state{installation, log},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	m.Handler = mux
	return m
}

// Requests is the outermost middleware, so that it sees the status of an error too.
func (m *Metrics) Requests(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began := time.Now()
		err := next(c)
		method := c.Request().Method
		switch method {
		case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
		default:
			method = "other"
		}
		m.requests.WithLabelValues(method, c.Path(), strconv.Itoa(c.Response().Status)).Observe(time.Since(began).Seconds())
		return err
	}
}

// Call counts one attempt.
func (m *Metrics) Call(provider string, call *connection.Call) {
	m.calls.WithLabelValues(provider, string(call.Outcome)).Observe(call.Duration.Seconds())
}
