package utility

import (
	"time"

	"github.com/busbar-energy/busbar/connectors/sandbox/journal"
)

// Authorization is one customer's consent. Its three ids differ, as they do at most utilities.
type Authorization struct {
	ID             string    `json:"id"`
	Subscription   string    `json:"subscription"`
	RetailCustomer string    `json:"retailCustomer"`
	ClientID       string    `json:"clientId"`
	Household      string    `json:"household"`
	Account        string    `json:"account"`
	Scope          string    `json:"scope"` // as granted
	GrantedAt      time.Time `json:"grantedAt"`
	Revoked        bool      `json:"revoked"`
}

// links are the ESPI additions to an OAuth grant.
type links struct {
	Resource      string `json:"resourceURI,omitempty"`
	Authorization string `json:"authorizationURI,omitempty"`
	Customer      string `json:"customerResourceURI,omitempty"`
}

func (a Authorization) links(base string) links {
	return links{
		Resource:      base + "/Batch/Subscription/" + a.Subscription,
		Authorization: base + "/Authorization/" + a.ID,
		Customer:      base + "/Batch/RetailCustomer/" + a.RetailCustomer,
	}
}

// grant is an authorization with what the utility keeps to itself.
type grant struct {
	Authorization
	Terms       terms
	RedirectURI string
	Base        string // the API's address in the latest token reply
	Code        string // empty once it is spent
	// The previous refresh token works until the current one is used, so that a client that
	// died before storing the current one can ask again.
	Refresh, PreviousRefresh string
	AccessExpires            time.Time
}

// accessToken belongs to a customer, or to the client itself when Subscription is empty.
type accessToken struct {
	Value, ClientID, Subscription string
	Expires                       time.Time
}

// change is one atomic step: the new state of a grant, a new access token, or both.
type change struct {
	Grant *grant       `json:",omitempty"`
	Token *accessToken `json:",omitempty"`
}

// ledger holds the grants and tokens. Utility.mu guards it.
type ledger struct {
	journal *journal.Journal[change]
	grants  []grant // oldest first
	// The indexes into grants. Spent codes and refresh tokens stay, so check the grant found.
	bySubscription, byID, bySecret map[string]int
	tokens                         map[string]accessToken
}

func newLedger() ledger {
	return ledger{
		bySubscription: map[string]int{}, byID: map[string]int{}, bySecret: map[string]int{},
		tokens: map[string]accessToken{},
	}
}

// find returns a copy of the grant that one of the ledger's indexes has under key.
func (l *ledger) find(index map[string]int, key string) (grant, bool) {
	i, ok := index[key]
	if !ok || key == "" {
		return grant{}, false
	}
	return l.grants[i], true
}

func (l *ledger) commit(c change) error {
	if err := l.journal.Append(c); err != nil {
		return err
	}
	l.apply(c)
	return nil
}

func (l *ledger) apply(c change) {
	if c.Token != nil {
		l.tokens[c.Token.Value] = *c.Token
	}
	if g := c.Grant; g != nil {
		i, known := l.byID[g.ID]
		if !known {
			i = len(l.grants)
			l.grants = append(l.grants, grant{})
		}
		l.grants[i] = *g
		l.byID[g.ID], l.bySubscription[g.Subscription] = i, i
		l.bySecret[g.Code], l.bySecret[g.Refresh] = i, i
	}
}
