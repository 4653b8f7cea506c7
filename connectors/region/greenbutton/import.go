package greenbutton

import (
	"cmp"
	"context"
	"net/url"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/permission"
	"github.com/busbar-energy/busbar/internal/fault"
)

// ImportFields returns what an authorization that was given elsewhere consists of.
func (*Region) ImportFields() []connection.Field {
	return []connection.Field{connection.RefreshTokenField, {Name: "subscription"}, {Name: "authorization", Optional: true}}
}

// token trades a callback's code for a token or, without a callback, an imported refresh token.
func (r *Region) token(ctx context.Context, a permission.Access, query url.Values) (connection.Token, error) {
	if query != nil {
		return r.invoker.Exchange(ctx, a.Target, a.Permission.ID, query.Get("code"), a.CallbackURL)
	}
	values := a.Input.Values
	token, err := r.invoker.Refresh(ctx, a.Target, a.Permission.ID, values[connection.RefreshTokenField.Name])
	if err != nil {
		return token, err
	}
	// Not every utility repeats these in the reply to a refresh.
	subscription := asURI(values["subscription"], "Subscription")
	token.Extra["resourceURI"] = cmp.Or(token.Extra["resourceURI"], subscription)
	token.Extra["authorizationURI"] = cmp.Or(token.Extra["authorizationURI"], asURI(values["authorization"], "Authorization"))
	if idIn(token.Extra["resourceURI"], "Subscription") != idIn(subscription, "Subscription") {
		return token, fault.New(fault.Invalid, "The refresh token belongs to another subscription.")
	}
	return token, nil
}

// asURI takes a resource's id or its URI.
func asURI(value, resource string) string {
	return "/" + resource + "/" + url.PathEscape(cmp.Or(idIn(value, resource), value))
}
