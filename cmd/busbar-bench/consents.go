package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/domain/meter"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/postgres"
	"github.com/busbar-energy/busbar/internal/secret"
)

type consentsCommand struct {
	Duration time.Duration `default:"20s" help:"How long each side runs."`
	Clients  int           `default:"8" help:"Of each side."`
}

const consentDays = 30

func (c consentsCommand) Run(ctx context.Context) error {
	return withDesk(ctx, func(r *rig, d *desk) error {
		inserts, err := c.pgbench(ctx, r, d.db)
		if err == nil {
			_, err = d.db.ExecContext(ctx, "CHECKPOINT")
		}
		if err != nil {
			return err
		}
		var made atomic.Int64
		documents, err := d.followDocuments(ctx)
		if err != nil {
			return err
		}
		defer documents.stop()
		group, running := errgroup.WithContext(ctx)
		began := time.Now()
		for range c.Clients {
			group.Go(func() (err error) {
				for err == nil && time.Since(began) < c.Duration {
					err = d.consent(running, made.Add(1))
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := documents.await(ctx, made.Load()); err != nil {
			return err
		}
		rate := float64(made.Load()) / time.Since(began).Seconds()
		fmt.Printf("consents %.1f a second against %.0f inserts, with %d clients: 1/%.0f\n", rate, inserts, c.Clients, inserts/rate)
		return d.check(ctx, made.Load())
	})
}

// pgbench returns how many single rows a second pgbench inserts.
func (c consentsCommand) pgbench(ctx context.Context, r *rig, db *postgres.DB) (rate float64, err error) {
	script := filepath.Join(r.dir, "insert.sql")
	if err := os.WriteFile(script, []byte("INSERT INTO single_rows (value) VALUES (:client_id);\n"), 0o600); err != nil {
		return 0, err
	}
	if _, err := db.ExecContext(ctx, "CREATE TABLE single_rows (id bigserial PRIMARY KEY, value integer NOT NULL)"); err != nil {
		return 0, err
	}
	out, err := exec.CommandContext(ctx, "pgbench", "--no-vacuum", "--file", script, "--client", strconv.Itoa(c.Clients), "--jobs", "2",
		"--time", fmt.Sprintf("%.0f", c.Duration.Seconds()), r.server.URL).CombinedOutput()
	if err == nil {
		_, figure, _ := strings.Cut(string(out), "tps = ")
		_, err = fmt.Sscan(figure, &rate)
	}
	if err != nil {
		return 0, fmt.Errorf("pgbench: %w\n%s", err, out)
	}
	_, err = db.ExecContext(ctx, "DROP TABLE single_rows")
	return rate, err
}

// desk is a running Busbar whose tenant has a data need, and a connection to the sandbox's utility.
type desk struct {
	url, key string
	db       *postgres.DB
	need     api.DataNeed
	utility  api.Connector
}

func withDesk(ctx context.Context, fn func(*rig, *desk) error) error {
	return withRig(ctx, func(r *rig) error {
		return r.withDatabase(ctx, func(db *postgres.DB) error {
			_, key, err := install(ctx, db)
			if err != nil {
				return err
			}
			sandbox, err := launch(ctx, r.busbar, "sandbox")
			if err != nil {
				return err
			}
			defer sandbox.kill()
			p, err := r.serveBeside(ctx, sandbox.url)
			if err != nil {
				return err
			}
			defer p.kill()
			d, lakeside := &desk{url: p.url, key: key, db: db}, demo.UtilityConnection(utility.Lakeside)
			need := demo.Need("Bench", "To measure.", meter.Electricity, fmt.Sprintf("-P%dD", consentDays+1), "-P2D")
			if err := call(ctx, http.MethodPost, d.url+"/v1/data-needs", key, need, &d.need); err != nil {
				return err
			}
			connector := api.ConnectorRequest{Provider: utility.Provider, Name: lakeside.Name, Settings: lakeside.Values}
			if err := call(ctx, http.MethodPost, d.url+"/v1/external-connectors", key, connector, &d.utility); err != nil {
				return err
			}
			return fn(r, d)
		})
	})
}

// consent takes a new customer with a new meter from the making of a link until the permission is fulfilled.
func (d *desk) consent(ctx context.Context, n int64) error {
	var link api.ConsentLink
	account := strconv.FormatInt(1000+n, 10)
	if err := call(ctx, http.MethodPost, d.url+"/v1/consent-links", d.key, api.ConsentLinkRequest{ConnectionID: account, DataNeedID: d.need.ID.String()}, &link); err != nil {
		return err
	}
	if err := (demo.Customer{Transport: client.Transport}).Answer(ctx, link.URL, d.utility.ID, &utility.Choice{Allow: true, Account: account}); err != nil {
		return err
	}
	return await(ctx, func() (bool, error) {
		var ending permission.Status
		var problem string
		err := d.db.Pool.QueryRow(ctx, "SELECT ending, problem FROM permissions WHERE link_id = (SELECT id FROM consent_links WHERE token_hash = $1)",
			secret.Hash(path.Base(link.URL))).Scan(&ending, &problem)
		if problem != "" || ending != "" && ending != permission.Fulfilled {
			err = fmt.Errorf("a consent was not fulfilled: %s %s", ending, problem)
		}
		return ending != "", err
	})
}

// check makes sure that each consent has brought its readings and their events.
func (d *desk) check(ctx context.Context, consents int64) error {
	var days, documented int64
	err := d.db.NewRaw(`
		SELECT (SELECT count(*) FROM meter_days WHERE count >= 92), count(*) FROM (
			SELECT FROM (SELECT subject, type FROM events UNION SELECT subject, type FROM pending_events) AS e
			WHERE type IN ('permission.raw-data', 'permission.readings') GROUP BY subject HAVING count(*) = 2) AS whole`).Scan(ctx, &days, &documented)
	if err == nil && (days != consents*consentDays || documented != consents) {
		return fmt.Errorf("%d consents have brought %d days of quarter hours, and %d of them raw and decoded data", consents, days, documented)
	}
	return err
}
