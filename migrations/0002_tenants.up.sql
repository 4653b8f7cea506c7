CREATE TABLE tenants (
    id         uuid PRIMARY KEY,
    name       text NOT NULL,
    created_at timestamptz NOT NULL,
    origins    text[] NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX tenants_name ON tenants (lower(name));
-- It owns what the operator keeps for all tenants.
INSERT INTO tenants VALUES ('00000000-0000-0000-0000-000000000001', 'Installation', now());

CREATE TABLE users (
    id            uuid PRIMARY KEY,
    email         text NOT NULL UNIQUE CHECK (email = lower(email)),
    password_hash text NOT NULL, -- empty for a user without a password
    operator      boolean NOT NULL,
    created_at    timestamptz NOT NULL
);

-- Who a user is at an OpenID Connect provider.
CREATE TABLE identities (
    issuer  text NOT NULL,
    subject text NOT NULL,
    user_id uuid NOT NULL REFERENCES users,
    PRIMARY KEY (issuer, subject),
    UNIQUE (user_id, issuer)
);

CREATE TABLE memberships (
    tenant_id uuid NOT NULL REFERENCES tenants,
    user_id   uuid NOT NULL REFERENCES users,
    role      text NOT NULL CHECK (role IN ('admin', 'viewer')),
    PRIMARY KEY (tenant_id, user_id)
);
CREATE INDEX memberships_user ON memberships (user_id);

-- An invitation without a tenant is the set-up link of a new installation.
CREATE TABLE invitations (
    id         uuid PRIMARY KEY,
    token_hash bytea NOT NULL UNIQUE,
    tenant_id  uuid REFERENCES tenants,
    email      text NOT NULL,
    role       text NOT NULL CHECK (role IN ('admin', 'viewer')),
    expires_at timestamptz NOT NULL,
    UNIQUE (tenant_id, email)
);

CREATE TABLE sessions (
    token_hash bytea PRIMARY KEY,
    user_id    uuid NOT NULL REFERENCES users,
    tenant_id  uuid REFERENCES tenants,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_user ON sessions (user_id);

CREATE TABLE api_keys (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL REFERENCES tenants,
    name         text NOT NULL,
    access       text NOT NULL,
    hint         text NOT NULL,
    token_hash   bytea NOT NULL UNIQUE,
    created_at   timestamptz NOT NULL,
    last_used_at timestamptz
);
CREATE INDEX api_keys_tenant ON api_keys (tenant_id);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is not allowed', TG_OP, TG_TABLE_NAME;
END $$;

-- Who changed what. An id begins with the entry's time.
CREATE TABLE activity (
    tenant_id  uuid NOT NULL REFERENCES tenants,
    id         uuid NOT NULL,
    at         timestamptz NOT NULL,
    actor_kind text NOT NULL,
    actor_id   uuid,
    actor      text NOT NULL,
    address    text NOT NULL,
    action     text NOT NULL,
    route      text NOT NULL,
    record     text NOT NULL,
    detail     text NOT NULL,
    fields     text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX activity_actor ON activity (tenant_id, actor, id);
CREATE INDEX activity_action ON activity (tenant_id, action, id);
CREATE INDEX activity_actor_action ON activity (tenant_id, actor, action, id);
CREATE INDEX activity_record ON activity (tenant_id, record, id) WHERE record <> '';
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON activity
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER pruned_only BEFORE DELETE ON activity
    FOR EACH STATEMENT WHEN (current_setting('busbar.pruning', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION refuse_change();

CREATE TABLE throttles (
    key_hash  bytea PRIMARY KEY,
    count     integer NOT NULL,
    resets_at timestamptz NOT NULL
);

-- The running Busbars, each of which renews its row.
CREATE TABLE processes (
    id         uuid PRIMARY KEY,
    host       text NOT NULL,
    pid        integer NOT NULL,
    role       text NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at    timestamptz NOT NULL
);

CREATE TABLE leases (
    name       text PRIMARY KEY,
    holder     uuid NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The picture above a tenant's name on its customers' pages. Its id is in its public address, and changes with each upload.
CREATE TABLE logos (
    tenant_id  uuid PRIMARY KEY REFERENCES tenants,
    id         uuid NOT NULL UNIQUE,
    png        bytea NOT NULL
);
