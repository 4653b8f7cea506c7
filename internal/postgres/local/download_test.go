package local

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// release packs wrappers of the installed programs the way a mirror serves them: a .txz in a .jar.
func release(t *testing.T) []byte {
	t.Helper()
	xz := exec.CommandContext(t.Context(), "xz", "-0")
	if xz.Err != nil {
		t.Skip("building a mirror needs xz")
	}
	var files, jar bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, name := range []string{"initdb", "postgres"} {
		script := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", filepath.Join(installed(t), name))
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/" + name, Mode: 0o700, Size: int64(len(script))}))
		_, err := io.WriteString(archive, script)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	packed := zip.NewWriter(&jar)
	entry, err := packed.Create("postgres.txz")
	require.NoError(t, err)
	xz.Stdin, xz.Stdout = &files, entry
	require.NoError(t, xz.Run())
	require.NoError(t, packed.Close())
	return jar.Bytes()
}

// mirror serves jar with the checksum of summed.
func mirror(t *testing.T, jar, summed []byte) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			_, _ = fmt.Fprintf(w, "%x", sha256.Sum256(summed))
			return
		}
		_, _ = w.Write(jar)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestDownload(t *testing.T) {
	t.Parallel()
	jar := release(t)
	bare := machine{cache: filepath.Join(publicDir(t), "cache")}
	opts := scratch(t.TempDir())
	missing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(missing.Close)

	for cause, url := range map[string]string{
		"downloads are turned off": NoMirror,
		"no version found":         missing.URL,
		"checksums do not match":   mirror(t, jar[1:], jar).URL,
		"not a valid zip file":     mirror(t, jar[:40], jar[:40]).URL,
	} {
		opts.Mirror = url
		_, err := start(t.Context(), opts, bare)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, installCommand(""))
	}

	opts.Mirror = mirror(t, jar, jar).URL
	server := mustStart(t, opts, bare)
	require.Equal(t, "kept", ask(t, server.URL, write))
	require.NoError(t, server.Stop())

	opts.Mirror = NoMirror
	require.Equal(t, "kept", ask(t, mustStart(t, opts, bare).URL, read), "the download is kept")
}
