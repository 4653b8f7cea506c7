package admin

import (
	"context"
	"strconv"

	"github.com/busbar-energy/busbar/domain/operations"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/views/page"
)

// Jobs registers the operator's page of the background work.
func (s *Site) Jobs(installation *operations.Service, interrupt func(context.Context, int64) error) {
	s.route(operators, "GET /jobs", func(r *request) error {
		workload, err := installation.Workload(r.ctx)
		if err != nil {
			return err
		}
		return r.show(page.Jobs(workload))
	})
	s.route(operators, "POST /jobs/interrupt", func(r *request) error {
		id, err := strconv.ParseInt(r.FormValue("job"), 10, 64)
		if err != nil {
			return fault.New(fault.NotFound, "job not found")
		}
		return r.finish(interrupt(r.ctx, id), "/jobs", "The job is told to stop. Work that is still due starts again by itself.")
	})
}
