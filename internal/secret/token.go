package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// NewToken returns 130 random bits as text that is safe in a URL.
func NewToken() string { return strings.ToLower(rand.Text()) }

// Hash returns the form in which a token is stored. Tokens are too random to
// guess, so unlike passwords they need no slow hash.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}
