-- For searches for a part of a text: the up to eight characters from each of its places. Unlike trigrams, these find a part
-- of any length, and are rare even in texts that differ in one digit. A very long text has one key that every search asks for.
CREATE FUNCTION suffixes(whole text) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 10000 AS $$
DECLARE
    parts text[] := '{}';
BEGIN
    IF length(whole) > 2000 THEN
        RETURN 'unindexed';
    END IF;
    whole := lower(whole);
    FOR place IN 1..length(whole) LOOP -- a query would take longer to start than this takes to end
        parts[place] := substr(whole, place, 8);
    END LOOP;
    RETURN array_to_tsvector(parts);
END $$;

-- Matches the suffixes of every text that has this part, and of few others. It bars parallel plans: PostgreSQL expects a
-- thousandth of a table to match, and starting workers for that takes a hundred times as long as the search.
CREATE FUNCTION suffixes_of(part text) RETURNS tsquery LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL UNSAFE AS $$
BEGIN
    part := lower(right(part, 200));
    RETURN (SELECT string_agg(array_to_tsvector(ARRAY[substr(part, place, 8)])::text || CASE WHEN length(part) < 8 THEN ':*' ELSE '' END, ' & ')
            FROM generate_series(greatest(length(part) - 7, 1), 1, -2) AS place)::tsquery || 'unindexed'::tsquery;
END $$;

-- Counts and sums that pages would otherwise work out from whole tables. A writer only appends what it has changed, in its
-- own transaction, so writers never wait for each other here. A sweep folds the changes into kept_totals.
CREATE TABLE total_changes (
    name      text NOT NULL,
    tenant_id uuid NOT NULL,
    key       text[] NOT NULL,
    count     bigint NOT NULL,
    amount    numeric NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE TABLE kept_totals (LIKE total_changes, PRIMARY KEY (name, tenant_id, key)) WITH (fillfactor = 70);

CREATE VIEW totals AS
SELECT name, tenant_id, key, sum(count)::bigint AS count, sum(amount) AS amount
FROM (TABLE kept_totals UNION ALL TABLE total_changes) AS parts GROUP BY name, tenant_id, key HAVING sum(count) > 0;

-- Keeps totals of a table. The entries say what one row counts towards: a list of (name, key, amount, whether it does).
CREATE PROCEDURE keep_totals(source text, entries text) LANGUAGE plpgsql AS $$
DECLARE
    operation text;
    tables    text;
    changed   text;
BEGIN
    FOR operation, tables, changed IN VALUES
        ('insert', 'NEW TABLE added', 'SELECT *, 1 AS way FROM added'),
        ('update', 'NEW TABLE added OLD TABLE removed', 'SELECT *, 1 AS way FROM added UNION ALL SELECT *, -1 FROM removed'),
        ('delete', 'OLD TABLE removed', 'SELECT *, -1 AS way FROM removed')
    LOOP
        EXECUTE format($sql$
            CREATE FUNCTION total_%1$s_%2$s() RETURNS trigger LANGUAGE plpgsql AS $body$
            BEGIN
                INSERT INTO total_changes
                SELECT e.name, tenant_id, e.key, sum(way), coalesce(sum(way * e.amount), 0)
                FROM (%4$s) AS changed, LATERAL (VALUES %5$s) AS e (name, key, amount, counts)
                WHERE e.counts GROUP BY 1, 2, 3 HAVING sum(way) <> 0 OR sum(way * e.amount) <> 0;
                RETURN NULL;
            END $body$;
            CREATE TRIGGER total_%2$s AFTER %2$s ON %1$s REFERENCING %3$s FOR EACH STATEMENT EXECUTE FUNCTION total_%1$s_%2$s()
        $sql$, source, operation, tables, changed, entries);
    END LOOP;
END $$;
