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
CREATE INDEX consent_links_customer ON consent_links (tenant_id, customer);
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
    ending       text NOT NULL,
    type         text NOT NULL,
    party_id     text NOT NULL,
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
    reference    text NOT NULL,
    notified_at  timestamptz,

    -- Whose access it uses at the administrator, and why it has to be approved.
    account        uuid,
    metering_point text NOT NULL DEFAULT '',
    doubt          text NOT NULL DEFAULT '',

    -- What an imported permission was called before, and a digest of its row by which a repeat is recognised.
    former_id  text NOT NULL DEFAULT '',
    import_key uuid,

    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, need_id) REFERENCES data_needs (tenant_id, id),
    FOREIGN KEY (tenant_id, via) REFERENCES connections (tenant_id, id)
);
CREATE INDEX permissions_status ON permissions (tenant_id, status, id);
CREATE INDEX permissions_former ON permissions (tenant_id, former_id) WHERE former_id <> '';
CREATE INDEX permissions_customer ON permissions (tenant_id, customer);
CREATE INDEX permissions_need ON permissions (tenant_id, need_id, id);
CREATE INDEX permissions_link ON permissions (link_id) WHERE link_id IS NOT NULL;
CREATE INDEX permissions_due ON permissions (via, (progress->'cursor' IS NOT NULL), due_at) WHERE due_at IS NOT NULL;
CREATE INDEX permissions_point ON permissions (account, metering_point) WHERE metering_point <> '';
CREATE INDEX permissions_account ON permissions (account, tenant_id);
CREATE INDEX permissions_held ON permissions (tenant_id, id) WHERE doubt <> '' AND status = 'SENT_TO_PERMISSION_ADMINISTRATOR';
CREATE INDEX permissions_reference ON permissions (via, reference) WHERE reference <> '';
CREATE INDEX permissions_ending ON permissions (tenant_id, last_day, id) WHERE status = 'ACCEPTED';
CREATE INDEX permissions_problem ON permissions (tenant_id, id) WHERE problem <> '';
CREATE INDEX permissions_via ON permissions (via, id);
CREATE INDEX permissions_ended ON permissions (tenant_id, ending, id) WHERE ending <> '';
CREATE INDEX permissions_waiting ON permissions (tenant_id, id) WHERE status IN ('VALIDATED', 'UNABLE_TO_SEND', 'SENT_TO_PERMISSION_ADMINISTRATOR');
CREATE INDEX permissions_backfill ON permissions (account) WHERE status = 'ACCEPTED' AND progress->'cursor' IS NOT NULL;
CREATE INDEX permissions_search ON permissions USING gin (suffixes(customer)) WITH (gin_pending_list_limit = 64);
CALL keep_totals('permissions', $$
    ('permissions', ARRAY[coalesce(nullif(ending, ''), status)], 0, true),
    ('held permissions', '{}', 0, doubt <> '' AND status = 'SENT_TO_PERMISSION_ADMINISTRATOR'),
    ('active permissions', ARRAY[via::text], 0, due_at IS NOT NULL AND status = 'ACCEPTED'),
    ('delayed permissions', ARRAY[via::text], 0, due_at IS NOT NULL AND problem <> '')$$);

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
    token_hash    bytea NOT NULL,
    permission_id uuid NOT NULL REFERENCES permissions,
    expires_at    timestamptz, -- of one that only shows the outcome any more
    PRIMARY KEY (token_hash, permission_id)
);
CREATE INDEX permission_tickets_expiry ON permission_tickets (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX permission_tickets_permission ON permission_tickets (permission_id);

CREATE TABLE permission_meters (
    permission_id uuid NOT NULL REFERENCES permissions,
    meter_id      uuid NOT NULL REFERENCES meters,
    account       jsonb, -- accounting point data
    PRIMARY KEY (permission_id, meter_id)
);
CREATE INDEX permission_meters_meter ON permission_meters (meter_id);

-- Every termination and retransmission that was asked for, with what came of it.
CREATE TABLE permission_commands (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenants,
    kind          text NOT NULL,
    permission_id uuid,
    first_day     date,
    last_day      date,
    result        text NOT NULL,
    reason        text NOT NULL,
    created_at    timestamptz NOT NULL,
    turn          integer NOT NULL,
    resume_at     timestamptz, -- of a retransmission that has had to wait for quota
    done_until    timestamptz,
    sent          boolean NOT NULL,
    FOREIGN KEY (tenant_id, permission_id) REFERENCES permissions (tenant_id, id)
);
CREATE INDEX permission_commands_tenant ON permission_commands (tenant_id, id);
CREATE INDEX permission_commands_permission ON permission_commands (permission_id, id);
CREATE INDEX permission_commands_pending ON permission_commands (id) WHERE result = 'Pending';

CREATE TABLE sharing_links (
    token_hash  bytea PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenants,
    customer    text NOT NULL,
    created_at  timestamptz NOT NULL,
    permissions uuid[] -- NULL: all of the customer's
);
CREATE INDEX sharing_links_customer ON sharing_links (tenant_id, customer);
