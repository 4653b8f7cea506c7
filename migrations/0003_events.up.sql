
-- What a large event says. A small one has it in its own row, which spares a reader a look-up for each.
CREATE TABLE event_payloads (
    id   uuid PRIMARY KEY,
    data bytea NOT NULL -- JSON, compressed: see domain/event/compress.go
);
ALTER TABLE event_payloads ALTER data SET STORAGE EXTERNAL;
CREATE TRIGGER immutable BEFORE UPDATE ON event_payloads FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Writers insert here; the sequencer moves committed rows to events.
CREATE TABLE pending_events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    type       text NOT NULL,
    subject    uuid NOT NULL,
    time       timestamptz NOT NULL,
    payload_id uuid NOT NULL,
    size       integer NOT NULL,
    topic      text NOT NULL,
    version    integer NOT NULL DEFAULT 1,
    key_id     uuid, -- a hash of the key, if it has one
    key        text NOT NULL DEFAULT '',
    headers    jsonb,
    data       text  -- NULL if it is large, or erased
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE SEQUENCE event_numbers;
CREATE TABLE events (
    number     bigint PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    type       text NOT NULL,
    subject    uuid NOT NULL,
    time       timestamptz NOT NULL,
    payload_id uuid NOT NULL,
    size       integer NOT NULL,
    topic      text NOT NULL,
    version    integer NOT NULL DEFAULT 1,
    key_id     uuid, -- a hash of the key, if it has one
    key        text NOT NULL DEFAULT '',
    headers    jsonb,
    data       text  -- NULL if it is large, or erased
);
CREATE INDEX events_tenant ON events (tenant_id, number);
CREATE INDEX events_type ON events (tenant_id, type, number);
CREATE INDEX events_time ON events (tenant_id, type, time);
CREATE INDEX events_age ON events (tenant_id, time);
CREATE INDEX events_key ON events (key_id, number) WHERE key_id IS NOT NULL;
CREATE INDEX events_payload ON events (payload_id);
CREATE INDEX events_subject ON events (subject, number);
-- An event never changes, but what it says can be erased.
CREATE TRIGGER immutable BEFORE UPDATE ON events FOR EACH ROW
    WHEN (NEW IS DISTINCT FROM (OLD.number, OLD.tenant_id, OLD.type, OLD.subject, OLD.time, OLD.payload_id, OLD.size, OLD.topic, OLD.version, NULL, '', NULL, NULL)::events)
    EXECUTE FUNCTION refuse_change();

-- Where the log first reached each minute. Events are not numbered in the order of their times, but none from a time on
-- has a lower number than the first mark from that time's minute on.
CREATE TABLE event_marks (
    mark timestamptz PRIMARY KEY,
    number bigint NOT NULL
);
CREATE FUNCTION mark_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO event_marks
    SELECT mark, min(min(number)) OVER (ORDER BY mark DESC) FROM added, date_trunc('minute', time, 'UTC') AS mark
    WHERE mark > (SELECT coalesce(max(m.mark), '-infinity') FROM event_marks m) GROUP BY mark;
    RETURN NULL;
END $$;
CREATE TRIGGER marked AFTER INSERT ON events REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION mark_events();

-- A compressed copy of all of a tenant's events with after < number <= last, from which a backlog is read faster.
CREATE TABLE event_packs (
    tenant_id uuid NOT NULL,
    after     bigint NOT NULL,
    last      bigint NOT NULL,
    run       bytea NOT NULL,
    PRIMARY KEY (tenant_id, last)
);
ALTER TABLE event_packs ALTER run SET STORAGE EXTERNAL;

CREATE FUNCTION drop_packs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('busbar.packs'));
    DELETE FROM event_packs WHERE (tenant_id, last) IN (
        SELECT tenant_id, last FROM changed,
            LATERAL (SELECT after, last FROM event_packs WHERE tenant_id = changed.tenant_id AND last >= number ORDER BY last LIMIT 1) AS pack
        WHERE after < number);
    RETURN NULL;
END $$;
CREATE TRIGGER erased AFTER UPDATE ON events REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION drop_packs();
CREATE TRIGGER removed AFTER DELETE ON events REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION drop_packs();

CREATE TABLE event_subscribers (
    name   text PRIMARY KEY,
    number bigint NOT NULL -- the last event that it has dealt with
);

-- A tenant's own types of event. The built-in ones are in the code.
CREATE TABLE event_definitions (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenants,
    name        text NOT NULL,
    topic       text NOT NULL,
    description text NOT NULL,
    version     integer NOT NULL -- the newest
);
CREATE UNIQUE INDEX event_definitions_name ON event_definitions (tenant_id, lower(name));

CREATE TABLE event_schemas (
    definition_id uuid NOT NULL REFERENCES event_definitions,
    version       integer NOT NULL,
    schema        text NOT NULL,
    created_at    timestamptz NOT NULL,
    PRIMARY KEY (definition_id, version)
);
CREATE TRIGGER immutable BEFORE UPDATE ON event_schemas FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Which event an idempotency key stands for. It goes when that event does.
CREATE TABLE event_idempotency (
    tenant_id  uuid NOT NULL,
    key        text NOT NULL,
    digest     bytea NOT NULL,
    payload_id uuid NOT NULL,
    PRIMARY KEY (tenant_id, key)
);
CREATE INDEX event_idempotency_payload ON event_idempotency (payload_id);

CREATE TABLE event_retention (
    tenant_id uuid PRIMARY KEY REFERENCES tenants,
    days      integer NOT NULL
);
