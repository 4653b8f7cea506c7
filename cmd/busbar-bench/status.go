package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/handlers/api"
)

type statusCommand struct {
	Permissions int `default:"100000" help:"One in a thousand could not be sent; the others are fulfilled."`
}

// windowView is the baseline: the table and view with which EDDIE's guide to building a region connector rebuilds requests from their events.
const windowView = `
CREATE SCHEMA foo_bar;
CREATE TABLE foo_bar.permission_event (
	dtype varchar(31) NOT NULL, id bigserial NOT NULL, event_created timestamp(6) WITH TIME ZONE, permission_id varchar(36) NOT NULL,
	connection_id text, data_need_id varchar(36), status text NOT NULL, data_start date, data_end date, granularity text, PRIMARY KEY (id));
CREATE FUNCTION foo_bar.coalesce2(anyelement, anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT COALESCE($1, $2)';
CREATE AGGREGATE foo_bar.firstval_agg(anyelement) (SFUNC = foo_bar.coalesce2, STYPE = anyelement);
CREATE VIEW foo_bar.permission_request AS
SELECT DISTINCT ON (permission_id) permission_id,
	foo_bar.firstval_agg(connection_id) OVER w AS connection_id,
	foo_bar.firstval_agg(data_need_id) OVER w AS data_need_id,
	foo_bar.firstval_agg(status) OVER w AS status,
	foo_bar.firstval_agg(data_start) OVER w AS data_start,
	foo_bar.firstval_agg(data_end) OVER w AS data_end,
	foo_bar.firstval_agg(granularity) OVER w AS granularity,
	MIN(event_created) OVER w AS created
FROM foo_bar.permission_event
WINDOW w AS (PARTITION BY permission_id ORDER BY event_created DESC)
ORDER BY permission_id, event_created`

func (c statusCommand) Run(ctx context.Context) error {
	return withDesk(ctx, func(_ *rig, d *desk) error {
		err := d.consent(ctx, 0)
		if err == nil {
			err = withCopier(ctx, d.db, c.fill)
		}
		if err != nil {
			return err
		}
		var theirs, ours []string
		view, err := median(3, func() error {
			var rows []map[string]any
			err := d.db.NewRaw("SELECT * FROM foo_bar.permission_request WHERE status = ?", permission.UnableToSend).Scan(ctx, &rows)
			theirs = theirs[:0]
			for _, row := range rows {
				theirs = append(theirs, fmt.Sprint(row["permission_id"]))
			}
			return err
		})
		if err != nil {
			return err
		}
		route, err := median(101, func() (err error) {
			ours, err = d.find(ctx, permission.UnableToSend)
			return err
		})
		if err != nil {
			return err
		}
		if slices.Reverse(ours); len(ours) == 0 || !slices.Equal(ours, theirs) {
			return fmt.Errorf("the API finds %d permissions and the view %d, which are not the same or none", len(ours), len(theirs))
		}
		fmt.Printf("status  finding the same %d of %d permissions takes the API %s, and the window view %s: ratio %.0f\n",
			len(ours), c.Permissions, route.Round(10*time.Microsecond), view.Round(time.Millisecond), view.Seconds()/route.Seconds())
		return nil
	})
}

// find returns the ids of all permissions with a status.
func (d *desk) find(ctx context.Context, status permission.Status) (ids []string, err error) {
	for after := new(""); after != nil && err == nil; {
		var page api.List[api.Permission]
		err = call(ctx, http.MethodGet, d.url+"/v1/permissions?status="+string(status)+"&after="+*after, d.key, nil, &page)
		for _, p := range page.Items {
			ids = append(ids, p.ID.String())
		}
		after = page.Next
	}
	return ids, err
}

// fill copies the one real permission, and gives the baseline the same events.
func (c statusCommand) fill(to *copier) {
	const unsent = "n % 1000 = 0"
	from := to.samples("real", "SELECT * FROM permissions", c.Permissions-1)
	to.copy("permissions", from, set{
		"id": "copy_id('permission', n)", "customer": "'customer-' || n", "due_at": "NULL", "version": "CASE WHEN " + unsent + " THEN 3 ELSE 5 END",
		"status": "CASE WHEN " + unsent + " THEN 'UNABLE_TO_SEND' ELSE 'FULFILLED' END", "ending": "CASE WHEN " + unsent + " THEN '' ELSE 'FULFILLED' END",
	})
	to.exec("CREATE TEMP TABLE history AS TABLE permission_events; ANALYZE history, permissions")
	to.copy("permission_events", "permissions p JOIN history s ON s.version <= p.version AND s.permission_id <> p.id", set{
		"permission_id": "p.id", "status": "CASE WHEN s.version = p.version THEN p.status ELSE s.status END",
	})
	to.exec("ANALYZE permission_events")
	to.exec(windowView)
	to.exec(`
		INSERT INTO foo_bar.permission_event (dtype, event_created, permission_id, status, connection_id, data_need_id, data_start, data_end, granularity)
		SELECT 'Event', at + e.version * interval '1 ms', id, e.status, CASE e.version WHEN 1 THEN customer END, CASE e.version WHEN 1 THEN need_id END,
			CASE e.version WHEN 2 THEN first_day END, CASE e.version WHEN 2 THEN last_day END, CASE e.version WHEN 2 THEN granularity END
		FROM permission_events e JOIN permissions ON id = permission_id ORDER BY id, e.version`)
}
