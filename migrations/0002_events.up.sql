CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% on % is not allowed', TG_OP, TG_TABLE_NAME;
END $$;

-- What an event says. It never changes, but it can be erased.
CREATE TABLE event_payloads (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants,
    data      text NOT NULL,
    key       text NOT NULL,
    headers   jsonb
);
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
    topic      text NOT NULL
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
    topic      text NOT NULL
);
CREATE INDEX events_tenant ON events (tenant_id, number);
CREATE INDEX events_type ON events (tenant_id, type, number);
CREATE INDEX events_time ON events (tenant_id, type, time);
CREATE INDEX events_subject ON events (subject, number);
CREATE TRIGGER immutable BEFORE UPDATE ON events FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE event_subscribers (
    name   text PRIMARY KEY,
    number bigint NOT NULL -- the last event that it has dealt with
);
