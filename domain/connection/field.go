package connection

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/busbar-energy/busbar/internal/calendar"
	"github.com/busbar-energy/busbar/internal/fault"
	"github.com/busbar-energy/busbar/internal/mapping"
)

// FieldType says how a field is entered and checked.
type FieldType string

// The field types. The empty type is plain text.
const (
	URLField    FieldType = "url"
	SecretField FieldType = "secret" // encrypted, and never shown again
	SelectField FieldType = "select"
	ZoneField   FieldType = "timezone"
	// AddressField is one or more HOST:PORT, for a protocol other than HTTP.
	AddressField FieldType = "address"
	// ConditionField is a jq expression that holds or does not.
	ConditionField FieldType = "condition"

	KeyPairField      FieldType = "key-pair" // a secret: a certificate and its key, in PEM
	CertificatesField FieldType = "certificates"
	// SigningField is a secret that signs requests and is never sent. One is made if none is given.
	SigningField FieldType = "signing-secret"
	// ServiceAccountField is a secret: the JSON key file of a Google service account.
	ServiceAccountField FieldType = "service-account"
)

// Field is one input of a provider's connection form.
type Field struct {
	Name     string            `json:"name"`
	Label    string            `json:"label"`
	Type     FieldType         `json:"type,omitempty"`
	Help     string            `json:"help,omitempty"`
	Optional bool              `json:"optional,omitempty"`
	Default  string            `json:"default,omitempty"`
	Options  []string          `json:"options,omitempty"`
	Table    map[string]Values `json:"table,omitempty"` // more values for each option
	// Pattern is a regular expression for the whole value, which Help puts into words.
	Pattern string `json:"pattern,omitempty"`
}

// Secret reports whether the field's value is a credential.
func (f Field) Secret() bool {
	return f.Type == SecretField || f.Type == KeyPairField || f.Type == SigningField || f.Type == ServiceAccountField
}

// Values are the values of fields, by name.
type Values map[string]string

func (f Field) check(checks *fault.Checks, value string) {
	checks.Optional(f.Name, value, 16<<10)
	switch {
	case value == "":
		checks.Require(f.Optional, f.Name, "must not be blank")
	case f.Pattern != "":
		matches, _ := regexp.MatchString("^(?:"+f.Pattern+")$", value)
		checks.Require(matches, f.Name, "does not have the right form")
	case f.Type == URLField:
		checks.Require(IsWebURL(value), f.Name, "must be a web address such as https://example.com/path")
	case f.Type == AddressField:
		checks.Require(len(Addresses(value)) > 0 && !slices.ContainsFunc(Addresses(value), notAddress), f.Name, "must be HOST:PORT, such as example.com:993")
	case f.Type == ConditionField:
		err := mapping.Check(value)
		checks.Require(err == nil, f.Name, `must be a jq condition such as .data.status == "ACCEPTED": %v`, err)
	case f.Type == SelectField:
		checks.Require(slices.Contains(f.Options, value), f.Name, "must be one of %s", strings.Join(f.Options, ", "))
	case f.Type == KeyPairField:
		_, err := tls.X509KeyPair([]byte(value), []byte(value))
		checks.Require(err == nil, f.Name, "must be a certificate and its unencrypted key, in PEM")
	case f.Type == SigningField:
		checks.Require(signingKey(value) != nil, f.Name, "must be whsec_ and 24 to 64 bytes in Base64; leave it empty to have one made")
	case f.Type == ServiceAccountField:
		checks.Require(isServiceAccountKey(value), f.Name, "must be the whole JSON key file of a service account")
	case f.Type == CertificatesField:
		checks.Require(x509.NewCertPool().AppendCertsFromPEM([]byte(value)) && !strings.Contains(value, "PRIVATE KEY"), f.Name, "must be certificates in PEM")
	case f.Type == ZoneField:
		_, err := calendar.Zone(value)
		checks.Require(err == nil, f.Name, "must be a time zone such as America/New_York")
	}
}

func isServiceAccountKey(value string) bool {
	var key struct {
		Type  string `json:"type"`
		Email string `json:"client_email"`
		PEM   string `json:"private_key"`
	}
	err := json.Unmarshal([]byte(value), &key)
	block, _ := pem.Decode([]byte(key.PEM))
	return err == nil && key.Type == "service_account" && key.Email != "" && block != nil
}

// Addresses splits the value of an AddressField.
func Addresses(value string) []string {
	return strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) })
}

func notAddress(address string) bool {
	_, port, _ := net.SplitHostPort(address)
	_, err := strconv.ParseUint(port, 10, 16)
	return err != nil || !hostPattern.MatchString(address)
}

// Fill returns the checked values of some fields. Spaces do not count in a field that has a pattern.
func Fill(checks *fault.Checks, fields []Field, entered Values) Values {
	values := Values{}
	for _, f := range fields {
		if values[f.Name] = strings.TrimSpace(entered[f.Name]); f.Pattern != "" {
			values[f.Name] = strings.Join(strings.Fields(entered[f.Name]), "")
		}
		f.check(checks, values[f.Name])
	}
	return values
}

// merge lays entered values over the stored ones. A setting that is left out
// and a secret that is empty keep their value, but stored secrets are kept only
// for the hosts for which they were entered.
func (p Provider) merge(checks *fault.Checks, entered, oldSettings Values, old sealedFields) (Values, sealedFields) {
	for _, name := range slices.Sorted(maps.Keys(entered)) {
		checks.Require(slices.ContainsFunc(p.Fields, func(f Field) bool { return f.Name == name }), name, "is not a field of %s", p.Name)
	}
	settings := Values{}
	for _, f := range p.Fields {
		if !f.Secret() {
			value, given := entered[f.Name]
			if !given {
				value = oldSettings[f.Name]
			}
			settings[f.Name] = cmp.Or(strings.TrimSpace(value), f.Default)
			if i := slices.IndexFunc(f.Options, func(o string) bool { return strings.EqualFold(o, settings[f.Name]) }); i >= 0 {
				settings[f.Name] = f.Options[i]
			}
			f.check(checks, settings[f.Name])
		}
	}
	secrets := sealedFields{Values: Values{}, Origins: p.origins(settings)}
	for _, f := range p.Fields {
		if !f.Secret() {
			continue
		}
		value := strings.TrimSpace(strings.TrimPrefix(entered[f.Name], "\uFEFF"))
		if value == "" && old.Values[f.Name] != "" {
			checks.Require(old.Origins.Cover(secrets.Origins), f.Name, "must be entered again, as it would go to a new host")
			value = old.Values[f.Name]
		} else if value == "" && f.Type == SigningField {
			value = newSigningSecret()
			secrets.made = value
		}
		secrets.Values[f.Name] = value
		f.check(checks, value)
	}
	return settings, secrets
}

// sealedFields are a connection's secrets and the origins that they were entered for.
type sealedFields struct {
	Values  Values
	Origins Origins
	Former  []formerSecret

	made string // a signing secret that nobody has seen yet
}

// Origins are schemes with hosts and ports.
type Origins []string

// Cover reports whether all of others are among o.
func (o Origins) Cover(others Origins) bool {
	return !slices.ContainsFunc(others, func(origin string) bool { return !slices.Contains(o, origin) })
}
