package energinet

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/busbar-energy/busbar/connectors/invoker"
	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
)

const accessLifetime = 24 * time.Hour

// exchanges is the limit of an IP address. The provider has no credentials, so all connections count as one account.
var exchanges = []connection.Allowance{{Key: "token", Quotas: []connection.Quota{{Calls: 2, Per: time.Minute}}}}

// exchange trades a refresh token for an access token.
func (r *Region) exchange(ctx context.Context, target *connection.Target, a permission.Access, refresh string) (connection.Token, error) {
	token := connection.Token{Refresh: refresh, Expires: a.Now.Add(accessLifetime), Origins: target.Origins()}
	err := r.invoker.Do(ctx, target, invoker.Request{
		Operation: "get token", Path: []string{"token"}, Subject: a.Permission.ID, Bearer: refresh, Bodiless: true, Allowances: exchanges, Explain: explain,
		Read: func(reply invoker.Reply) error {
			var body struct {
				Result string `json:"result"`
				outcome
			}
			_ = json.Unmarshal(reply.Body, &body) // its error could quote a token; the checks below cover it
			if token.Access = body.Result; body.failed() {
				return failureOf(string(body.Code))
			} else if token.Access == "" {
				return &connection.Failure{Message: "the reply holds no access token", Temporary: true}
			}
			return nil
		},
	})
	return token, err
}

// post asks about some metering points, with req.Bearer or else with the permission's stored token.
func (r *Region) post(ctx context.Context, a permission.Access, req invoker.Request, points []string, read func(body []byte) error) (err error) {
	if req.Body, err = json.Marshal(map[string]map[string][]string{"meteringPoints": {"meteringPoint": points}}); err != nil {
		return err
	}
	req.Method, req.Subject, req.Header = http.MethodPost, a.Permission.ID, http.Header{"Content-Type": {"application/json"}}
	req.Explain, req.Read = explain, func(reply invoker.Reply) error {
		if invoker.NoData(reply.Body) != nil {
			return &connection.Failure{Message: "the reply holds no data, as in an outage", Temporary: true}
		}
		return read(reply.Body)
	}
	fresh := req.Bearer != ""
	req.Renew = func(ctx context.Context, old connection.Token) (connection.Token, error) {
		// Renewals leave one exchange a minute to customers who wait at the form.
		target := *a.Target
		target.Background, fresh = true, true
		return r.exchange(ctx, &target, a, old.Refresh)
	}
	err = r.invoker.Do(ctx, a.Target, req)
	if failure, ok := errors.AsType[*connection.Failure](err); ok && failure.Code == codeUnauthorized && !fresh {
		failure.Code = "" // only the refusal of a fresh token says that the consent is gone
	}
	return err
}
