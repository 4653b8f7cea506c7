CREATE TABLE data_sources (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL REFERENCES tenants,
    key          text NOT NULL,
    match_key    text COLLATE "C" NOT NULL,
    mac          text NOT NULL,
    time_zone    text NOT NULL,
    created_at   timestamptz NOT NULL,
    last_seen_at timestamptz,
    UNIQUE (tenant_id, match_key)
) WITH (fillfactor = 50);
CREATE INDEX data_sources_list ON data_sources (tenant_id, id);
CREATE INDEX data_sources_search ON data_sources USING gin (suffixes(match_key), suffixes(mac)) WITH (gin_pending_list_limit = 64);

-- Requests that were acknowledged and are yet to be stored. Those that committed together share a row.
CREATE TABLE push_inbox (
    id          bigint GENERATED ALWAYS AS IDENTITY,
    tenant_id   uuid NOT NULL,
    received_at timestamptz NOT NULL,
    total       integer NOT NULL,   -- of values
    counts      integer[] NOT NULL, -- the values of each request
    data        bytea NOT NULL,     -- see domain/push/compact.go
    PRIMARY KEY (tenant_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
ALTER TABLE push_inbox ALTER data SET STORAGE EXTERNAL; -- it would hardly compress

CREATE TABLE push_receipts (
    tenant_id   uuid NOT NULL,
    id          bigint NOT NULL,
    received_at timestamptz NOT NULL,
    stored_at   timestamptz NOT NULL,
    counts      integer[] NOT NULL,
    PRIMARY KEY (tenant_id, id)
);
CREATE INDEX push_receipts_age ON push_receipts USING brin (stored_at);

-- The trends of one unknown source in one row of the inbox.
CREATE TABLE push_parked (
    tenant_id   uuid NOT NULL,
    match_key   text COLLATE "C" NOT NULL,
    id          bigint NOT NULL,
    received_at timestamptz NOT NULL,
    total       integer NOT NULL,
    counts      integer[] NOT NULL,
    data        bytea NOT NULL,
    PRIMARY KEY (tenant_id, match_key, id)
);
CREATE INDEX push_parked_batch ON push_parked (id);

CREATE TABLE push_parked_totals (
    tenant_id     uuid NOT NULL REFERENCES tenants,
    match_key     text COLLATE "C" NOT NULL,
    key           text NOT NULL,
    total         bigint NOT NULL,
    first_seen_at timestamptz NOT NULL,
    last_seen_at  timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, match_key)
);

CREATE TABLE push_rejects (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL,
    source_id   uuid REFERENCES data_sources ON DELETE SET NULL,
    batch_id    bigint NOT NULL,
    request     integer NOT NULL,
    device      text NOT NULL,
    quantity    text NOT NULL,
    total       integer NOT NULL,
    cause       text NOT NULL,
    received_at timestamptz NOT NULL
);
CREATE INDEX push_rejects_batch ON push_rejects (batch_id);
CREATE INDEX push_rejects_source ON push_rejects (source_id, id);

-- The values that were stored for a source, by the hour in which they came.
CREATE TABLE push_activity (
    source_id uuid NOT NULL REFERENCES data_sources ON DELETE CASCADE,
    hour      timestamptz NOT NULL,
    total     bigint NOT NULL,
    PRIMARY KEY (source_id, hour)
) WITH (fillfactor = 70);
