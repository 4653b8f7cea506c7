-- A lent connection takes its settings, secrets and token from one of the installation's.
ALTER TABLE connections
    ADD lent_by   uuid REFERENCES connections,
    ADD withdrawn boolean NOT NULL DEFAULT false;
CREATE UNIQUE INDEX connections_loans ON connections (lent_by, tenant_id) WHERE lent_by IS NOT NULL;

-- The picture above a tenant's name on its customers' pages. Its id is in its public address, and changes with each upload.
CREATE TABLE logos (
    tenant_id  uuid PRIMARY KEY REFERENCES tenants,
    id         uuid NOT NULL UNIQUE,
    png        bytea NOT NULL
);

-- What an imported permission was called before, and a digest of its row by which a repeat is recognised.
ALTER TABLE permissions
    ADD former_id  text NOT NULL DEFAULT '',
    ADD import_key uuid;
CREATE INDEX permissions_former ON permissions (tenant_id, former_id) WHERE former_id <> '';
