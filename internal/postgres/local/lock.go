package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const (
	shared    = syscall.LOCK_SH
	exclusive = syscall.LOCK_EX
)

// lock is an open file or folder on which flock(2) can be held.
type lock struct{ *os.File }

// waitForLock creates the file at path if need be, and locks it.
func waitForLock(ctx context.Context, path string, mode int) (lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return lock{}, err
	}
	l := lock{file}
	if err := poll(ctx, func() (bool, error) { return l.try(mode) }); err != nil {
		l.release()
		return lock{}, err
	}
	return l, nil
}

// try reports whether it got the lock. It does not wait.
func (l lock) try(mode int) (bool, error) {
	switch err := syscall.Flock(int(l.Fd()), mode|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lock %s: %w", l.Name(), err)
	}
	return true, nil
}

// release unlocks before closing, since a child between fork and exec would keep the lock.
func (l lock) release() {
	_ = syscall.Flock(int(l.Fd()), syscall.LOCK_UN)
	_ = l.Close()
}

// poll repeats step until it is done or fails, or ctx ends.
func poll(ctx context.Context, step func() (done bool, err error)) error {
	for {
		if done, err := step(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}
