-- Stored trends that are yet to be forwarded. A row holds a part of one request.
CREATE TABLE push_outbox (
    id        bigint GENERATED ALWAYS AS IDENTITY,
    source_id uuid NOT NULL REFERENCES data_sources,
    request   text NOT NULL, -- the id of its receipt
    total     integer NOT NULL,
    data      bytea NOT NULL, -- see domain/push/compact.go
    PRIMARY KEY (source_id, id)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

-- How the forwarding of one source is going.
CREATE TABLE push_forwarding (
    source_id uuid PRIMARY KEY REFERENCES data_sources ON DELETE CASCADE,
    tenant_id uuid NOT NULL,
    backlog   bigint NOT NULL,
    due_at    timestamptz CHECK ((due_at IS NULL) = (backlog = 0)),
    sent      bigint NOT NULL DEFAULT 0,
    sent_at   timestamptz,
    unsent    jsonb NOT NULL DEFAULT '{}',
    failures  integer NOT NULL DEFAULT 0,
    problem   text NOT NULL DEFAULT ''
);
CREATE INDEX push_forwarding_due ON push_forwarding (tenant_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX push_forwarding_trouble ON push_forwarding (tenant_id) WHERE problem <> '';

-- How far a readings service has slowed a connection down.
CREATE TABLE push_paces (
    connection_id uuid PRIMARY KEY REFERENCES connections,
    width         integer NOT NULL,
    failures      integer NOT NULL,
    resume_at     timestamptz NOT NULL
);
