CREATE TABLE reading_mappings (
    id        uuid PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants,
    name      text NOT NULL,
    header    jsonb NOT NULL,
    answers   jsonb NOT NULL
);
CREATE UNIQUE INDEX reading_mappings_name ON reading_mappings (tenant_id, lower(name));

CREATE TABLE reading_uploads (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    file_id    uuid NOT NULL, -- the file goes once it is imported
    name       text NOT NULL,
    created_at timestamptz NOT NULL,
    mapping    text NOT NULL,
    answers    jsonb NOT NULL,
    preview    jsonb NOT NULL,
    status     text NOT NULL,
    cause      text NOT NULL,
    total      integer NOT NULL,
    -- Together, how many of the file's readings are stored, and so where the import goes on.
    added      integer NOT NULL,
    corrected  integer NOT NULL,
    unchanged  integer NOT NULL,
    due_at     timestamptz,
    turn       integer NOT NULL,
    attempts   integer NOT NULL
);
CREATE INDEX reading_uploads_tenant ON reading_uploads (tenant_id, id);
CREATE INDEX reading_uploads_due ON reading_uploads (due_at) WHERE due_at IS NOT NULL;
