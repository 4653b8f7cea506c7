package event

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
)

// topic is what a watcher waits for. A zero type or subject stands for any.
type topic struct {
	TenantID tenant.ID
	Type     string
	Subject  uuid.UUID
}

// watchers lets one query a second serve all streams of a process, and wakes only those that have something to read.
type watchers struct {
	sync.Mutex
	topics map[chan struct{}][]topic
}

// Watch returns a channel that is signalled when events that may match f have been numbered, by any process.
// It needs Run, holds no database connection, and lasts until ctx ends. Watch first and then read, and none is missed.
func (l *Log) Watch(ctx context.Context, t tenant.ID, f Filter) <-chan struct{} {
	topics := []topic{{t, f.Type, f.Subject}}
	if len(f.Subjects) > 0 {
		topics = nil
	}
	for _, subject := range f.Subjects {
		topics = append(topics, topic{t, f.Type, subject})
	}
	news := make(chan struct{}, 1)
	l.watchers.Lock()
	defer l.watchers.Unlock()
	l.watchers.topics[news] = topics
	context.AfterFunc(ctx, func() {
		l.watchers.Lock()
		defer l.watchers.Unlock()
		delete(l.watchers.topics, news)
	})
	return news
}

// Head returns the number of the newest event of any tenant, after numbering all that have committed.
func (l *Log) Head(ctx context.Context) (head int64, err error) {
	if err := l.Sequence(ctx); err != nil {
		return 0, err
	}
	err = l.db.NewRaw("SELECT coalesce(max(number), 0) FROM events").Scan(ctx, &head)
	return head, err
}

// announce wakes the watchers of the events after a number, and returns how far it got.
func (l *Log) announce(ctx context.Context, after int64) (int64, error) {
	head, err := l.Head(ctx)
	if err != nil || head == after {
		return after, err
	}
	l.watchers.Lock()
	unwatched := len(l.watchers.topics) == 0
	l.watchers.Unlock()
	if unwatched {
		return head, nil
	}
	var rows []topic
	wakeAll := head-after > sequenceBatch // as at the start
	if !wakeAll {
		if err := l.db.NewRaw("SELECT DISTINCT tenant_id, type, subject FROM events WHERE number > ? AND number <= ?", after, head).Scan(ctx, &rows); err != nil {
			return after, fmt.Errorf("look for new events: %w", err)
		}
	}
	fresh := map[topic]bool{}
	for _, row := range rows {
		for _, kind := range []string{row.Type, ""} {
			fresh[topic{row.TenantID, kind, row.Subject}], fresh[topic{row.TenantID, kind, uuid.Nil}] = true, true
		}
	}
	l.watchers.Lock()
	defer l.watchers.Unlock()
	for news, topics := range l.watchers.topics {
		if wakeAll || slices.ContainsFunc(topics, func(t topic) bool { return fresh[t] }) {
			signal(news)
		}
	}
	return head, nil
}
