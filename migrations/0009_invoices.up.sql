CREATE TABLE suppliers (
    id              uuid PRIMARY KEY,
    tenant_id       uuid NOT NULL REFERENCES tenants,
    name            text NOT NULL,
    vat_id          text NOT NULL,
    registration_id text NOT NULL,
    aliases         text[],
    patterns        text[],
    keys            text[] NOT NULL, -- all that it is known by
    UNIQUE (tenant_id, id)
);
CREATE INDEX suppliers_keys ON suppliers USING gin (keys) WITH (fastupdate = off);

CREATE TABLE invoices (
    id            uuid PRIMARY KEY,
    tenant_id     uuid NOT NULL REFERENCES tenants,
    status        text NOT NULL,
    channel       text NOT NULL,
    connection_id uuid,
    supplier_id   uuid,
    number_key    text NOT NULL,
    search_key    text NOT NULL, -- the number, supplier and delivery points, as searches compare them
    repeat_of     uuid REFERENCES invoices ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED,
    created_at    timestamptz NOT NULL,
    updated_at    timestamptz NOT NULL,
    seen          jsonb,
    waiting       text[], -- the identifiers whose meters would match it

    supplier      jsonb NOT NULL,
    number        text NOT NULL,
    kind          text NOT NULL,
    credit_note   boolean NOT NULL,
    issued_on     date,
    due_on        date,
    period_start  date,
    period_end    date,
    currency      text NOT NULL,
    net           numeric,
    vat           numeric,
    gross         numeric,
    advances      numeric,
    rounding      numeric,
    payable       numeric,
    adjustments   numeric,
    energy        numeric,
    delivery_points text[],
    meter_ids     uuid[],
    parts         jsonb,
    lines         jsonb,
    text          text NOT NULL,
    warnings      text[],

    -- What it adds to sums: negative for a credit note, and nothing for an advance, a pro-forma, a draft or a conflict.
    cost_net      numeric,
    cost_gross    numeric,

    UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, supplier_id) REFERENCES suppliers (tenant_id, id)
);
CREATE INDEX invoices_number ON invoices (number_key, supplier_id);
CREATE INDEX invoices_status ON invoices (tenant_id, status, id);
CREATE INDEX invoices_supplier ON invoices (supplier_id, id);
CREATE INDEX invoices_issued ON invoices (tenant_id, issued_on) INCLUDE (id, status);
CREATE INDEX invoices_repeat ON invoices (repeat_of) WHERE repeat_of IS NOT NULL;
CREATE INDEX invoices_waiting ON invoices USING gin (waiting) WHERE waiting IS NOT NULL;
CREATE INDEX invoices_inbox ON invoices (tenant_id, id) WHERE status <> 'matched';
CREATE INDEX invoices_connection ON invoices (connection_id, id) WHERE connection_id IS NOT NULL;
CREATE INDEX invoices_search ON invoices USING gin (suffixes(search_key)) WITH (gin_pending_list_limit = 64);
CALL keep_totals('invoices', $$
    ('inbox', ARRAY[status], 0, status <> 'matched'),
    ('invoices by supplier', ARRAY[supplier_id::text, 'gross', status, currency], cost_gross, cost_gross IS NOT NULL),
    ('invoices by supplier', ARRAY[supplier_id::text, 'net', status, currency], cost_net, cost_gross + cost_net IS NOT NULL),
    ('invoices by day', ARRAY[to_char(issued_on, 'YYYY-MM-DD'), 'gross', status, currency], cost_gross, cost_gross IS NOT NULL),
    ('invoices by day', ARRAY[to_char(issued_on, 'YYYY-MM-DD'), 'net', status, currency], cost_net, cost_gross + cost_net IS NOT NULL)$$);

-- What an invoice bills for one meter. The amounts are NULL where a total for several meters is not broken down.
CREATE TABLE invoice_shares (
    invoice_id     uuid NOT NULL REFERENCES invoices ON DELETE CASCADE,
    meter_id       uuid NOT NULL,
    tenant_id      uuid NOT NULL,
    supplier_id    uuid NOT NULL,
    number_key     text NOT NULL,
    period_start   date,
    period_end     date,
    energy         numeric,
    energy_derived boolean NOT NULL,
    net            numeric,
    gross          numeric,
    PRIMARY KEY (invoice_id, meter_id),
    UNIQUE (meter_id, supplier_id, number_key),
    FOREIGN KEY (tenant_id, meter_id) REFERENCES meters (tenant_id, id) ON DELETE CASCADE
);
