package jobs

import (
	"context"
	"errors"

	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/internal/fault"
)

// Interrupt cancels a job in whichever process runs it. Its record stays due, so a sweep queues the step again.
func (r *Runner) Interrupt(ctx context.Context, id int64) error {
	_, err := r.client.JobCancel(ctx, id)
	if errors.Is(err, river.ErrNotFound) {
		return fault.New(fault.NotFound, "job not found")
	}
	return err
}
