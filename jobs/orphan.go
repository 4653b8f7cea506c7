package jobs

import (
	"context"
	"fmt"
)

// releaseTwins lets the sweeps replace a job that was lost between being handed out and beginning its step. River counts it as
// running until after its time-out, and its turn is still the subject's. A job that is merely slow gets a twin, which the lease makes harmless.
func (r *Runner) releaseTwins(ctx context.Context) error {
	_, err := r.db.ExecContext(ctx, `
		UPDATE river_job SET unique_key = NULL WHERE id IN (
			SELECT id FROM river_job WHERE state = 'running' AND unique_key IS NOT NULL AND attempted_at < now() - interval '10 seconds'
			FOR UPDATE SKIP LOCKED)`)
	if err != nil {
		return fmt.Errorf("release the keys of lost jobs: %w", err)
	}
	return nil
}
