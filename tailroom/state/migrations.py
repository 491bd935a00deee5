"""Every stored format, and the steps that bring its older versions up to date.

A format with no steps is at version 1, and each step adds one. To change a format, append a step.
Never edit or remove one that was released.

    CURSOR = Document(lambda cursor: cursor.setdefault("unread", []))
    LEDGER = Database("ALTER TABLE journal ADD COLUMN author TEXT")

A new database is made at version 1 and then upgraded, so a step is the only place for a change.
`corrwait` imports this module, so a step imports what it needs inside its own function.
"""

from __future__ import annotations

from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from sqlite3 import Connection
    from typing import Any

NEWER = "newer_format"


class Format:
    version: int

    def check(self, found: int, what: str) -> None:
        """Refuses a newer version. Raises ValueError or TypeError if `found` is no version."""
        if found > self.version:
            raise TailroomError(
                f"{what} was written by a newer tailroom (format {found}; this one reads up to "
                f"{self.version}); upgrade tailroom here",
                NEWER,
            )
        if found < 1:
            raise ValueError(f"{found} is not a version")


class Document(Format):
    """Each step changes the decoded JSON or MessagePack in place, whenever an older one is read."""

    def __init__(self, *steps: Callable[[Any], object]) -> None:
        self.steps, self.version = steps, len(steps) + 1

    def upgrade(self, data: object, found: int, what: str) -> None:
        self.check(found, what)
        for step in self.steps[found - 1 :]:
            step(data)


class Database(Format):
    """Each step is SQL, or for SQLite a function. All that are due share one transaction."""

    def __init__(self, *steps: str | Callable[[Connection], object]) -> None:
        self.steps, self.version = steps, len(steps) + 1


# JSON files in the home, by name. For those in a folder of their own, `*` stands for the stem.
CURSOR = Document(
    # Version 1 kept `diff.exact_keys` in NAME.seen. They are converted when the chat is next read.
    lambda cursor: cursor.update(exact_count=cursor.pop("seen_count", 0))
)
ROOM_RECORD = Document()
STYLE = Document()
CLAIM_REQUEST = Document()
HOME_FILES = {
    "hosting.json": Document(),
    "secret.json": Document(),
    "web.json": Document(),
    "room.json": ROOM_RECORD,
    "link.json": Document(),
    "status.json": Document(),
    "process.json": Document(),
    "healed.json": Document(lambda note: note.update(known=[note.pop("restored", (0, 0))])),
    "style.json": STYLE,
    "forgotten.json": Document(),
    "place.json": Document(),
    "moved.json": Document(),
    "decisions.json": Document(),
    "ending.json": Document(),
    "guard.json": Document(),
    "claim-answers.json": Document(),
    "sub-files.json": Document(),
    "tailroom.json": Document(),
    "claims/*.claim": CLAIM_REQUEST,
    "positions/*.json": Document(),
    "notify.json": Document(),
    "unsent/*.json": Document(),
    "sending/*.json": Document(),
    "readers/*.json": CURSOR,
    "readers/*.agent": Document(),
    "readers/*.seams": Document(),
    "readers/*.wakes": Document(),
    "retired/*.json": ROOM_RECORD,
    "sessions/*.json": Document(),
    "sessions/*.looked": Document(),
    "sessions/*.turn": Document(),
}

WRITE_LOG = Document()
# A message that a sandboxed command has left for the background process.
HANDED_IN = Document()
# Beside a local room's chat.
LOCAL_CLAIMS = Document()

LEDGER = Database(
    # Version 1 knew a boot by its time. No boot has that as its id, so the ledger is checked.
    "UPDATE facts SET name = 'open_in_boot' WHERE name = 'open_since_boot'",
    # Old rows get their roles and keys from their text, when they are read.
    """
    ALTER TABLE journal ADD COLUMN roles BLOB NOT NULL DEFAULT x'';
    ALTER TABLE journal ADD COLUMN parent BLOB NOT NULL DEFAULT x'';
    ALTER TABLE journal ADD COLUMN fence BLOB NOT NULL DEFAULT x'';
    ALTER TABLE journal ADD COLUMN edits INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE layout ADD COLUMN roles BLOB;
    ALTER TABLE layout ADD COLUMN keys BLOB;
    ALTER TABLE layout ADD COLUMN sums BLOB;
    CREATE INDEX sequels ON journal (parent) WHERE parent != x'';
    -- An append that was cut short is found by comparing the file with the ledger.
    DELETE FROM facts WHERE name IN ('writing', 'inode')
        AND (SELECT value FROM facts WHERE name = 'writing') != x'c0';
    """,
)

