-- What the last survey found. It has no reference to meters, so that the survey takes no lock that storing readings could wait for.
CREATE TABLE silent_meters (
    id        uuid PRIMARY KEY, -- the meter's
    tenant_id uuid NOT NULL,
    since     timestamptz NOT NULL -- the end of its last reading
);
CREATE INDEX silent_meters_tenant ON silent_meters (tenant_id, id);

CREATE TABLE digests (
    id        uuid PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    frequency text NOT NULL CHECK (frequency IN ('off', 'daily', 'weekly')),
    zone      text NOT NULL,
    due_at    timestamptz,
    turn      integer NOT NULL DEFAULT 0,
    failures  integer NOT NULL DEFAULT 0,
    problem   text NOT NULL DEFAULT '',
    sent_at   timestamptz
);
CREATE INDEX digests_due ON digests (due_at) WHERE due_at IS NOT NULL;
