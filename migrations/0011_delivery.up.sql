-- Who follows a tenant's events, and how far they have got: a destination, which has its connection's id, or an agent.
CREATE TABLE consumers (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenants,
    provider_id   text NOT NULL, -- empty for an agent
    name          text NOT NULL,
    enabled       boolean NOT NULL,
    follows       boolean NOT NULL, -- false for an agent that only a broker feeds
    position      bigint NOT NULL,  -- the last event that it has dealt with
    delivered     bigint NOT NULL,
    delivered_at  timestamptz,
    turn          integer NOT NULL,
    due_at        timestamptz NOT NULL,
    failures      integer NOT NULL,
    failing_since timestamptz,
    problem       text NOT NULL,
    stopped       boolean NOT NULL,
    reading       jsonb NOT NULL DEFAULT '{}', -- of a binding: why an agent cannot read through it, by the agent's name
    UNIQUE (tenant_id, id)
);
CREATE UNIQUE INDEX consumers_agent ON consumers (tenant_id, name) WHERE provider_id = '';

-- A message that one consumer could not deal with: an event by its number, or else a broker's record.
CREATE TABLE dead_letters (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL,
    consumer_id  uuid NOT NULL,
    state        text NOT NULL,
    topic        text NOT NULL,
    event_number bigint,
    record       jsonb,
    place        text, -- where the broker has the record
    cause        text NOT NULL,
    attempts     integer NOT NULL,
    created_at   timestamptz NOT NULL,
    updated_at   timestamptz NOT NULL,
    FOREIGN KEY (tenant_id, consumer_id) REFERENCES consumers (tenant_id, id)
);
CREATE INDEX dead_letters_tenant ON dead_letters (tenant_id, state, id);
CREATE INDEX dead_letters_queued ON dead_letters (consumer_id, id) WHERE state = 'queued';
CREATE UNIQUE INDEX dead_letters_event ON dead_letters (event_number, consumer_id);
CREATE UNIQUE INDEX dead_letters_place ON dead_letters (consumer_id, place);
CREATE INDEX dead_letters_search ON dead_letters USING gin (suffixes(cause)) WITH (gin_pending_list_limit = 64);
CALL keep_totals('dead_letters', $$('dead letters', ARRAY[consumer_id::text], 0, state = 'open')$$);
