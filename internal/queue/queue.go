// Package queue lets the domain add River jobs to its own transactions.
package queue

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/busbar-energy/busbar/internal/postgres"
)

// Queue adds jobs. It works none.
type Queue struct{ client *river.Client[pgx.Tx] }

// New returns a queue on db.
func New(db *postgres.DB) (*Queue, error) {
	client, err := river.NewClient(riverpgxv5.New(db.Pool), &river.Config{FetchCooldown: river.FetchCooldownMin})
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
	err := tx.AsPgx(ctx, func(own pgx.Tx) error {
		_, err := q.client.InsertManyTx(ctx, own, params)
		return err
	})
	if err != nil {
		return fmt.Errorf("queue %s: %w", jobs[0].Kind(), err)
	}
	return nil
}
