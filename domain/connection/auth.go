package connection

import "time"

// Auth says how calls are authenticated.
type Auth struct {
	Type              AuthType      `json:"type"`
	Header            string        `json:"header"`
	Query             string        `json:"query"`
	Prefix            string        `json:"prefix"`
	Login             *Endpoint     `json:"login"`
	Token             string        `json:"token"`
	Lifetime          time.Duration `json:"lifetime"`
	Scope             string        `json:"scope"`
	ClientCertificate bool          `json:"clientCertificate"`
}

// AuthType is an authentication scheme.
type AuthType string

// The schemes. Without one, calls carry no credentials.
const (
	APIKey       AuthType = "api-key"
	Basic        AuthType = "basic"
	Bearer       AuthType = "bearer"
	Login        AuthType = "login" // a call that the definition spells out gives a session's token
	OAuthClient  AuthType = "oauth2-client"
	OAuthRefresh AuthType = "oauth2-refresh"
	OAuthCode    AuthType = "oauth2-code" // one token for each customer
)

// The fields that the schemes read.
var (
	APIKeyField       = Field{Name: "apiKey", Label: "API key", Type: SecretField}
	UsernameField     = Field{Name: "username", Label: "User name"}
	PasswordField     = Field{Name: "password", Label: "Password", Type: SecretField}
	TokenField        = Field{Name: "token", Label: "Token", Type: SecretField}
	ClientIDField     = Field{Name: "clientId", Label: "Client ID"}
	ClientSecretField = Field{Name: "clientSecret", Label: "Client secret", Type: SecretField}
	RefreshTokenField = Field{Name: "refreshToken", Label: "Refresh token", Type: SecretField}

	CertificateField = Field{Name: "certificate", Label: "Client certificate and key", Type: KeyPairField, Help: "Both in PEM, one after the other."}
	AuthorityField   = Field{
		Name: "authority", Label: "Certificate authority", Type: CertificatesField, Optional: true,
		Help: "In PEM. Only if the provider's own certificate comes from a private authority.",
	}
)

// UsesTokenURL reports whether the scheme gets its tokens from the provider.
func (a Auth) UsesTokenURL() bool {
	return a.Type == OAuthClient || a.Type == OAuthRefresh || a.Type == OAuthCode
}

func (a Auth) fields() []Field {
	fields := map[AuthType][]Field{
		APIKey:       {APIKeyField},
		Basic:        {UsernameField, PasswordField},
		Bearer:       {TokenField},
		OAuthClient:  {ClientIDField, ClientSecretField},
		OAuthRefresh: {ClientIDField, ClientSecretField, RefreshTokenField},
		OAuthCode:    {ClientIDField, ClientSecretField},
	}[a.Type]
	if a.ClientCertificate {
		fields = append(fields, CertificateField, AuthorityField)
	}
	return fields
}
