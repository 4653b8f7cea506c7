package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/cmd/busbar/demo"
	"github.com/busbar-energy/busbar/connectors/sandbox/utility"
	"github.com/busbar-energy/busbar/handlers/api"
	"github.com/busbar-energy/busbar/internal/secret"
)

const keyFile = "encryption.key"

var parameter = regexp.MustCompile(`([\w-]+)/:\w+`)

// getAddresses returns every GET route of the router, once plain and once for each of its filters.
func getAddresses(ctx context.Context, s *site) ([]string, error) {
	key, err := secret.KeyFile(filepath.Join(s.dir, keyFile))
	if err != nil {
		return nil, err
	}
	a, err := app.New(ctx, app.Options{DB: s.db, Key: key, PublicURL: s.URL, Log: slog.Default(), Now: time.Now})
	if err != nil {
		return nil, err
	}
	addresses := further
	for _, route := range a.Router.Routes() {
		if route.Method != http.MethodGet {
			continue
		}
		path := parameter.ReplaceAllString(route.Path, "$1/{$1}")
		queries := append([]string{required[route.Path]}, filters[route.Path]...)
		if strings.HasPrefix(path, messages) {
			queries = messageQueries
		}
		for _, query := range queries {
			addresses = append(addresses, strings.TrimSuffix(path+"?"+query, "?"))
		}
	}
	return addresses, nil
}

// requestTrials takes the values for addresses from the usual size. The large one has the same records, and more.
func requestTrials(ctx context.Context, usual *site) (trials []*trial, err error) {
	var pairs []string
	for name, query := range values {
		var value string
		if err := usual.db.Pool.QueryRow(ctx, "SELECT value::text FROM ("+query+" LIMIT 1) AS found (value)").Scan(&value); err != nil {
			return nil, fmt.Errorf("find a value for {%s}: %w", name, err)
		}
		pairs = append(pairs, "{"+name+"}", value)
	}
	fill := strings.NewReplacer(pairs...).Replace
	addresses, err := getAddresses(ctx, usual)
	for _, address := range addresses {
		filled := fill(address)
		if maker, ok := linkMakers[address]; ok {
			trials = append(trials, linkTrial(address, maker, fill(`{"connectionId": "{customer}"`+maker.more+"}")))
			continue
		}
		t := &trial{heading: pages, name: address, run: func(ctx context.Context, at *site) error { return at.send(ctx, http.MethodGet, filled, "") }}
		if growing.MatchString(address) {
			t.heading = reports
		}
		if strings.ContainsAny(filled, "{*") {
			t.err = errors.New("there is no value for its parameter")
		}
		trials = append(trials, t)
	}
	for _, change := range changes {
		trials = append(trials, &trial{heading: changing, name: change.method + " " + change.address, run: func(ctx context.Context, at *site) error {
			body := strings.ReplaceAll(fill(change.body), "{n}", fresh())
			return at.send(ctx, change.method, fill(change.address), body)
		}})
	}
	return append(trials, &trial{heading: changing, name: "a consent, from its link to its callback", run: func(ctx context.Context, at *site) error {
		return at.consent(ctx, fresh(), fill("{connections}"))
	}}, &trial{heading: changing, name: "POST /v1/customers/erase", run: func(ctx context.Context, at *site) error {
		var customer string
		err := at.db.NewRaw("SELECT customer FROM permissions"+own+" AND status = 'FULFILLED' AND customer > 'customer-10005' AND customer < 'customer.' ORDER BY customer LIMIT 1").Scan(ctx, &customer)
		if err != nil {
			return err
		}
		return at.send(ctx, http.MethodPost, "/v1/customers/erase", `{"connectionId": "`+customer+`"}`)
	}}), err
}

// linkMaker is the route that hands out a customer's page, and what its request needs beside the customer.
type linkMaker struct{ address, more string }

var linkMakers = map[string]linkMaker{
	"/consent/{consent}": {"/v1/consent-links", `, "dataNeedId": "{data-needs}"`},
	"/sharing/{sharing}": {"/v1/customers/sharing-link", ""},
}

// linkTrial asks for its link in the first round.
func linkTrial(name string, maker linkMaker, body string) *trial {
	links := map[*site]string{}
	return &trial{heading: pages, name: name, run: func(ctx context.Context, at *site) error {
		if links[at] == "" {
			var link struct{ URL string }
			if err := call(ctx, http.MethodPost, at.URL+maker.address, at.APIKey, json.RawMessage(body), &link); err != nil {
				return err
			}
			links[at] = strings.TrimPrefix(link.URL, at.URL)
		}
		return at.send(ctx, http.MethodGet, links[at], "")
	}}
}

// fresh returns a number that no earlier call or run has had.
func fresh() string { return strconv.FormatInt(time.Now().UnixMicro()%1e13, 10) }

func (s *site) consent(ctx context.Context, customer, via string) error {
	var link api.ConsentLink
	if err := call(ctx, http.MethodPost, s.URL+"/v1/consent-links", s.APIKey, api.ConsentLinkRequest{ConnectionID: customer, DataNeedID: s.DataNeedID}, &link); err != nil {
		return err
	}
	return demo.Customer{}.Answer(ctx, link.URL, uuid.MustParse(via), &utility.Choice{Allow: true, Account: customer})
}

// commandTrials time the commands. Each import brings a month of quarter hours of a new meter.
func commandTrials(r *rig) []*trial {
	table := filepath.Join(r.dir, "readings.csv")
	command := func(name string, args func(*site) []string) *trial {
		return &trial{heading: programs, name: "busbar " + name, run: func(ctx context.Context, at *site) error {
			rows, meter := []byte("meter,start,kWh\n"), fresh()
			for q := range int64(30 * 96) {
				rows = fmt.Appendf(rows, "%s,%s,%d\n", meter, firstDay.Add(time.Duration(q)*quarter).Format(time.RFC3339), wh(0, q))
			}
			if err := os.WriteFile(table, rows, 0o600); err != nil {
				return err
			}
			if out, err := exec.CommandContext(ctx, r.busbar, append([]string{name}, args(at)...)...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %.300s", err, out)
			}
			return nil
		}}
	}
	archive := func(s *site) string { return filepath.Join(r.dir, filepath.Base(s.dir)+".zip") }
	return []*trial{
		command("inspect", func(*site) []string { return []string{"--as", "readings", table} }),
		command("import", func(s *site) []string {
			return []string{"--as", "readings", "--data-dir", s.dir, "--tenant", demo.FirstTenant, table}
		}),
		command("backup", func(s *site) []string { return []string{"--data-dir", s.dir, archive(s)} }),
		command("restore", func(s *site) []string {
			key, _ := os.ReadFile(filepath.Join(s.dir, keyFile)) // without it, restore says so
			return []string{"--data-dir", filepath.Join(r.dir, fresh()), "--encryption-key=" + strings.TrimSpace(string(key)), archive(s)}
		}),
	}
}
