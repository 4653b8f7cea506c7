package invoker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// login makes the definition's login call, and returns the session's token.
func (i *Invoker) login(ctx context.Context, target *connection.Target) (token connection.Token, err error) {
	auth := target.Provider.Auth
	req := NewRequest(target, *auth.Login, nil)
	req.Operation, req.forToken = cmp.Or(req.Operation, "log in"), true
	req.Read = func(reply Reply) error {
		if err := NoData(reply.Body); err != nil {
			return err
		}
		document := bytes.TrimSpace(bytes.TrimPrefix(reply.Body, []byte("\uFEFF")))
		if !json.Valid(document) { // plain text, such as a bare JWT
			document = []byte(`"` + escapeJSON(string(document)) + `"`)
		}
		found, _ := mapping.Run[string](ctx, auth.Token, document) // its error could quote the token; the check below covers it
		if len(found) != 1 || found[0] == "" {
			return errors.New("auth.token finds no token in it; the credentials may be wrong")
		}
		if token = (connection.Token{Access: found[0], Origins: target.Origins()}); auth.Lifetime > 0 {
			token.Expires = i.now().Add(auth.Lifetime)
		}
		return nil
	}
	err = i.Do(ctx, target, req)
	return token, err
}
