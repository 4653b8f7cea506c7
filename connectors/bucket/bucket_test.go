package bucket_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/busbar-energy/busbar/connectors/bucket"
	"github.com/busbar-energy/busbar/internal/fault"
)

func TestOnlyTheKeyFileGivesCredentials(t *testing.T) {
	var asked atomic.Int64
	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer metadata.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())

	fake, err := fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true})
	require.NoError(t, err)
	fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "replies"})
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			assert.NotEmpty(t, r.FormValue("assertion"))
			_, _ = io.WriteString(w, `{"access_token": "granted", "token_type": "Bearer", "expires_in": 3600}`)
		case r.Header.Get("Authorization") == "Bearer granted":
			fake.HTTPHandler().ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer google.Close()

	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	key, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "busbar@example.com", "token_uri": google.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "key.json")
	require.NoError(t, os.WriteFile(path, key, 0o600))

	client, err := bucket.New(t.Context(), path, google.URL)
	require.NoError(t, err)
	require.NoError(t, client.Put(t.Context(), "replies", "a/b", strings.NewReader("reply")))
	var got strings.Builder
	require.NoError(t, client.Copy(t.Context(), &got, "replies", "a/b"))
	require.Equal(t, "reply", got.String())
	require.NoError(t, client.Delete(t.Context(), "replies", "never/there"))

	anonymous, err := bucket.New(t.Context(), "", google.URL)
	require.NoError(t, err)
	err = anonymous.Put(t.Context(), "replies", "a/c", strings.NewReader("reply"))
	require.Equal(t, fault.Unavailable, fault.KindOf(err))
	require.ErrorContains(t, err, "could not store the file in the bucket replies")
	require.Zero(t, asked.Load())

	require.NoError(t, os.WriteFile(path, []byte(`{"type": "authorized_user"}`), 0o600))
	_, err = bucket.New(t.Context(), path, google.URL)
	require.ErrorContains(t, err, "is not the JSON key of a service account")
}
