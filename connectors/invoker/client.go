package invoker

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"sync"
	"time"

	"github.com/busbar-energy/busbar/domain/connection"
)

// clients holds an HTTP client for each client certificate, and one for all targets without.
type clients struct {
	guard Guard
	byTLS sync.Map
}

func (c *clients) of(target *connection.Target, foreign bool) (*http.Client, error) {
	var pair, authority string
	if target.Provider.Auth.ClientCertificate && !foreign {
		pair, authority = target.Value(connection.CertificateField), target.Value(connection.AuthorityField)
	}
	key := sha256.Sum256([]byte(pair + "\x00" + authority))
	if client, ok := c.byTLS.Load(key); ok {
		return client.(*http.Client), nil
	}
	config := trusting(authority)
	if pair != "" {
		certificate, err := tls.X509KeyPair([]byte(pair), []byte(pair))
		if err != nil {
			return nil, &connection.Failure{Message: "the client certificate cannot be read; enter it again"}
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	client, _ := c.byTLS.LoadOrStore(key, &http.Client{
		// No proxy from the environment: the guard would see only the proxy's address.
		Transport: &http.Transport{
			DialContext: c.guard.DialContext, TLSClientConfig: config, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 10 * time.Second,
			MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 256 << 10,
		},
		CheckRedirect: checkRedirect,
	})
	return client.(*http.Client), nil
}

// trusting returns TLS settings that trust these certificates, or without any the system's.
func trusting(authority string) *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(authority))
	}
	return config
}

// checkRedirect makes a redirect the final reply if it would take credentials elsewhere, or turn a POST into a GET. Any other needs quota.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > 5 || next.Method != via[0].Method || connection.Origin(next.URL) != connection.Origin(via[0].URL) || leavesBase(via[0].Context(), next.URL) {
		return http.ErrUseLastResponse
	}
	return next.Context().Value(tallyKey{}).(*tally).redirect(next.Context(), next.URL)
}

func (c *clients) closeIdle() {
	for _, client := range c.byTLS.Range {
		client.(*http.Client).CloseIdleConnections()
	}
}
