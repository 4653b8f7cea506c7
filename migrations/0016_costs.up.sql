CREATE TABLE tariffs (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    spec       jsonb NOT NULL,
    updated_at timestamptz NOT NULL,
    UNIQUE (tenant_id, id)
);
CREATE UNIQUE INDEX tariffs_name ON tariffs (tenant_id, lower(spec->>'name'));

CREATE TABLE meter_tariffs (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL,
    meter_id  uuid NOT NULL,
    tariff_id uuid NOT NULL,
    first_day date, -- NULL: as far as the tariff is valid
    last_day  date,
    FOREIGN KEY (tenant_id, meter_id) REFERENCES meters (tenant_id, id) ON DELETE CASCADE,
    FOREIGN KEY (tenant_id, tariff_id) REFERENCES tariffs (tenant_id, id)
);
CREATE UNIQUE INDEX meter_tariffs_meter ON meter_tariffs (meter_id, tenant_id, tariff_id, coalesce(first_day, '-infinity'), coalesce(last_day, 'infinity'));
CREATE INDEX meter_tariffs_tariff ON meter_tariffs (tenant_id, tariff_id, meter_id);

CREATE TABLE meter_values (
    meter_id   uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL,
    kw         numeric,
    kva        numeric,
    amperes    numeric,
    kwh_per_m3 numeric,
    gas_day    boolean NOT NULL,
    sub_meter  boolean NOT NULL,
    FOREIGN KEY (tenant_id, meter_id) REFERENCES meters (tenant_id, id) ON DELETE CASCADE
);

-- What each check last made of an invoice.
CREATE TABLE invoice_audits (
    invoice_id uuid PRIMARY KEY REFERENCES invoices ON DELETE CASCADE,
    tenant_id  uuid NOT NULL,
    version    integer NOT NULL DEFAULT 0, -- goes up whenever its data changes
    due_at     timestamptz,
    checked_at timestamptz,
    verdicts   jsonb,
    stream     text NOT NULL DEFAULT '', -- see domain/cost/audit/overdue.go
    others     uuid[] -- the invoices on which they rest
);
CREATE INDEX invoice_audits_others ON invoice_audits USING gin (others);
CREATE INDEX invoice_audits_due ON invoice_audits (tenant_id, due_at) WHERE due_at IS NOT NULL;

CREATE TABLE findings (
    id          uuid PRIMARY KEY,
    tenant_id   uuid NOT NULL REFERENCES tenants,
    key         text NOT NULL, -- what it is about; it stays while the figures change
    status      text NOT NULL,
    note        text NOT NULL,
    created_at  timestamptz NOT NULL,
    updated_at  timestamptz NOT NULL,
    "check"     text NOT NULL,
    result      text NOT NULL,
    invoice_id  uuid REFERENCES invoices ON DELETE CASCADE,
    meter_id    uuid REFERENCES meters ON DELETE CASCADE,
    other_id    uuid,
    billed      text NOT NULL,
    expected    text NOT NULL,
    explanation text NOT NULL,
    at_stake    numeric,
    currency    text NOT NULL,
    UNIQUE (tenant_id, key)
);
CREATE INDEX findings_status ON findings (tenant_id, status, "check", currency, coalesce(abs(at_stake), 0), id);
CREATE INDEX findings_invoice ON findings (invoice_id);
CREATE INDEX findings_meter ON findings (meter_id);
CALL keep_totals('findings', $$('findings', ARRAY[status, "check", currency, sign(at_stake)::text], at_stake, true)$$);

CREATE TABLE audit_settings (
    tenant_id      uuid PRIMARY KEY REFERENCES tenants,
    tolerances     jsonb,
    overdue_due_at timestamptz NOT NULL -- when to look for invoices that have not come
);

CREATE INDEX invoices_twins ON invoices (supplier_id, gross);
CREATE INDEX invoice_shares_period ON invoice_shares (meter_id, period_end);
CREATE INDEX invoice_shares_end ON invoice_shares (tenant_id, period_end);
