package main

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// bareCommand is the baseline: encoding/json, and one COPY for each request, over 16 connections. It has no keys, units or repeats to mind.
type bareCommand struct{ Listen, DatabaseURL string }

func (c bareCommand) Run(ctx context.Context) error {
	config, err := pgxpool.ParseConfig(c.DatabaseURL)
	if err != nil {
		return err
	}
	config.MaxConns = 16
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	if _, err := pool.Exec(ctx, "CREATE TABLE readings (series integer, at timestamptz, value double precision, PRIMARY KEY (series, at))"); err != nil {
		return err
	}
	var mu sync.Mutex
	series := map[[2]string]int32{}
	http.HandleFunc("POST /trends", func(w http.ResponseWriter, r *http.Request) {
		var trends []struct {
			Source, Device, Quantity, Unit, Kind, Resolution string
			Values                                           []struct {
				TS time.Time
				V  float64
			}
		}
		err := json.NewDecoder(r.Body).Decode(&trends)
		var rows [][]any
		mu.Lock()
		for _, t := range trends {
			name := [2]string{t.Source, t.Device}
			if series[name] == 0 {
				series[name] = int32(len(series) + 1) //nolint:gosec // a few hundred thousand
			}
			for _, v := range t.Values {
				rows = append(rows, []any{series[name], v.TS, v.V})
			}
		}
		mu.Unlock()
		if err == nil {
			_, err = pool.CopyFrom(r.Context(), pgx.Identifier{"readings"}, []string{"series", "at", "value"}, pgx.CopyFromRows(rows))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	})
	return (&http.Server{Addr: c.Listen, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}
