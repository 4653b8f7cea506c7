package invoker

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/busbar-energy/busbar/domain/connection"
)

const (
	// streamTime bounds one attempt with a streamed reply. The provider's own time limit then bounds each silence.
	streamTime = 30 * time.Minute
	// headBytes is how much of a streamed reply is held, for the call log and for errors inside it.
	headBytes = 64 << 10
)

func tooLarge(limit int64) error {
	return &connection.Failure{Unreadable: true, Message: "the reply is larger than the limit of " + humanize.IBytes(uint64(limit))} //nolint:gosec // a limit is positive
}

// download is a streamed body. It keeps the error that ended it, which is the provider's and not its reader's.
type download struct {
	body        io.Reader
	limit, size int64
	watchdog    *time.Timer
	silence     time.Duration
	err         error
}

func (d *download) Read(p []byte) (int, error) {
	d.watchdog.Reset(d.silence)
	n, err := d.body.Read(p)
	d.watchdog.Stop()
	if d.size += int64(n); d.size > d.limit {
		n, err = 0, tooLarge(d.limit)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		d.err = err
	}
	return n, err
}

// begin reads the head of the body into the reply, and leaves all of it to be read from Stream.
func (d *download) begin(reply *Reply) error {
	head, err := io.ReadAll(io.LimitReader(d, headBytes))
	reply.Body, reply.Stream, reply.download = head, io.MultiReader(bytes.NewReader(head), d), d
	return err
}

type baseKey struct{}

// leavesBase reports whether a confined request is redirected to a path that is not below its base.
func leavesBase(ctx context.Context, to *url.URL) bool {
	base, confined := ctx.Value(baseKey{}).(*url.URL)
	if !confined {
		return false
	}
	_, err := connection.ParsePath(to.EscapedPath())
	return err != nil || !strings.HasPrefix(to.Path+"/", strings.TrimSuffix("/"+strings.TrimPrefix(base.Path, "/"), "/")+"/")
}
