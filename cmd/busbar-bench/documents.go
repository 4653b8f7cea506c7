package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// documents is a program that follows the stream of validated historical data documents, and counts each permission's points.
type documents struct {
	stop func()

	mu     sync.Mutex
	points map[string]int
	whole  int64 // permissions that have all their days
	err    error
}

// leastPoints allows for a day on which the clocks go forward.
const leastPoints = consentDays*96 - 4

func (d *desk) followDocuments(ctx context.Context) (*documents, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url+messages+"cim_0_82/validated-historical-data-md", nil)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + d.key}, "Accept": {"text/event-stream"}}
	res, err := client.Transport.RoundTrip(req) //nolint:bodyclose // stop does
	if err != nil {
		return nil, err
	}
	all := &documents{stop: func() { _ = res.Body.Close() }, points: map[string]int{}}
	go all.read(res.Body)
	return all, nil
}

func (d *documents) read(stream io.Reader) {
	lines := bufio.NewReaderSize(stream, 1<<20)
	for err := error(nil); err == nil; {
		var line []byte
		line, err = lines.ReadSlice('\n')
		_, id, _ := bytes.Cut(line, []byte(`"permissionid":"`))
		id, _, _ = bytes.Cut(id, []byte(`"`))
		points := bytes.Count(line, []byte(`{"position":`))
		d.mu.Lock()
		before := d.points[string(id)]
		if d.points[string(id)] += points; before < leastPoints && before+points >= leastPoints {
			d.whole++
		}
		if err != nil {
			d.err = fmt.Errorf("the stream of documents has ended: %w", err)
		}
		d.mu.Unlock()
	}
}

// await returns once so many permissions have had documents for all their days.
func (d *documents) await(ctx context.Context, permissions int64) error {
	return await(ctx, func() (bool, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.whole == permissions, d.err
	})
}
