// Package queue lets the domain add River jobs to its own transactions.
package queue

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// Queue adds jobs. It works none.
type Queue struct{ client *river.Client[*sql.Tx] }

// New returns a queue on db.
func New(db *postgres.DB) (*Queue, error) {
	client, err := river.NewClient(riverdatabasesql.New(db.DB.DB), &river.Config{FetchCooldown: river.FetchCooldownMin})
	if err != nil {
		return nil, fmt.Errorf("open the job queue: %w", err)
	}
	return &Queue{client: client}, nil
}

// Add queues jobs that start once tx commits. No two of them may be twins.
func (q *Queue) Add(ctx context.Context, tx *postgres.Tx, jobs ...river.JobArgs) error {
	if len(jobs) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(jobs))
	for i, args := range jobs {
		params[i].Args = args
	}
	if _, err := q.client.InsertManyTx(ctx, tx.Tx.Tx, params); err != nil {
		return fmt.Errorf("queue %s: %w", jobs[0].Kind(), err)
	}
	return nil
}
