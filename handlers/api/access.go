package api

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/busbar-energy/busbar/domain/tenant"
	"github.com/busbar-energy/busbar/handlers/web"
	"github.com/busbar-energy/busbar/internal/fault"
)

const accessTag = "Access"

// TenantEntry is a tenant.
type TenantEntry struct {
	ID        uuid.UUID `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"createdAt"`
}

// TenantRequest is a new tenant.
type TenantRequest struct {
	Name  string `json:"name"`
	Email string `json:"email" doc:"The address of its first admin, who is invited"`
}

// NewTenant is a tenant with the two ways into it.
type NewTenant struct {
	TenantEntry
	Key        AccessKey  `json:"key"`
	Invitation Invitation `json:"invitation"`
}

// KeyRequest is a new API key.
type KeyRequest struct {
	Name   string        `json:"name"`
	Access tenant.Access `json:"access" enum:"read-only,read-write,push-only"`
}

// AccessKey is an API key.
type AccessKey struct {
	ID uuid.UUID `json:"id"`
	KeyRequest
	Hint       string    `json:"hint" doc:"The token's first characters"`
	CreatedAt  time.Time `json:"createdAt"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero" required:"false"`
	Token      string    `json:"token,omitempty" doc:"Only in the reply to the request that made it"`
}

// InvitationRequest is a new invitation.
type InvitationRequest struct {
	Email string      `json:"email"`
	Role  tenant.Role `json:"role" enum:"admin,viewer"`
}

// Invitation is a one-time link into a tenant.
type Invitation struct {
	ID uuid.UUID `json:"id"`
	InvitationRequest
	ExpiresAt time.Time `json:"expiresAt"`
	URL       string    `json:"url,omitempty" doc:"Hand it on. Only in the reply to the request that made it"`
}

// User is a member of the tenant.
type User struct {
	ID    uuid.UUID   `json:"id"`
	Email string      `json:"email"`
	Role  tenant.Role `json:"role"`
}

// UserChange is all that can change in a member.
type UserChange struct {
	Role tenant.Role `json:"role" enum:"admin,viewer"`
}

func toTenant(t tenant.Tenant) TenantEntry { return TenantEntry{t.ID, t.Name, t.CreatedAt} }

func toKey(k tenant.Key) AccessKey {
	return AccessKey{k.ID, KeyRequest{k.Name, k.Access}, k.Hint, k.CreatedAt, k.LastUsedAt, k.Token}
}

func toUser(m tenant.Membership) User { return User{m.UserID, m.Email, m.Role} }

// Access registers the routes of tenants, keys, invitations and users.
func (a *API) Access(tenants *tenant.Service, publicURL string) {
	toInvitation := func(inv tenant.Invitation) Invitation {
		return Invitation{inv.ID, InvitationRequest{inv.Email, inv.Role}, inv.ExpiresAt, inv.URL(publicURL)}
	}
	a.only(operatorKeys).tenantRoutes(tenants, toInvitation)
	a.managing().keyRoutes(tenants)
	a.managing().only(tenantKeys).invitationRoutes(tenants, toInvitation)
	a.managing().only(tenantKeys).userRoutes(tenants)
}

func (a *API) tenantRoutes(tenants *tenant.Service, toInvitation func(tenant.Invitation) Invitation) {
	route(a, accessTag, "GET /tenants", "List tenants", func(ctx context.Context, _ tenant.ID, in *ByName) (List[TenantEntry], error) {
		all, err := tenants.List(ctx)
		if err != nil {
			return List[TenantEntry]{}, err
		}
		return slice(named(all, in.Name, func(t tenant.Tenant) string { return t.Name }), in.Paging, func(t tenant.Tenant) string { return t.ID.String() }, toTenant)
	})
	route(a, accessTag, "POST /tenants", "Create a tenant", func(ctx context.Context, _ tenant.ID, in *struct{ Body TenantRequest }) (NewTenant, error) {
		t, key, inv, err := tenants.Provision(ctx, in.Body.Name, in.Body.Email)
		note := web.NoteOf(ctx)
		note.Tenants, note.Detail = append(note.Tenants, t.ID), t.Name+", with the key "+key.Label()+" and an invitation for "+inv.Email
		return NewTenant{toTenant(t), toKey(key), toInvitation(inv)}, err
	})
}

