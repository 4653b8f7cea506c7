package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/web"
)

// Mode is a way for a provider to misbehave.
type Mode string

// The modes. With CutShort and Oversized the request takes effect before its reply is spoilt.
const (
	Slow         Mode = "slow"        // answers after Delay
	Hang         Mode = "hang"        // holds the request until the client leaves or the fault is cleared
	ServerError  Mode = "5xx"         // 503 with an HTML outage page
	RateLimited  Mode = "429"         // 429 with Retry-After
	NotReady     Mode = "202"         // 202 with Retry-After and no body
	CutShort     Mode = "cut-short"   // closes the connection halfway through the body
	Oversized    Mode = "oversized"   // follows the body with 300 MiB of spaces
	OutagePage   Mode = "outage-page" // 200 with an HTML page that says "Application is not available"
	Empty        Mode = "empty"       // 200 with no body
	Unauthorized Mode = "401"         // 401, whatever the credentials
)

var modes = []Mode{Slow, Hang, ServerError, RateLimited, NotReady, CutShort, Oversized, OutagePage, Empty, Unauthorized}

const (
	defaultWait  = time.Second
	paddingBytes = 300 << 20
)

// Fault says how, where and how often a provider misbehaves.
type Fault struct {
	Mode Mode
	// Times is the number of requests to strike. Zero means all, until the fault is cleared.
	Times int
	// PathPrefix limits the fault to paths below the provider, such as "/api/Batch".
	PathPrefix string
	// Delay is how long Slow waits, in real time. The default is one second.
	Delay time.Duration
	// RetryAfter is what RateLimited and NotReady ask for, rounded up to whole seconds.
	// The default is one second.
	RetryAfter time.Duration
}

func (f Fault) check() error {
	switch {
	case !slices.Contains(modes, f.Mode):
		return fmt.Errorf("mode %q is not one of %v", f.Mode, modes)
	case f.Times < 0 || f.Delay < 0 || f.RetryAfter < 0:
		return errors.New("times, delay and retryAfter cannot be negative")
	case f.PathPrefix != "" && !strings.HasPrefix(f.PathPrefix, "/"):
		return errors.New("pathPrefix must start with a slash")
	}
	return nil
}

func (f Fault) serve(w http.ResponseWriter, r *http.Request, next http.Handler, cleared <-chan struct{}) {
	switch f.Mode {
	case Slow:
		hold(w, r, next, cleared, time.After(cmp.Or(f.Delay, defaultWait)))
	case Hang:
		hold(w, r, next, cleared, nil)
	case ServerError:
		web.Tell(w, http.StatusServiceUnavailable, web.Notice{Title: "Down for maintenance", Text: "Please try again later."})
	case RateLimited:
		f.askToRetry(w, http.StatusTooManyRequests)
	case NotReady:
		f.askToRetry(w, http.StatusAccepted)
	case CutShort:
		cutShort(w, r, next)
	case Oversized:
		next.ServeHTTP(w, r)
		pad(w)
	case OutagePage:
		web.Tell(w, http.StatusOK, web.Notice{Title: "Application is not available", Text: "Please try again later."})
	case Empty:
		w.WriteHeader(http.StatusOK)
	case Unauthorized:
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	default:
		next.ServeHTTP(w, r)
	}
}

func (f Fault) askToRetry(w http.ResponseWriter, status int) {
	w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(cmp.Or(f.RetryAfter, defaultWait).Seconds()))))
	w.WriteHeader(status)
}

func hold(w http.ResponseWriter, r *http.Request, next http.Handler, cleared <-chan struct{}, due <-chan time.Time) {
	// net/http notices that a client has left only once the body has been read.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, web.MaxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	select {
	case <-r.Context().Done():
		return
	case <-cleared:
	case <-due:
	}
	next.ServeHTTP(w, r)
}

// cutShort promises the whole reply and sends half, upon which net/http drops the connection.
func cutShort(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = io.CopyN(w, whole.Body, int64(whole.Body.Len()/2))
}

// pad uses spaces because they leave XML and JSON well formed: only the size is wrong.
func pad(w io.Writer) {
	spaces := bytes.Repeat([]byte{' '}, 64<<10)
	for range paddingBytes / len(spaces) {
		if _, err := w.Write(spaces); err != nil {
			return
		}
	}
}
