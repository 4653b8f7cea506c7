-- How far a connection has read its supplier's list.
CREATE TABLE billing_cursors (
    connection_id uuid PRIMARY KEY REFERENCES connections,
    basis         text NOT NULL, -- a digest of the definition and settings under which it holds
    earliest      date NOT NULL, -- where the first run began
    newest        date
);

-- One row for each record that a supplier has listed.
CREATE TABLE billing_records (
    connection_id uuid NOT NULL REFERENCES connections,
    key           text NOT NULL,
    id            uuid NOT NULL,
    number        text NOT NULL,
    stamp         date,
    digest        text NOT NULL,
    raw           bytea, -- as listed; NULL once it is stored
    call_id       uuid NOT NULL,
    pending       boolean NOT NULL,
    invoice_ids   uuid[], -- what it was stored as

    cause         text NOT NULL, -- why it is not stored, or that it was withdrawn afterwards
    temporary     boolean NOT NULL,
    attempts      integer NOT NULL,
    tried_at      timestamptz,

    PRIMARY KEY (connection_id, key)
);
CREATE INDEX billing_records_pending ON billing_records (connection_id, id) WHERE pending;
CREATE INDEX billing_records_failed ON billing_records (connection_id, id) WHERE cause <> '';

-- How far each mailbox has been read.
CREATE TABLE mail_positions (
    connection_id uuid PRIMARY KEY REFERENCES connections,
    folder        text NOT NULL,
    uid           bigint NOT NULL
);
