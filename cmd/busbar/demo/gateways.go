package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/cmd/busbar/app"
	"github.com/busbar-energy/busbar/connectors/sandbox/dexma"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/push"
	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
)

const gatewayZone = "Europe/Prague"

type trend struct {
	Source     string       `json:"source"`
	Device     string       `json:"device"`
	Quantity   string       `json:"quantity"`
	Unit       string       `json:"unit"`
	Kind       string       `json:"kind"`
	Resolution string       `json:"resolution"`
	Values     []trendValue `json:"values"`
}

type trendValue struct {
	At    time.Time `json:"ts"`
	Value float64   `json:"v"`
}

// filled returns the trend with some days of a workplace's use, which peaks at about so much in an hour.
func (t trend) filled(now time.Time, days int, peak float64) trend {
	step, total := map[string]time.Duration{"PT15M": 15 * time.Minute, "PT1H": time.Hour}[t.Resolution], 1000*peak
	for at := now.Truncate(time.Hour).AddDate(0, 0, -days).In(calendar.ZoneOrUTC(gatewayZone)); at.Add(step).Before(now); at = at.Add(step) {
		busy := max(math.Sin((float64(at.Hour())+float64(at.Minute())/60-5)/14*math.Pi), 0)
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			busy /= 4
		}
		used := peak * step.Hours() * (0.2 + 0.8*busy) * (1 + math.Sin(float64(at.Unix()))/10)
		value := used
		if t.Kind == "counter" {
			value, total = total, total+used
		}
		t.Values = append(t.Values, trendValue{at, math.Round(value*1000) / 1000})
	}
	return t
}

// fillGateways pushes two weeks from two gateways, of which one is forwarded, and a day from one that is not registered.
func fillGateways(ctx context.Context, a *app.App, t tenant.ID, key string) error {
	if _, err := ensureConnection(ctx, a, t, dexma.Provider, connection.Edit{Name: new("DEXMA")}); err != nil {
		return err
	}
	const mac = "02:00:5e:10:00:07"
	for _, source := range []push.Source{{Key: "bakery", MAC: mac, Token: dexma.Token(mac)}, {Key: "office"}} {
		source.TimeZone = gatewayZone
		if _, err := a.Pushes.Register(ctx, t, source); err != nil && fault.KindOf(err) != fault.Conflict {
			return err
		}
	}
	now := a.Now()
	body, err := json.Marshal([]trend{
		trend{"bakery", "main", "active_energy", "kWh", "counter", "PT15M", nil}.filled(now, 14, 48),
		trend{"bakery", "ovens", "active_energy", "Wh", "interval", "PT15M", nil}.filled(now, 14, 30_000),
		trend{"bakery", "gas", "gas_volume", "m3", "counter", "PT1H", nil}.filled(now, 14, 6),
		trend{"office", "main", "active_energy", "kWh", "interval", "PT15M", nil}.filled(now, 14, 22),
		trend{"office", "water", "water_volume", "l", "counter", "PT1H", nil}.filled(now, 14, 180),
		trend{"warehouse", "main", "active_energy", "kWh", "interval", "PT15M", nil}.filled(now, 1, 9),
	})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.LocalURL+"/trends", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusAccepted {
		return fmt.Errorf("POST /trends answered %s", res.Status)
	}
	return awaitIdle(ctx, a)
}