# A relay's tables and log entries. A backup is a SQLite relay's file, and has that format.
SQLITE_RELAY = Database(
    # Entries have roles, and a parent if they update an earlier message.
    """
    ALTER TABLE entries ADD COLUMN parent INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX updates ON entries (room, seq) WHERE parent > 0;
    """,
    # The audit log, and sightings. Nobody knows when an older room was last read, so that is now.
    """
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, event TEXT NOT NULL, room TEXT NOT NULL,
        uid TEXT NOT NULL, name TEXT NOT NULL, address TEXT NOT NULL, detail TEXT NOT NULL
    );
    CREATE TABLE sightings (
        uid TEXT, name TEXT, at REAL NOT NULL, PRIMARY KEY (uid, name)
    ) WITHOUT ROWID;
    INSERT INTO sightings
        SELECT substr(key, 6), '', strftime('%s', 'now') FROM documents WHERE key GLOB 'room/*';
    """,
)
POSTGRES_RELAY = Database(
    # The same. A relay of version 1 that is still running can append no more.
    """
    ALTER TABLE tailroom_entries ADD COLUMN parent bigint NOT NULL DEFAULT 0;
    CREATE INDEX tailroom_updates ON tailroom_entries (room, seq) WHERE parent > 0;
    DROP FUNCTION tailroom_append;
    CREATE FUNCTION tailroom_append(
        the_room text, writer text, head bigint, seqs bigint[], sizes integer[],
        packed_ids bytea[], bodies bytea[], parents bigint[]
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
        INSERT INTO tailroom_entries
            SELECT the_room, * FROM unnest(seqs, sizes, packed_ids, bodies, parents);
        PERFORM pg_notify('tailroom', writer || ' ' || the_room);
        RETURN TRUE;
    END $$;
    """,
    # Attachments. Their pieces are not compressed, since most are already.
    """
    CREATE TABLE tailroom_files (
        room text COLLATE "C", file text COLLATE "C", reserved bigint NOT NULL,
        size bigint NOT NULL DEFAULT 0, is_whole boolean NOT NULL DEFAULT false,
        at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (room, file)
    );
    CREATE TABLE tailroom_pieces (
        room text COLLATE "C", file text COLLATE "C", start bigint, data bytea NOT NULL,
        PRIMARY KEY (room, file, start),
        FOREIGN KEY (room, file) REFERENCES tailroom_files ON DELETE CASCADE
    );
    ALTER TABLE tailroom_pieces ALTER COLUMN data SET STORAGE EXTERNAL;
    """,
    # The audit log, and sightings, as in SQLite.
    """
    CREATE TABLE tailroom_audit (
        id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at float8 NOT NULL,
        event text NOT NULL, room text NOT NULL, uid text NOT NULL, name text NOT NULL,
        address text NOT NULL, detail text NOT NULL
    );
    CREATE TABLE tailroom_sightings (
        uid text COLLATE "C", name text COLLATE "C", at float8 NOT NULL, PRIMARY KEY (uid, name)
    );
    INSERT INTO tailroom_sightings
        SELECT encode(substr(key, 6), 'escape'), '', extract(epoch FROM now())
        FROM tailroom_documents WHERE substr(key, 1, 5) = 'room/';
    """,
)

# JSON documents in a relay's store, by key. `*` stands for a room's id, a name or a hash.
ROOM_CONFIG = Document()
HOSTING_KEY = Document()
SEAT_CURSOR = Document()
FORWARDING = Document()
SMALLTOAK_LISTING = Document()
SMALLTOAK_PROGRESS = Document(lambda read: read.update(floor=(read.pop("seen", 0) or 0) + 1))
RELAY_DOCUMENTS = {
    "room/*": ROOM_CONFIG,
    "key/*": HOSTING_KEY,
    "moved/*": FORWARDING,
    "notes/*/cursor/*": SEAT_CURSOR,
    "notes/*/progress": SMALLTOAK_PROGRESS,
    "smalltoak/*": SMALLTOAK_LISTING,
}


def _invite_as_bytes(fields: list[Any]) -> None:
    from base64 import urlsafe_b64decode

    address, room, secret = fields
    address = {"urls": [], "fingerprint": "", "mqtt": ""} | address
    raw = bytes.fromhex(address["fingerprint"]), bytes.fromhex(room)
    fields[:] = address["urls"], *raw, urlsafe_b64decode(secret + "=="), address["mqtt"]


# An invite's version is its first byte, after `tr1_`. A key's is in its prefix, `trk1_`.
INVITE = Document(_invite_as_bytes)
_UNLISTED = Document()


def of_home_file(path: str) -> Document:
    """`path` is relative to the home. A file that is not listed is at version 1."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    pattern = f"{folder.rpartition('/')[2]}/*.{name.rpartition('.')[2]}"
    return HOME_FILES.get(pattern) or HOME_FILES.get(name, _UNLISTED)


def write_starts(folder: str) -> list[int]:
    """Where writes began, by the files that a chat had before it had a write log."""
    import json
    import os
    from array import array
    from contextlib import suppress

    starts: list[int] = []
    with suppress(OSError, ValueError), open(os.path.join(folder, "arrivals"), "rb") as file:
        starts += array("Q", file.read())[4::4]
    with suppress(OSError, ValueError, KeyError):
        for entry in os.scandir(os.path.join(folder, "readers")):
            if entry.name.endswith(".seams"):
                with open(entry, "rb") as file:
                    starts += json.load(file)["offsets"]
    return sorted(set(starts) - {0})


def check_sqlite(db: Connection, format: Database, what: str) -> int:
    """The database's version, or 0 if it is empty. Writes nothing."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    format.check(max(found, 1), what)
    return max(found, 0)


def upgrade_sqlite(db: Connection, format: Database, first_schema: str, what: str) -> None:
    """Creates or upgrades the tables, wholly or not at all. `db` must be in autocommit mode."""
    if check_sqlite(db, format, what) == format.version:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Another process may have done it while this one waited for the lock.
        found = check_sqlite(db, format, what)
        for step in (first_schema, *format.steps)[found:]:
            if isinstance(step, str):
                for statement in _statements(step):
                    db.execute(statement)
            else:
                step(db)
        db.execute(f"PRAGMA user_version = {format.version}")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit the transaction."""
    from sqlite3 import complete_statement

    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if complete_statement(statement):
            yield statement
            statement = ""
    yield statement
