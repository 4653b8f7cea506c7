package metrics

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/busbar-energy/busbar/domain/operations"
)

// patience is below Prometheus's default time-out, so that a slow database does not cost the other metrics.
const patience = 8 * time.Second

var (
	databaseUp  = describe("database_up", "Whether the state of the installation could be read.")
	processes   = describe("processes", "Live processes of the installation.", "role")
	jobs        = describe("jobs", "Jobs of the installation.", "queue", "state")
	backlogSize = describe("backlog", "Work of the installation that is due or under way.", "kind")
	backlogAge  = describe("backlog_age_seconds", "How long the oldest of a backlog has waited.", "kind")
	failing     = describe("failing_connections", "Enabled connections of the installation that are failing.", "provider")

	poolSize   = describe("pool_connections", "Database connections of this process.", "state")
	poolLimit  = describe("pool_max_connections", "The most database connections that this process opens.")
	poolWaited = describe("pool_wait_seconds_total", "Time that this process waited for a database connection.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("busbar_"+name, help, labels, nil)
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value int, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func pool(p *pgxpool.Pool) prometheus.CollectorFunc {
	return func(out chan<- prometheus.Metric) {
		stat := p.Stat()
		gauges(out).set(poolSize, int(stat.AcquiredConns()), "busy")
		gauges(out).set(poolSize, int(stat.IdleConns()), "idle")
		gauges(out).set(poolLimit, int(stat.MaxConns()))
		out <- prometheus.MustNewConstMetric(poolWaited, prometheus.CounterValue, stat.EmptyAcquireWaitTime().Seconds())
	}
}

// state reads the database at each scrape.
type state struct {
	*operations.Service
	log *slog.Logger
}

func (state) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, processes, jobs, backlogSize, backlogAge, failing} {
		out <- desc
	}
}

func (s state) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	up := 1
	if err := s.read(ctx, out); err != nil {
		s.log.WarnContext(ctx, "metrics are incomplete", "error", err)
		up = 0
	}
	gauges(out).set(databaseUp, up)
}

func (s state) read(ctx context.Context, out gauges) error {
	live, err := s.Processes(ctx)
	if err != nil {
		return err
	}
	roles := map[string]int{}
	for _, p := range live {
		roles[p.Role]++
	}
	for role, n := range roles {
		out.set(processes, n, role)
	}
	queues, err := s.Queues(ctx)
	if err != nil {
		return err
	}
	for _, q := range queues {
		out.set(jobs, q.Waiting, q.Name, "waiting")
		out.set(jobs, q.Running, q.Name, "running")
		out.set(jobs, q.Completed, q.Name, "completed")
		out.set(jobs, q.Failed, q.Name, "failed")
	}
	backlogs, err := s.Backlogs(ctx)
	if err != nil {
		return err
	}
	for _, b := range backlogs {
		out.set(backlogSize, b.Size, b.Name)
		if !b.Since.IsZero() {
			out.set(backlogAge, int(s.Now().Sub(b.Since).Seconds()), b.Name)
		}
	}
	providers, err := s.FailingConnections(ctx)
	for provider, n := range providers {
		out.set(failing, n, provider)
	}
	return err
}
