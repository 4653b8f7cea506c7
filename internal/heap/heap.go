// Package heap paces the garbage collector. By default it lets a heap double, which
// collects a small one far too often and makes a large one twice as large as it need be.
package heap

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// The heap may grow to leastSize, by leastRoom, or by leastPercent of what is live, whichever is most.
const (
	leastSize    = 48 << 20
	leastRoom    = 16 << 20
	leastPercent = 20
)

// roomySize stands for leastSize for a while after MakeRoom.
const roomySize = 128 << 20

var roomyUntil atomic.Int64 // in Unix seconds

// MakeRoom is for work that leaves megabytes of small objects behind each time, such as decoding a utility's reply.
// While much of it goes on, collecting at leastSize would take a tenth of all time.
func MakeRoom() { roomyUntil.Store(time.Now().Unix() + 2) }

// Pace does so until ctx ends, unless GOGC is set.
func Pace(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 100; os.Getenv("GOGC") == "" && ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		metrics.Read(live)
		size := max(live[0].Value.Uint64(), leastRoom/2)
		room := max(size+leastRoom, leastSize) - size
		if time.Now().Unix() < roomyUntil.Load() {
			room = max(size+room, roomySize) - size
		}
		// In steps, as each change stops the world for a moment.
		if now := max(int(100*room/size)/10*10, leastPercent); now != percent { //nolint:gosec // at most 1,500
			percent = now
			debug.SetGCPercent(percent)
		}
	}
}
