package permission

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// patience is how long a person is kept waiting for a job, which goes on without them.
const patience = 8 * time.Second

// await calls look until it reports that it is done, fails, or limit has passed.
func await(limit time.Duration, look func() (done bool, err error)) error {
	for pause, began := 4*time.Millisecond, time.Now(); ; pause = min(pause*3/2, 250*time.Millisecond) {
		if done, err := look(); done || err != nil || time.Since(began) > limit {
			return err
		}
		time.Sleep(pause)
	}
}

// elsewhere is how often a waiting request looks whether another process has taken its step.
const elsewhere = 100 * time.Millisecond

// awaitStep returns a permission once its due step has ended, well or badly, or patience has run out.
func (s *Service) awaitStep(ctx context.Context, p Permission, from Status) (_ Permission, err error) {
	id, changed := p.ID, make(chan struct{})
	s.awaited.Store(id, changed)
	defer s.awaited.CompareAndDelete(id, changed)
	for began, wake := time.Now(), changed; err == nil && p.Status == from && !p.DueAt.After(s.now()) && time.Since(began) < patience; {
		select {
		case <-wake:
			wake = nil
		case <-time.After(elsewhere):
		}
		p, err = s.Get(ctx, p.TenantID, id)
	}
	return p, err
}

// wake tells a request that awaits the permission in this process that it has changed.
func (s *Service) wake(id uuid.UUID) {
	if changed, ok := s.awaited.LoadAndDelete(id); ok {
		close(changed.(chan struct{}))
	}
}
