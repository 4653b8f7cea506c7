package connection

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/internal/fault"
)

const (
	signingPrefix = "whsec_"
	// signingOverlap is how long a signing secret still signs after it was replaced.
	signingOverlap = 24 * time.Hour
	// maxFormerSecrets bounds the signatures of a request.
	maxFormerSecrets = 4
)

// formerSecret is a signing secret that has been replaced.
type formerSecret struct {
	Value string
	Until time.Time
}

func newSigningSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return signingPrefix + base64.StdEncoding.EncodeToString(key)
}

// signingKey returns the bytes of a signing secret, or nil if it is malformed.
func signingKey(secret string) []byte {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, signingPrefix))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil
	}
	return key
}

// SigningField returns the name of the field that holds the provider's signing secret, or "".
func (p Provider) SigningField() string {
	if i := slices.IndexFunc(p.Fields, func(f Field) bool { return f.Type == SigningField }); i >= 0 {
		return p.Fields[i].Name
	}
	return ""
}

// formerAfter returns the secrets that still sign beside the current one, newest first.
func (old sealedFields) formerAfter(field, current string, now time.Time) []formerSecret {
	former := append([]formerSecret{{old.Values[field], now.Add(signingOverlap)}}, old.Former...)
	former = slices.DeleteFunc(former, func(f formerSecret) bool { return f.Value == "" || f.Value == current || !f.Until.After(now) })
	return former[:min(len(former), maxFormerSecrets)]
}

// SigningKeys returns the keys that sign a request at this time, newest first.
func (t *Target) SigningKeys(now time.Time) [][]byte {
	keys := [][]byte{signingKey(t.Secrets[t.Provider.SigningField()])}
	for _, f := range t.former {
		if f.Until.After(now) {
			keys = append(keys, signingKey(f.Value))
		}
	}
	return keys
}

// RotateSecret gives a connection a new signing secret, which it returns as NewSecret.
func (s *Service) RotateSecret(ctx context.Context, t tenant.ID, id uuid.UUID) (Connection, error) {
	target, err := s.Open(ctx, t, id)
	if err != nil {
		return Connection{}, err
	}
	field, secret := target.Provider.SigningField(), newSigningSecret()
	if field == "" {
		return Connection{}, fault.New(fault.Conflict, "this connection has no signing secret")
	}
	c, err := s.Update(ctx, t, id, Edit{Values: Values{field: secret}})
	c.NewSecret = secret
	return c, err
}
