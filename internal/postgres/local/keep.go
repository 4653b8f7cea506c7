package local

import (
	"context"
	"os"
	"time"
)

const watchEvery = 2 * time.Second

// Keep starts the server again whenever it has died, until ctx ends. It must have returned before Stop is called.
func (s *Server) Keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
		if err := s.cluster.revive(ctx, s.URL); err != nil && ctx.Err() == nil {
			s.cluster.Log.ErrorContext(ctx, "PostgreSQL did not start again, which will be tried once more", "error", err)
		}
	}
}

func (c cluster) revive(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	turn, err := c.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer turn.release()
	if running, err := c.running(); running || err != nil {
		return err
	}
	if _, err := os.Stat(c.path); err != nil { // an empty database in its place would hide the loss
		return err
	}
	c.Log.ErrorContext(ctx, "PostgreSQL has died and is started again", "log", c.logPath())
	return c.bringUp(ctx, url)
}
