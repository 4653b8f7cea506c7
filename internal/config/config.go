// Package config declares each setting once. The tags drive the flags, their
// BUSBAR_* variables, the help text and docs/configuration.md.
package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// Storage says where the data is. Every command that needs the database has these settings.
type Storage struct {
	DatabaseURL    string `env:"BUSBAR_DATABASE_URL,DATABASE_URL" placeholder:"URL" help:"PostgreSQL to use. Without it, Busbar runs its own in the data folder."`
	DataDir        string `placeholder:"DIR" help:"The data folder. Default: busbar (for the demo, busbar-demo) in $$XDG_DATA_HOME or ~/.local/share."`
	PostgresMirror string `placeholder:"URL" help:"Mirror to download PostgreSQL from if none is installed, or 'none' to forbid that."`
}

// UseDefaultDir sets DataDir, unless it was given, to the named folder in the user's data home.
func (s *Storage) UseDefaultDir(name string) error {
	if s.DataDir != "" {
		return nil
	}
	base := os.Getenv("XDG_DATA_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("give --data-dir, as there is no home folder: %w", err)
		}
		base = filepath.Join(home, ".local", "share")
	}
	s.DataDir = filepath.Join(base, name)
	return nil
}

// Server holds the settings of serve and demo.
type Server struct {
	Storage
	Access
	Listen            string        `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Address to listen on."`
	PublicURL         string        `placeholder:"URL" help:"Where users and customers reach Busbar. Links, callbacks and the cookie's Secure flag follow it. Default: the listening address."`
	Role              Role          `default:"all" enum:"all,web,worker" placeholder:"ROLE" help:"web serves pages and the API, worker does the background work, all does both."`
	TrustedProxy      []Network     `placeholder:"CIDR" help:"Addresses or ranges of reverse proxies. X-Forwarded-For counts only from these."`
	MetricsListen     string        `placeholder:"HOST:PORT" help:"Address at which Prometheus reads /metrics, without a password. Default: none."`
	EncryptionKey     string        `placeholder:"BASE64" help:"32 bytes that encrypt credentials. Default: encryption.key in the data folder, made at the first start."`
	AllowAddress      []string      `placeholder:"HOST:PORT" help:"Private or plain-HTTP addresses that Busbar may call."`
	PermissionTimeout time.Duration `default:"168h" placeholder:"DURATION" help:"How long a permission request waits for the customer."`
	PushBacklog       int           `default:"10000000" help:"How many pushed values of one tenant may wait to be stored before it gets 429."`
	CzechPrices       bool          `default:"true" negatable:"" help:"Connect the installation to OTE and the Czech National Bank, unless it already is."`
	Bucket            string        `placeholder:"NAME" help:"Google Cloud Storage bucket for new files. Default: they are kept in PostgreSQL."`
	BucketCredentials string        `placeholder:"FILE" help:"JSON key of the service account that reaches the bucket, and those of earlier files."`
	BucketEndpoint    string        `placeholder:"URL" help:"An emulator to call in place of Google Cloud Storage."`
	SMTP              SMTP          `embed:"" prefix:"smtp-"`
	LogLevel          slog.Level    `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. Requests are logged at debug."`
	LogFormat         string        `default:"text" enum:"text,json" placeholder:"FORMAT" help:"text or json."`
}

// Validate reports all bad settings together.
func (s *Server) Validate() error {
	errs := []error{checkAddress("--listen", s.Listen), CheckOrigin("--public-url", s.PublicURL), s.checkBucket(), s.checkRole(), s.check(), s.SMTP.check(s.AllowAddress)}
	if s.MetricsListen != "" {
		errs = append(errs, checkAddress("--metrics-listen", s.MetricsListen))
	}
	for _, address := range s.AllowAddress {
		errs = append(errs, checkAddress("--allow-address", address))
	}
	if s.PermissionTimeout < time.Minute {
		errs = append(errs, errors.New("--permission-timeout must be at least 1m"))
	}
	return errors.Join(errs...)
}

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]$`)

func (s *Server) checkBucket() error {
	switch {
	case s.Bucket != "" && !bucketName.MatchString(s.Bucket):
		return fmt.Errorf("--bucket must be a bucket's name alone, such as my-replies, not %q", s.Bucket)
	case s.Bucket != "" && !s.ReachesBuckets():
		return errors.New("--bucket needs --bucket-credentials")
	}
	return CheckOrigin("--bucket-endpoint", s.BucketEndpoint)
}

// ReachesBuckets reports whether the settings give a way to an object store.
func (s *Server) ReachesBuckets() bool { return s.BucketCredentials != "" || s.BucketEndpoint != "" }

func checkAddress(flag, address string) error {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return fmt.Errorf("%s must be HOST:PORT, such as 127.0.0.1:8080, not %q", flag, address)
	}
	return nil
}

// CheckOrigin accepts an empty value, or a web address without a path.
func CheckOrigin(flag, value string) error {
	u, err := url.Parse(value)
	if value == "" || (err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && len(u.Path) <= 1 && u.RawQuery == "") {
		return nil
	}
	return fmt.Errorf("%s must be a web address without a path, such as https://busbar.example.com, not %q", flag, value)
}

// Logger returns a logger by the settings.
func (s *Server) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
