package queue

import (
	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// Step holds the arguments of a job that takes one record's next step, whichever that is.
// It is dropped while an unfinished twin exists. River does not retry it: the record's due time does, through a sweep.
type Step struct {
	ID uuid.UUID `json:"id" river:"unique"`
	// Turn goes up as a step begins, so a job that still runs, or whose process was killed, is no twin of the next.
	Turn int `json:"turn" river:"unique"`

	// Tenant, Provider and Lane say whose share of the workers the job takes. A lane is one host of a provider that has several.
	Tenant   uuid.UUID `json:"tenant"`
	Provider string    `json:"provider"`
	Lane     uuid.UUID `json:"lane,omitzero"`
	Queue    string    `json:"-"`
}

// InsertOpts makes the job unique.
func (s Step) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: s.Queue, MaxAttempts: 1, UniqueOpts: river.UniqueOpts{
		ByArgs: true,
		ByState: []rivertype.JobState{
			rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
		},
	}}
}
