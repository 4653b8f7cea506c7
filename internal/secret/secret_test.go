package secret_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/internal/secret"
)

func TestSealedValueOpensOnlyForItsKeyAndOwner(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "new", "encryption.key")
	key, err := secret.KeyFile(path)
	require.NoError(t, err)
	sealed := key.Seal("owner", []byte("token"))
	require.NotContains(t, string(sealed), "token")

	same, err := secret.KeyFile(path)
	require.NoError(t, err)
	plain, err := same.Open("owner", sealed)
	require.NoError(t, err)
	require.Equal(t, "token", string(plain))

	_, err = key.Open("someone else", sealed)
	require.Error(t, err)
	other, err := secret.ParseKey(secret.NewKeyText())
	require.NoError(t, err)
	_, err = other.Open("owner", sealed)
	require.Error(t, err)
	_, err = secret.ParseKey("too short")
	require.ErrorContains(t, err, "32 bytes")
}
