"""The tables and the statements."""

CHANNEL = "tailroom"

LOCK = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
NOTIFY = f"SELECT pg_notify('{CHANNEL}', $1)"

# Later changes are steps of `migrations.POSTGRES_RELAY`.
FIRST_SCHEMA = f"""
CREATE TABLE tailroom_format (version integer NOT NULL);
INSERT INTO tailroom_format VALUES (1);
CREATE TABLE tailroom_documents (key bytea PRIMARY KEY, body bytea NOT NULL);
CREATE TABLE tailroom_entries (
    room text COLLATE "C", seq bigint, size integer NOT NULL,
    ids bytea NOT NULL, body bytea NOT NULL,
    PRIMARY KEY (room, seq)
);
CREATE UNLOGGED TABLE tailroom_turns (
    room text COLLATE "C" PRIMARY KEY, relay text NOT NULL, until timestamptz NOT NULL
);

-- True if stored, false if the log has moved on, and null while it is another relay's turn.
-- The loser of a race gets the next turn, or a busy relay would always be one commit ahead of it.
CREATE FUNCTION tailroom_append(
    the_room text, writer text, head bigint, seqs bigint[], sizes integer[],
    packed_ids bytea[], bodies bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(the_room, 0));
    DELETE FROM tailroom_turns
        WHERE room = the_room AND (relay = writer OR until < clock_timestamp());
    IF EXISTS (SELECT FROM tailroom_turns WHERE room = the_room) THEN
        RETURN NULL;
    END IF;
    IF head <> (SELECT coalesce(max(seq), 0) FROM tailroom_entries WHERE room = the_room) THEN
        INSERT INTO tailroom_turns VALUES (the_room, writer, clock_timestamp() + '0.25 s');
        RETURN FALSE;
    END IF;
    INSERT INTO tailroom_entries SELECT the_room, * FROM unnest(seqs, sizes, packed_ids, bodies);
    PERFORM pg_notify('{CHANNEL}', writer || ' ' || the_room);
    RETURN TRUE;
END $$;
"""

IDS = """
SELECT (SELECT string_agg(ids, '' ORDER BY seq) FROM tailroom_entries WHERE room = $1), body
FROM tailroom_entries WHERE room = $1 ORDER BY seq DESC LIMIT 1
"""

# Steps along the index until the size is spent, so that a page costs the same in any room.
_PAGE = """
WITH RECURSIVE page AS (
    (SELECT seq, body, size::bigint AS spent FROM tailroom_entries
     WHERE room = $1 AND seq {beyond} $2 ORDER BY seq {order} LIMIT 1)
    UNION ALL
    SELECT next.seq, next.body, page.spent + next.size FROM page, LATERAL (
        SELECT seq, body, size FROM tailroom_entries
        WHERE room = $1 AND seq {beyond} page.seq ORDER BY seq {order} LIMIT 1
    ) next WHERE page.spent < $3
)
SELECT body FROM page ORDER BY seq
"""
READ = _PAGE.format(beyond=">", order="ASC")
READ_BACK = _PAGE.format(beyond="<", order="DESC")
