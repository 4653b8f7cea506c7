package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
)

// DefaultActivityDays is the default of Access.ActivityDays.
const DefaultActivityDays = 730

// Access holds the settings of sign-in and of the activity log.
type Access struct {
	OIDCIssuer       string `name:"oidc-issuer" placeholder:"URL" help:"The OpenID Connect provider for single sign-on, exactly as it names itself."`
	OIDCClientID     string `name:"oidc-client-id" placeholder:"ID" help:"Busbar's client id there."`
	OIDCClientSecret string `name:"oidc-client-secret" placeholder:"SECRET" help:"Its secret. Give it as the variable, which other users of the machine cannot see."`
	OIDCOnly         bool   `name:"oidc-only" help:"Turn passwords off."`
	ActivityDays     int    `default:"730" help:"For how many days the activity log keeps an entry."`
}

func (a Access) check() error {
	var errs []error
	if a.ActivityDays < 1 || a.ActivityDays > 36500 {
		errs = append(errs, errors.New("--activity-days must be from 1 to 36500"))
	}
	switch {
	case a.OIDCIssuer == "" && (a.OIDCOnly || a.OIDCClientID != "" || a.OIDCClientSecret != ""):
		errs = append(errs, errors.New("the other --oidc settings need --oidc-issuer"))
	case a.OIDCIssuer == "":
	case !isIssuer(a.OIDCIssuer):
		errs = append(errs, fmt.Errorf("--oidc-issuer must be an https address such as https://id.example.com/realms/staff, or http on loopback, not %q", a.OIDCIssuer))
	case a.OIDCClientID == "" || a.OIDCClientSecret == "":
		errs = append(errs, errors.New("--oidc-issuer needs --oidc-client-id and --oidc-client-secret"))
	}
	return errors.Join(errs...)
}

func isIssuer(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.RawQuery != "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
