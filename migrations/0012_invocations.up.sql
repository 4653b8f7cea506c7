CREATE TABLE schedules (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    name       text NOT NULL,
    cron       text NOT NULL,
    time_zone  text NOT NULL,
    range      text NOT NULL,
    enabled    boolean NOT NULL,
    request    jsonb NOT NULL,
    due_at     timestamptz,
    problem    text NOT NULL,
    version    integer NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX schedules_name ON schedules (tenant_id, lower(name));
CREATE INDEX schedules_due ON schedules (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE invocations (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenants,
    connection_id uuid NOT NULL REFERENCES connections,
    provider_id   text NOT NULL,
    schedule_id   uuid REFERENCES schedules ON DELETE SET NULL,
    request       jsonb NOT NULL,
    range_from    timestamptz,
    range_to      timestamptz,
    done_until    timestamptz,
    pieces        integer NOT NULL,
    done          integer NOT NULL,
    status        text NOT NULL CHECK (status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    cause         text NOT NULL,
    failures      integer NOT NULL,
    turn          integer NOT NULL,
    due_at        timestamptz,
    finish_at     timestamptz,
    created_at    timestamptz NOT NULL,
    ended_at      timestamptz,
    CHECK ((due_at IS NULL) = (ended_at IS NOT NULL))
);
CREATE INDEX invocations_tenant ON invocations (tenant_id, id);
CREATE INDEX invocations_status ON invocations (tenant_id, status, id);
CREATE INDEX invocations_provider ON invocations (tenant_id, provider_id, id);
CREATE INDEX invocations_connection ON invocations (connection_id, id);
CREATE INDEX invocations_trace ON invocations (tenant_id, (request->>'traceId'), id);
CREATE INDEX invocations_schedule ON invocations (schedule_id, id) WHERE schedule_id IS NOT NULL;
CREATE INDEX invocations_due ON invocations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX invocations_ended ON invocations (ended_at);
