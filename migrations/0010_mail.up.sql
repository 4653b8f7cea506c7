-- How far each mailbox has been read.
CREATE TABLE mail_positions (
    connection_id uuid PRIMARY KEY REFERENCES connections,
    folder        text NOT NULL,
    uid           bigint NOT NULL
);
