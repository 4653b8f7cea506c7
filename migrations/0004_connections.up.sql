-- One row: a value sealed with the encryption key, by which a wrong key is noticed.
CREATE TABLE installation (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    id        uuid NOT NULL,
    key_check bytea NOT NULL
);

-- What the operator has added to the built-in providers, or changed in them.
CREATE TABLE providers (
    id      text PRIMARY KEY,
    source  text NOT NULL,
    retired boolean NOT NULL
);

CREATE TABLE connections (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenants,
    provider_id   text NOT NULL,
    name          text NOT NULL,
    enabled       boolean NOT NULL,
    settings      jsonb NOT NULL,
    created_at    timestamptz NOT NULL,
    failing_since timestamptz,
    failure       text NOT NULL,

    -- Bookkeeping of its runs.
    due_at        timestamptz,
    turn          integer NOT NULL,
    running       boolean NOT NULL,
    failures      integer NOT NULL,
    progress      jsonb,
    ran_at        timestamptz,

    -- A lent connection takes its settings, secrets and token from one of the installation's.
    lent_by       uuid REFERENCES connections,
    withdrawn     boolean NOT NULL DEFAULT false,

    UNIQUE (tenant_id, id)
);
CREATE UNIQUE INDEX connections_name ON connections (tenant_id, lower(name));
CREATE UNIQUE INDEX connections_loans ON connections (lent_by, tenant_id) WHERE lent_by IS NOT NULL;
CREATE INDEX connections_due ON connections (due_at) WHERE due_at IS NOT NULL;

-- The owner is a connection or a permission.
CREATE TABLE credentials (
    owner_id uuid NOT NULL,
    kind     text NOT NULL,
    sealed   bytea NOT NULL,
    PRIMARY KEY (owner_id, kind)
);

-- One row for each attempt.
CREATE TABLE calls (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL,
    connection_id uuid NOT NULL,
    subject       uuid,
    trace_id      text,
    operation     text NOT NULL,
    attempt       integer NOT NULL,
    outcome       text NOT NULL CHECK (outcome IN ('succeeded', 'retried', 'failed', 'skipped')),
    cause         text NOT NULL,
    method        text NOT NULL,
    url           text NOT NULL,
    status        integer NOT NULL,
    started_at    timestamptz NOT NULL,
    duration      bigint NOT NULL, -- nanoseconds
    request       text NOT NULL,
    reply         text NOT NULL,
    reply_size    bigint NOT NULL,
    result        jsonb
);
CREATE INDEX calls_tenant ON calls (tenant_id, id);
CREATE INDEX calls_connection ON calls (connection_id, id);
CREATE INDEX calls_subject ON calls (subject, id) WHERE subject IS NOT NULL;
CREATE INDEX calls_trace ON calls (tenant_id, trace_id, id) WHERE trace_id IS NOT NULL;
CREATE INDEX calls_trouble ON calls (tenant_id, outcome, id) WHERE outcome <> 'succeeded';
CREATE INDEX calls_connection_trouble ON calls (connection_id, outcome, id) WHERE outcome <> 'succeeded';
CREATE INDEX calls_age ON calls (tenant_id, started_at);

CREATE TABLE call_retention (
    tenant_id uuid PRIMARY KEY REFERENCES tenants,
    days      integer NOT NULL
);

-- The recent calls that count against a quota. The key is a digest of the account at the provider, which tenants can share.
CREATE TABLE quota_uses (
    call       uuid NOT NULL,
    key        uuid NOT NULL,
    used_at    timestamptz NOT NULL, -- the latest moment at which the call can have reached the provider
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (call, key)
);
CREATE INDEX quota_uses_key ON quota_uses (key, used_at);
