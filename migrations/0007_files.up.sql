CREATE TABLE files (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    owner_id   uuid NOT NULL, -- the record that it belongs to
    name       text NOT NULL,
    media_type text NOT NULL,
    size       bigint NOT NULL,
    sha256     text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX files_owner ON files (owner_id);
CREATE INDEX files_content ON files (tenant_id, sha256);

-- bytea does not stream, so a file is cut into chunks.
CREATE TABLE file_chunks (
    file_id  uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    position integer NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (file_id, position)
);
