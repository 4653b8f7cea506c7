CREATE TABLE meters (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenants,
    identifier  text NOT NULL, -- the one of its meter_identifiers that is shown
    name        text NOT NULL,
    energy_type text NOT NULL,
    time_zone   text NOT NULL, -- never changes: meter_days is cut by it
    created_at  timestamptz NOT NULL,
    UNIQUE (tenant_id, id)
);
CREATE INDEX meters_search ON meters USING gin (suffixes(name)) WITH (gin_pending_list_limit = 64);
CREATE INDEX meters_energy ON meters (tenant_id, energy_type, id);
CALL keep_totals('meters', $$('meters', '{}'::text[], 0, true)$$);

-- Whoever inserts a key owns it, and only then creates the meter; so the reference is checked at commit.
CREATE TABLE meter_identifiers (
    tenant_id  uuid NOT NULL,
    meter_id   uuid NOT NULL,
    match_key  text COLLATE "C" NOT NULL, -- the identifier in lower case, without spaces
    identifier text NOT NULL,
    PRIMARY KEY (match_key, tenant_id),
    FOREIGN KEY (tenant_id, meter_id) REFERENCES meters (tenant_id, id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX meter_identifiers_meter ON meter_identifiers (meter_id);
CREATE INDEX meter_identifiers_list ON meter_identifiers (tenant_id, meter_id);
CREATE INDEX meter_identifiers_search ON meter_identifiers USING gin (suffixes(match_key)) WITH (gin_pending_list_limit = 64);

CREATE TABLE meter_series (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    meter_id   uuid NOT NULL,
    origin     text NOT NULL CHECK (origin IN ('consent', 'file', 'push', 'counter')),
    quantity   text NOT NULL,
    direction  text NOT NULL,
    resolution text NOT NULL,
    FOREIGN KEY (tenant_id, meter_id) REFERENCES meters (tenant_id, id) ON DELETE CASCADE,
    UNIQUE (meter_id, origin, quantity, direction, resolution)
);

-- The readings of one series that start on one day of the meter's zone. Half of
-- each page stays free, so that a day that grows is rewritten in place.
CREATE TABLE meter_days (
    series_id   bigint NOT NULL REFERENCES meter_series ON DELETE CASCADE,
    first_start timestamptz NOT NULL,
    last_end    timestamptz NOT NULL,
    day         integer NOT NULL, -- days since 1970-01-01
    count       integer NOT NULL CHECK (count > 0),
    quality     smallint NOT NULL, -- the worst: 0 measured, 1 adjusted, 2 estimated, 3 questionable
    total       numeric NOT NULL,
    data        bytea NOT NULL, -- see domain/meter/dayrow.go
    PRIMARY KEY (series_id, day)
) WITH (fillfactor = 50);

CREATE TABLE meter_corrections (
    id           bigint GENERATED ALWAYS AS IDENTITY,
    series_id    bigint NOT NULL REFERENCES meter_series ON DELETE CASCADE,
    corrected_at timestamptz NOT NULL,
    old_start    timestamptz NOT NULL,
    old_end      timestamptz NOT NULL,
    old_value    numeric NOT NULL,
    old_quality  text NOT NULL,
    new_start    timestamptz NOT NULL,
    new_end      timestamptz NOT NULL,
    new_value    numeric NOT NULL,
    new_quality  text NOT NULL,
    PRIMARY KEY (series_id, id)
);

-- A tenant's row locks all its pushed series. The epoch ends when an identifier may have come to mean another series.
CREATE TABLE meter_epochs (
    tenant_id uuid PRIMARY KEY REFERENCES tenants,
    epoch     bigint NOT NULL
) WITH (fillfactor = 10);
