CREATE TABLE files (
    id         uuid PRIMARY KEY,
    tenant_id  uuid NOT NULL REFERENCES tenants,
    owner_id   uuid NOT NULL, -- the record that it belongs to
    name       text NOT NULL,
    media_type text NOT NULL,
    size       bigint NOT NULL,
    sha256     text NOT NULL,
    created_at timestamptz NOT NULL,
    bucket     text NOT NULL DEFAULT '', -- where the bytes are, if not in file_chunks
    discard_at timestamptz -- set while a streamed file has no entry: not yet, or no longer
);
CREATE INDEX files_discard ON files (discard_at) WHERE discard_at IS NOT NULL;
CREATE INDEX files_owner ON files (owner_id);
CREATE INDEX files_content ON files (tenant_id, sha256);

-- bytea does not stream, so a file is cut into chunks.
CREATE TABLE file_chunks (
    file_id  uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    position integer NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (file_id, position)
);

-- An entry makes a streamed file visible in the file manager. Attachments have none.
CREATE TABLE file_entries (
    id            uuid PRIMARY KEY REFERENCES files,
    tenant_id     uuid NOT NULL,
    created_at    timestamptz NOT NULL,
    tags          text[] NOT NULL,
    trace_id      text NOT NULL,
    connection_id uuid NOT NULL,
    provider      text NOT NULL,
    path          text NOT NULL,
    payload_type  text NOT NULL,
    state         text NOT NULL,
    outcome       text NOT NULL DEFAULT '',
    ingested_at   timestamptz,
    due_at        timestamptz,
    turn          integer NOT NULL DEFAULT 0,
    attempts      integer NOT NULL DEFAULT 0
);
CREATE INDEX file_entries_time ON file_entries (tenant_id, created_at, id);
CREATE INDEX file_entries_provider ON file_entries (tenant_id, provider, created_at, id);
CREATE INDEX file_entries_trace ON file_entries (tenant_id, trace_id, created_at, id);
CREATE INDEX file_entries_due ON file_entries (due_at) WHERE due_at IS NOT NULL;

-- A row per tag, as an index on the array could not give the newest first.
CREATE TABLE file_tags (
    file_id    uuid NOT NULL REFERENCES file_entries ON DELETE CASCADE,
    tag        text NOT NULL,
    tenant_id  uuid NOT NULL,
    created_at timestamptz NOT NULL,
    provider   text NOT NULL,
    PRIMARY KEY (file_id, tag)
);
CREATE INDEX file_tags_search ON file_tags (tenant_id, tag, created_at, file_id);
CREATE INDEX file_tags_provider ON file_tags (tenant_id, tag, provider, created_at, file_id);

CREATE VIEW file_records AS
SELECT e.*, f.owner_id, f.name, f.media_type, f.size, f.sha256, f.bucket FROM file_entries e JOIN files f USING (id);

CREATE TABLE file_retention (
    tenant_id uuid PRIMARY KEY REFERENCES tenants,
    days      integer NOT NULL
);
