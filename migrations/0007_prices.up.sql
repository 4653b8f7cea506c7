-- The installation's own series are the ones that all tenants see.
CREATE TABLE price_series (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenants,
    key         text NOT NULL,
    provider_id text NOT NULL,
    name        text NOT NULL,
    time_zone   text NOT NULL,
    day_start   text NOT NULL,
    currency    text NOT NULL,
    unit        text NOT NULL,
    terms       text NOT NULL,
    note        text NOT NULL,
    from_files  boolean NOT NULL,
    UNIQUE (tenant_id, key)
);

CREATE TABLE prices (
    series_id   uuid NOT NULL REFERENCES price_series,
    starts_at   timestamptz NOT NULL,
    ends_at     timestamptz NOT NULL CHECK (ends_at > starts_at),
    value       numeric, -- NULL: there will never be one
    provisional boolean NOT NULL,
    PRIMARY KEY (series_id, starts_at)
);

CREATE TABLE price_corrections (
    id              uuid PRIMARY KEY,
    series_id       uuid NOT NULL REFERENCES price_series,
    starts_at       timestamptz NOT NULL,
    ends_at         timestamptz NOT NULL,
    old_value       numeric NOT NULL,
    new_value       numeric NOT NULL,
    was_provisional boolean NOT NULL,
    at              timestamptz NOT NULL
);
CREATE INDEX price_corrections_series ON price_corrections (series_id, id);
