// Package static embeds and serves the stylesheet, scripts and logo.
package static

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"
)

const prefix = "/static/"

//go:embed *.css *.js *.svg vendor
var files embed.FS

type asset struct {
	content []byte
	hash    string
}

var assets = sync.OnceValue(func() map[string]asset {
	byName := map[string]asset{}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := files.ReadFile(name)
		sum := sha256.Sum256(content)
		byName[name] = asset{content, hex.EncodeToString(sum[:8])}
		return err
	})
	if err != nil {
		panic(err) // Embedded files cannot fail to read.
	}
	return byName
})

// URL returns the address of an embedded file, such as "app.css". The address changes with the file's content.
func URL(name string) string {
	return prefix + name + "?v=" + assets()[name].hash
}

// Handler serves the files. Mount it at /static/ without stripping that prefix.
// Only an address with the current hash may be cached for good, so a replica
// on another release cannot leave a browser with the wrong content.
func Handler() http.Handler {
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, prefix)
		file, found := assets()[name]
		if !found {
			http.NotFound(w, r)
			return
		}
		caching := "no-cache"
		if r.URL.Query().Get("v") == file.hash {
			caching = "public, max-age=31536000, immutable"
		}
		w.Header().Set("Cache-Control", caching)
		w.Header().Set("ETag", `W/"`+file.hash+`"`) // Weak, because it covers every encoding.
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file.content))
	}))
}
