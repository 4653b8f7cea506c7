CREATE TABLE data_needs (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    enabled    boolean NOT NULL,
    spec       jsonb NOT NULL,
    created_at timestamptz NOT NULL,
    UNIQUE (tenant_id, id)
);

CREATE TABLE consent_links (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    token_hash bytea NOT NULL UNIQUE,
    need_id    uuid NOT NULL,
    customer   text NOT NULL,
    expires_at timestamptz NOT NULL,
    FOREIGN KEY (tenant_id, need_id) REFERENCES data_needs (tenant_id, id) ON DELETE CASCADE
);
CREATE INDEX consent_links_need ON consent_links (tenant_id, need_id);

CREATE TABLE permissions (
    id           uuid PRIMARY KEY,
    tenant_id    uuid NOT NULL REFERENCES tenants,
    customer     text NOT NULL, -- kept out of the events, so that it can be erased
    link_id      uuid,

    -- The projection of permission_events.
    version      integer NOT NULL,
    status       text NOT NULL,
    message      text NOT NULL,
    created_at   timestamptz NOT NULL,
    updated_at   timestamptz NOT NULL,
    accepted_at  timestamptz,
    need_id      uuid NOT NULL,
    region_id    text NOT NULL,
    via          uuid NOT NULL,
    company_id   text NOT NULL,
    country      text NOT NULL,
    zone         text NOT NULL,
    first_day    date,
    last_day     date,
    granularity  text NOT NULL,

    -- Bookkeeping of the background work.
    due_at       timestamptz,
    turn         integer NOT NULL,
    failures     integer NOT NULL,
    problem      text NOT NULL,
    progress     jsonb NOT NULL,

    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, need_id) REFERENCES data_needs (tenant_id, id),
    FOREIGN KEY (tenant_id, via) REFERENCES connections (tenant_id, id)
);
CREATE INDEX permissions_status ON permissions (tenant_id, status, id);
CREATE INDEX permissions_customer ON permissions (tenant_id, customer);
CREATE INDEX permissions_need ON permissions (tenant_id, need_id, id);
CREATE INDEX permissions_link ON permissions (link_id) WHERE link_id IS NOT NULL;
CREATE INDEX permissions_due ON permissions (via, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX permissions_problem ON permissions (tenant_id, id) WHERE problem <> '';

CREATE TABLE permission_events (
    permission_id uuid NOT NULL REFERENCES permissions,
    version       integer NOT NULL,
    status        text NOT NULL,
    message       text NOT NULL,
    at            timestamptz NOT NULL,
    terms         jsonb,
    PRIMARY KEY (permission_id, version)
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON permission_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- The single-use "state" values with which customers may come back.
CREATE TABLE permission_tickets (
    token_hash    bytea PRIMARY KEY,
    permission_id uuid NOT NULL REFERENCES permissions
);
CREATE INDEX permission_tickets_permission ON permission_tickets (permission_id);

CREATE TABLE permission_meters (
    permission_id uuid NOT NULL REFERENCES permissions,
    meter_id      uuid NOT NULL REFERENCES meters,
    PRIMARY KEY (permission_id, meter_id)
);
CREATE INDEX permission_meters_meter ON permission_meters (meter_id);
