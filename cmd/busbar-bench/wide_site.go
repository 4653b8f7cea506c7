package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/postgres/local"
)

// site is the demo at one size, running in its own data folder with its own PostgreSQL.
type site struct {
	*demo.Demo
	dir    string
	db     *postgres.DB
	client *http.Client // signed in
}

func withFolder(ctx context.Context, dir string, scratch bool, fn func(*postgres.DB) error) (err error) {
	server, err := local.Start(ctx, local.Options{Dir: dir, Mirror: local.NoMirror, Scratch: scratch})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	db, err := postgres.Open(ctx, server.URL)
	if err != nil {
		return err
	}
	defer db.Close()
	return fn(db)
}

func withSite(ctx context.Context, r *rig, dir string, fn func(*site) error) error {
	return withFolder(ctx, dir, false, func(db *postgres.DB) error {
		d, err := demo.Open(dir)
		if err != nil {
			return err
		}
		_ = os.Remove(d.Path()) // the demo writes it anew once it is ready
		// Some of the demo's connections fail on purpose, so not even errors are logged.
		p, err := launch(ctx, r.busbar, "demo", "--data-dir", dir, "--log-level", "error+1")
		if err != nil {
			return err
		}
		defer p.kill()
		if err := await(ctx, func() (bool, error) { _, err := os.Stat(d.Path()); return err == nil, nil }); err != nil {
			return err
		}
		jar, _ := cookiejar.New(nil) // it cannot fail without options
		s := &site{dir: dir, db: db, client: &http.Client{Jar: jar, Transport: client.Transport, Timeout: 5 * time.Minute}}
		if s.Demo, err = demo.Open(dir); err != nil {
			return err
		}
		if err := s.send(ctx, http.MethodPost, "/sign-in", url.Values{"email": {s.Email}, "password": {s.Password}}.Encode()); err != nil {
			return err
		}
		s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return fn(s)
	})
}

// fillSites lets the demo fill one folder, copies that, and multiplies the records in each.
func fillSites(ctx context.Context, r *rig, dirs [2]string, permissions int) error {
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err == nil {
			return fmt.Errorf("%s is not filled at this size: remove it, or choose another folder", dir)
		}
	}
	began := time.Now()
	if err := withSite(ctx, r, dirs[0], func(*site) error { return nil }); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "cp", "-a", dirs[0], dirs[1]).CombinedOutput(); err != nil {
		return fmt.Errorf("copy the demo: %w\n%s", err, out)
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, size := range []int{permissions / 10, permissions} {
		group.Go(func() error {
			return withFolder(ctx, dirs[i], true, func(db *postgres.DB) error {
				return withCopier(ctx, db, func(c *copier) {
					growth{c, size}.fill()
					c.err = errors.Join(c.err, db.FoldTotals(ctx))
				})
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("Filled in %s.\n", time.Since(began).Round(time.Second))
	return nil
}

// send makes a request with the session and the key, and reads all of the reply. Anything but success is an error.
func (s *site) send(ctx context.Context, method, address, body string) error {
	req, err := http.NewRequestWithContext(ctx, method, s.URL+address, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + s.APIKey}, "Content-Type": {"application/json"}}
	if address == "/sign-in" {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	res, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	switch kind := res.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "text/event-stream"):
		return errors.New("it is a stream")
	case res.StatusCode >= http.StatusMultipleChoices && strings.Contains(kind, "json"):
		problem, _ := io.ReadAll(res.Body)
		return fmt.Errorf("status %d: %.200s", res.StatusCode, strings.TrimSpace(string(problem)))
	case res.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("status %d", res.StatusCode)
	}
	_, err = io.Copy(io.Discard, res.Body)
	return err
}