// keyRoutes need a read-write key, which has all that it can give: a new key belongs to the same tenant.
func (a *API) keyRoutes(tenants *tenant.Service) {
	name := func(k tenant.Key) string { return k.Name }
	route(a, accessTag, "GET /keys", "List API keys", func(ctx context.Context, t tenant.ID, in *ByName) (List[AccessKey], error) {
		all, err := tenants.Keys(ctx, t)
		if err != nil {
			return List[AccessKey]{}, err
		}
		return slice(named(all, in.Name, name), in.Paging, func(k tenant.Key) string { return k.ID.String() }, toKey)
	})
	route(a, accessTag, "POST /keys", "Create an API key", func(ctx context.Context, t tenant.ID, in *struct{ Body KeyRequest }) (AccessKey, error) {
		all, err := tenants.Keys(ctx, t)
		if err != nil {
			return AccessKey{}, err
		}
		if in.Body.Name != "" && len(named(all, in.Body.Name, name)) > 0 {
			return AccessKey{}, fault.OnField(fault.Conflict, "name", "a key of this name exists")
		}
		key, err := tenants.IssueKey(ctx, t, in.Body.Name, in.Body.Access)
		web.NoteOf(ctx).Detail = key.Label()
		return toKey(key), err
	})
	route(a, accessTag, "DELETE /keys/{id}", "Revoke an API key", func(ctx context.Context, t tenant.ID, in *ByID) (AccessKey, error) {
		key, err := tenants.RevokeKey(ctx, t, in.id())
		web.NoteOf(ctx).Detail = key.Label()
		return toKey(key), err
	})
}

func (a *API) invitationRoutes(tenants *tenant.Service, toInvitation func(tenant.Invitation) Invitation) {
	route(a, accessTag, "GET /invitations", "List open invitations", func(ctx context.Context, t tenant.ID, in *Paging) (List[Invitation], error) {
		open, err := tenants.Invitations(ctx, t)
		if err != nil {
			return List[Invitation]{}, err
		}
		return slice(open, *in, func(inv tenant.Invitation) string { return inv.ID.String() }, toInvitation)
	})
	route(a, accessTag, "POST /invitations", "Invite a user", func(ctx context.Context, t tenant.ID, in *struct{ Body InvitationRequest }) (Invitation, error) {
		inv, err := tenants.InviteOnce(ctx, t, in.Body.Email, in.Body.Role)
		web.NoteOf(ctx).Detail = inv.Email
		return toInvitation(inv), err
	})
	route(a, accessTag, "DELETE /invitations/{id}", "Withdraw an invitation", func(ctx context.Context, t tenant.ID, in *ByID) (Invitation, error) {
		inv, err := tenants.Withdraw(ctx, t, in.id())
		web.NoteOf(ctx).Detail = inv.Email
		return toInvitation(inv), err
	})
}

func (a *API) userRoutes(tenants *tenant.Service) {
	route(a, accessTag, "GET /users", "List users", func(ctx context.Context, t tenant.ID, in *Paging) (List[User], error) {
		all, err := tenants.Members(ctx, t)
		if err != nil {
			return List[User]{}, err
		}
		return slice(all, *in, func(m tenant.Membership) string { return m.UserID.String() }, toUser)
	})
	route(a, accessTag, "PATCH /users/{id}", "Change the role of a user", func(ctx context.Context, t tenant.ID, in *struct {
		ByID
		Body UserChange
	}) (User, error) {
		m, err := tenants.SetRole(ctx, t, in.id(), in.Body.Role)
		web.NoteOf(ctx).Detail = m.Email
		return toUser(m), err
	})
	route(a, accessTag, "DELETE /users/{id}", "Remove a user", func(ctx context.Context, t tenant.ID, in *ByID) (User, error) {
		m, err := tenants.RemoveMember(ctx, t, in.id())
		web.NoteOf(ctx).Detail = m.Email
		return toUser(m), err
	})
}
