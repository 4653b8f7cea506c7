package local

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/stretchr/testify/require"
)

// release provides wrappers of the installed programs, with the modes of a fresh download.
func release(t *testing.T) embedded.ProviderFunc {
	t.Helper()
	dir := filepath.Join(publicDir(t), "release")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "bin"), 0o700))
	for _, name := range []string{"initdb", "postgres"} {
		script := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", filepath.Join(installed(t), name))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "bin", name), []byte(script), 0o700)) //nolint:gosec // a program
	}
	return func(context.Context, embedded.BinaryRequest) (*embedded.Installation, error) {
		return &embedded.Installation{Dir: dir, Release: func() error { return nil }}, nil
	}
}

func TestDownload(t *testing.T) {
	t.Parallel()
	bare := machine{cache: filepath.Join(publicDir(t), "cache")}
	opts := scratch(t.TempDir())
	missing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(missing.Close)
	forged := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "something else") }))
	t.Cleanup(forged.Close)

	for cause, url := range map[string]string{
		"downloads are turned off": NoMirror,
		"404":                      missing.URL,
		"SHA-256 mismatch":         forged.URL,
	} {
		opts.Mirror = url
		_, err := start(t.Context(), opts, bare)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, installCommand(""))
	}

	opts.Mirror, bare.provider = missing.URL, release(t)
	server := mustStart(t, opts, bare)
	require.Equal(t, "kept", ask(t, server.URL, write))
	require.NoError(t, server.Stop())

	opts.Mirror = NoMirror
	require.Equal(t, "kept", ask(t, mustStart(t, opts, bare).URL, read), "the download is kept")
}
