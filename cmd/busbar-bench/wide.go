package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

type wideCommand struct {
	Permissions int            `default:"1000000" help:"At the large size, with all else in proportion. The usual size is a tenth."`
	Keep        string         `placeholder:"DIR" help:"Keep the filled databases in this folder, or use those that are there."`
	Only        *regexp.Regexp `placeholder:"REGEXP" help:"Time only what matches."`
	Skip        *regexp.Regexp `placeholder:"REGEXP" help:"Do not time what matches."`
}

// The headings of the table.
const (
	pages    = "Lists and details"
	reports  = "Exports and reports of all a tenant's data, which have ten times the work to do"
	changing = "Changes"
	programs = "Commands"
)

// mostRatio is how much longer a list or detail may take at ten times the data.
const mostRatio = 2

// trial is one thing that is timed at both sizes.
type trial struct {
	heading, name string
	run           func(ctx context.Context, at *site) error

	times [2]time.Duration // the shortest
	err   error
}

func (t *trial) ratio() float64 { return t.times[1].Seconds() / t.times[0].Seconds() }

// measure lets the sizes take turns, so that other work on the machine hits both. A slow trial has fewer rounds.
func (t *trial) measure(ctx context.Context, sites [2]*site) {
	for _, at := range sites { // so that no rate limit is reached
		_, err := at.db.ExecContext(ctx, "DELETE FROM throttles")
		t.err = cmp.Or(t.err, err)
	}
	for round, began := 0, time.Now(); round < 30 && t.err == nil; round++ {
		if spent := time.Since(began); spent > 5*time.Second || round >= 7 && spent > 300*time.Millisecond {
			return
		}
		for i, at := range sites {
			start := time.Now()
			t.err = cmp.Or(t.err, t.run(ctx, at))
			if took := time.Since(start); round == 0 || took < t.times[i] {
				t.times[i] = took
			}
		}
	}
}

func (c wideCommand) Run(ctx context.Context) error {
	if c.Permissions < 10_000 {
		return errors.New("--permissions must be at least 10000")
	}
	return withRig(ctx, func(r *rig) error {
		dir, err := filepath.Abs(cmp.Or(c.Keep, r.dir))
		if err != nil {
			return err
		}
		dirs := [2]string{filepath.Join(dir, "usual"), filepath.Join(dir, "large")}
		filled := filepath.Join(dir, fmt.Sprint("filled-", c.Permissions))
		if _, err := os.Stat(filled); err != nil {
			if err := fillSites(ctx, r, dirs, c.Permissions); err != nil {
				return err
			}
			if err := os.WriteFile(filled, nil, 0o600); err != nil {
				return err
			}
		}
		return withSite(ctx, r, dirs[0], func(usual *site) error {
			return withSite(ctx, r, dirs[1], func(large *site) error { return c.compare(ctx, r, [2]*site{usual, large}) })
		})
	})
}

func (c wideCommand) compare(ctx context.Context, r *rig, sites [2]*site) error {
	trials, err := requestTrials(ctx, sites[0])
	if err != nil {
		return err
	}
	trials = slices.DeleteFunc(append(trials, commandTrials(r)...), func(t *trial) bool {
		return c.Only != nil && !c.Only.MatchString(t.name) || c.Skip != nil && c.Skip.MatchString(t.name)
	})
	for _, heading := range []string{pages, reports, changing, programs} {
		var timed []*trial
		for _, t := range trials {
			if t.heading != heading {
				continue
			}
			if t.measure(ctx, sites); t.err == nil {
				timed = append(timed, t)
			}
		}
		printTrials(heading, timed)
	}
	fmt.Println("\nNot timed")
	for _, t := range trials {
		if t.err != nil {
			fmt.Printf("  %s: %v\n", t.name, t.err)
		}
	}
	return ctx.Err()
}

func printTrials(heading string, trials []*trial) {
	slices.SortFunc(trials, func(a, b *trial) int { return cmp.Compare(b.ratio(), a.ratio()) })
	fmt.Printf("\n%s (%d)\n   ratio   usual ms   large ms\n", heading, len(trials))
	for _, t := range trials {
		mark := " "
		if heading == pages && t.ratio() > mostRatio {
			mark = "!"
		}
		fmt.Printf("%s %6.2f %10.2f %10.2f  %s\n", mark, t.ratio(), t.times[0].Seconds()*1000, t.times[1].Seconds()*1000, t.name)
	}
}
