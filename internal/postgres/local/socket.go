package local

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const (
	superuser = "busbar"
	// port only names the socket: nothing listens on TCP.
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// socketDir is the server's working folder, the cluster, which only its owner can enter.
	socketDir = "."
	// maxSocketPath is macOS's limit; Linux allows four bytes more.
	maxSocketPath = 103
)

// socketURL returns the URL of the server whose socket lies in dir.
func socketURL(dir string) (string, error) {
	// Clients read a comma as the start of a second host.
	if len(filepath.Join(dir, socketName)) > maxSocketPath || strings.Contains(dir, ",") {
		var err error
		if dir, err = shortLink(dir); err != nil {
			return "", fmt.Errorf("make a short path to the socket: %w", err)
		}
	}
	host := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(dir)) // psql takes "+" literally
	return fmt.Sprintf("postgres://%s@/postgres?host=%s&port=%s&sslmode=disable", superuser, host, port), nil
}

// shortLink returns a symbolic link to dir that no other user can redirect.
func shortLink(dir string) (string, error) {
	links := fmt.Sprintf("/tmp/busbar-%d", os.Geteuid()) // TMPDIR can itself be too long
	if err := os.Mkdir(links, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(links)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(ownerOf(info).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a private folder of this user: remove it, or choose a data folder with a shorter path", links)
	}
	sum := sha256.Sum256([]byte(dir))
	link := fmt.Sprintf("%s/%x", links, sum[:12])
	if err := os.Symlink(dir, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}
