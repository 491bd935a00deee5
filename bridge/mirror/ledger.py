"""A mirror's memory: the room's lines (the journal), and the file as last seen (the layout).

It is not synced to disk while it is open. After a power cut it is checked against the file and the
relay, and if it is damaged it is rebuilt from them.
"""

import enum
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from tailroom.chat import diff
from tailroom.chat.grammar import MAX_LINE
from tailroom.chat.structure import BARE, FORGOTTEN
from tailroom.errors import TailroomError
from tailroom.platform import disk, system
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.run import Run
from tailroom.state import home, migrations

# Later changes are steps of `migrations.LEDGER`.
_FIRST_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE journal (
    n INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER, ids BLOB, guest TEXT, found INTEGER,
    forget INTEGER, text BLOB
);
CREATE TABLE unsent (n INTEGER PRIMARY KEY, lines INTEGER);
CREATE TABLE unplaced (n INTEGER PRIMARY KEY);
CREATE TABLE doubts (n INTEGER PRIMARY KEY, ids BLOB);
CREATE TABLE layout (start INTEGER PRIMARY KEY, size INTEGER, crc INTEGER, ids BLOB);
"""
_RUN = "ids, text, guest, found, forget, roles, parent, fence, edits"
_BLOCK_IDS = 256 * ID_SIZE
_boot_id = cache(system.boot_id)


class Kind(enum.IntEnum):
    SHARED = 0
    # Written here, but not for the room: refused, or too long.
    HELD = 1
    # Only waiting to be appended: a notice, or lines that another row holds.
    COPY = 2


class Row(NamedTuple):
    n: int
    kind: int
    run: Run


class Block(NamedTuple):
    """A stretch of the file, with each line's id, role, `diff.keys` and `diff.sums`.

    A block that version 1 wrote has only ids.
    """

    start: int
    size: int
    crc: int
    ids: bytes
    roles: bytes | None = b""
    keys: bytes | None = b""
    sums: bytes | None = b""

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def lines(self) -> int:
        return len(self.ids) // ID_SIZE


def discard(path: str) -> None:
    for suffix in ("", "-wal"):
        home.remove(path + suffix)


def is_damage(error: BaseException) -> bool:
    """Whether the ledger itself is at fault, and not the disk under it or the code that uses it."""
    if code := getattr(error, "sqlite_errorcode", 0):
        return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    # Without a code it was raised in Python, over a value that cannot be right.
    return type(error) in (sqlite3.DatabaseError, sqlite3.OperationalError)


def _columns(db: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(
        db.execute("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c")
    )


@cache
def _expected_columns(format: migrations.Database, version: int) -> set[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        as_then = migrations.Database(*format.steps[: version - 1])
        migrations.upgrade_sqlite(db, as_then, _FIRST_SCHEMA, "")
        return _columns(db)


class Ledger:
    _last: Block
    # The newest row, while it is as it was added. Sending or placing it then reads nothing back.
    _newest: Row | None = None

    def __init__(self, path: str) -> None:
        os.close(disk.open_file(path, os.O_CREAT, 0o600))
        self._db = sqlite3.connect(path, isolation_level=None, timeout=0, check_same_thread=False)
        try:
            self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def _prepare(self, path: str) -> None:
        db = self._db
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = migrations.check_sqlite(db, migrations.LEDGER, path)
        db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = 12; PRAGMA wal_autocheckpoint = 256;"
        )
        if _columns(db) != (_expected_columns(migrations.LEDGER, version) if version else set()):
            raise sqlite3.DatabaseError("the ledger's tables are damaged")
        try:
            migrations.upgrade_sqlite(db, migrations.LEDGER, _FIRST_SCHEMA, path)
        except sqlite3.Error as error:
            if is_damage(error):
                raise
            raise TailroomError(f"{path} could not be upgraded: {error}", "storage") from error
        self._facts: dict[str, Any] = {
            name: msgspec.msgpack.decode(value)
            for name, value in db.execute("SELECT name, value FROM facts")
        }
        if self.get("open_in_boot") not in (None, _boot_id()):
            self._recover()
        self.set("open_in_boot", _boot_id())
        self._load_last_block()

    def _recover(self) -> None:
        """The machine went down while the ledger was open, so its last writes may be missing.

        Its rows stay, since an unsent one may be nowhere else. Without its facts, the mirror
        compares them with all that the relay has, and then with the file.
        """
        if self._db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("the ledger was damaged when the machine went down")
        with self.transaction():
            self._db.execute("DELETE FROM facts")
            self._facts.clear()
            self.set("refilling", True)

    def close(self) -> None:
        try:
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("DELETE FROM facts WHERE name = 'open_in_boot'")
        finally:
            self.abandon()

    def abandon(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """If it fails, what is held in memory is stale: the mirror must be opened again."""
        self._db.execute("BEGIN")
        with self._db:
            yield

    def get(self, name: str) -> Any:
        return self._facts.get(name)

    def set(self, name: str, value: Any) -> None:
        self._facts[name] = value
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, msgspec.msgpack.encode(value)))

    # The journal

    def add(self, run: Run, kind: Kind, send: bool = False, place: bool = False) -> int:
        n = self._db.execute(
            f"INSERT INTO journal (kind, {_RUN}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (int(kind), *astuple(run)),
        ).lastrowid
        assert n
        self._newest = None if kind == Kind.COPY else Row(n, kind, run)
        if send:
            self.queue(n, run.count)
        if place:
            self._db.execute("INSERT INTO unplaced VALUES (?)", (n,))
        return n

    def drop_newest(self) -> None:
        """From memory, where it would take up to 3 MiB of each idle room's."""
        self._newest = None

    def ids(self) -> bytes:
        return b"".join(
            [ids for (ids,) in self._db.execute("SELECT ids FROM journal WHERE kind < 2")]
        )

    def ids_by_row(self, after: int) -> list[tuple[int, bytes]]:
        """Of the rows that hold lines, and not copies or tombstones."""
        query = "SELECT n, ids FROM journal WHERE n > ? AND kind < 2 AND NOT forget ORDER BY n"
        return self._db.execute(query, (after,)).fetchall()

    def rows(self, after: int = 0, size: int | None = None) -> Iterator[Row]:
        return self._select("journal WHERE n > ?", after, size)

    def holding_or_erasing(self, text: bytes, after: int, through: int) -> Iterator[Row]:
        """The rows that hold those bytes, and those of tombstones."""
        source = "journal WHERE n > ? AND n <= ? AND (forget OR instr(text, ?))"
        return self._select(source, after, None, through, text)

    def versions(self, after: int, through: int) -> Iterator[Row]:
        """The rows that are new versions of a message."""
        which = f"n <= {through:d} AND edits AND NOT forget"
        return self._select(f"journal WHERE n > ? AND {which}", after, None)

    def sequels(self, message: bytes) -> list[Run]:
        """The later parts and the next versions of a message."""
        source = "journal WHERE n > ? AND parent = ? AND parent != x'' AND NOT forget"
        return [row.run for row in self._select(source, 0, None, message)]

    def parts(self, message: bytes, erased: bool) -> list[bytes]:
        """The first id of each part or version that an edit has replaced, or of each other part."""
        parts = (run for run in self.sequels(message) if run.ids and (erased or not run.edits))
        return [run.id_at(0) for run in parts if (run.roles[0] == FORGOTTEN) == erased]

    def tombstones(self) -> list[bytes]:
        rows = self._db.execute("SELECT text FROM journal WHERE forget")
        return [line for (text,) in rows for line in text.splitlines()]

    def last_row(self) -> int:
        return int(self._db.execute("SELECT max(n) FROM journal").fetchone()[0] or 0)

    def rewrite(self, n: int, run: Run) -> None:
        change = f"UPDATE journal SET ({_RUN}) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE n = ?"
        self._db.execute(change, (*astuple(run), n))
        self.drop_newest()
        self._db.execute("UPDATE unsent SET lines = ? WHERE n = ?", (run.count, n))

    def wipe_old_pages(self) -> None:
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _select(self, source: str, after: int, size: int | None, *more: object) -> Iterator[Row]:
        found = self._db.execute(f"SELECT n, kind, {_RUN} FROM {source} ORDER BY n", (after, *more))
        try:
            for n, kind, ids, text, guest, was_found, forget, roles, parent, fence, edits in found:
                flags = bool(was_found), bool(forget)
                yield Row(n, kind, Run(ids, text, guest, *flags, roles, parent, fence, bool(edits)))
                if size is not None and (size := size - len(ids) - len(text)) <= 0:
                    return
        except (ValueError, TypeError, AttributeError) as error:
            raise sqlite3.DatabaseError(f"a row of the ledger is damaged: {error}") from error
        finally:
            found.close()

    def _listed_in(self, table: str, after: int, size: int | None) -> list[Row]:
        [(first,)] = self._db.execute(f"SELECT min(n) FROM {table} WHERE n > ?", (after,))
        if first is None:
            return []
        if self._newest and self._newest.n == first:
            return [self._newest]
        return list(self._select(f"{table} CROSS JOIN journal USING (n) WHERE n > ?", after, size))

    # Rows that the relay has not acknowledged

    def queue(self, n: int, lines: int) -> None:
        self._db.execute("REPLACE INTO unsent VALUES (?, ?)", (n, lines))

    def unsent(self, after: int = 0, size: int | None = None) -> list[Row]:
        return self._listed_in("unsent", after, size)

    def unsent_lines(self) -> int:
        return int(self._db.execute("SELECT total(lines) FROM unsent").fetchone()[0])

    def acknowledge(self, rows: list[int]) -> None:
        for table in ("unsent", "doubts"):
            self._db.executemany(f"DELETE FROM {table} WHERE n = ?", zip(rows))

    def hold(self, n: int) -> None:
        self._db.execute("UPDATE journal SET kind = ? WHERE n = ?", (int(Kind.HELD), n))
        self.drop_newest()

    # Rows that are not yet in the file

    def unplaced(self, size: int | None = None) -> list[Row]:
        return self._listed_in("unplaced", 0, size)

    def unplaced_copies(self) -> list[Row]:
        return list(self._select("unplaced CROSS JOIN journal USING (n) WHERE kind = ?", 2, None))

    def has_unplaced(self, after: int = 0) -> bool:
        query = "SELECT 1 FROM unplaced WHERE n > ? LIMIT 1"
        return self._db.execute(query, (after,)).fetchone() is not None

    def mark_placed(self, through: int) -> None:
        self._db.execute(
            "DELETE FROM journal WHERE n IN (SELECT n FROM unplaced WHERE n <= ?) AND kind = 2",
            (through,),
        )
        self._db.execute("DELETE FROM unplaced WHERE n <= ?", (through,))

    # Lines that may also arrive from another machine, under other ids

    def doubts(self) -> dict[int, bytes]:
        return dict(self._db.execute("SELECT n, ids FROM doubts ORDER BY n"))

    def set_doubt(self, n: int, ids: bytes) -> None:
        if ids:
            self._db.execute("REPLACE INTO doubts VALUES (?, ?)", (n, ids))
        else:
            self._db.execute("DELETE FROM doubts WHERE n = ?", (n,))

    def row(self, n: int) -> Row:
        if self._newest and self._newest.n == n:
            return self._newest
        [found] = self._select("journal WHERE n = ?", n, None)
        return found

    # The layout

    @property
    def end(self) -> int:
        return self._last.end

    def blocks(self, start: int = 0) -> Iterator[Block]:
        found = self._db.execute("SELECT * FROM layout WHERE start >= ? ORDER BY start", (start,))
        try:
            yield from map(Block._make, found)
        finally:
            found.close()

    def blocks_backwards(self, before: int) -> Iterator[Block]:
        query = "SELECT * FROM layout WHERE start < ? ORDER BY start DESC"
        with closing(self._db.execute(query, (before,))) as found:
            yield from map(Block._make, found)

    def extend(self, text: bytes, ids: bytes, roles: bytes) -> None:
        last = self._last
        if len(last.ids) + len(ids) > _BLOCK_IDS or last.roles is None or last.size > MAX_LINE:
            last = Block(last.end, 0, 0, b"")
        self._last = Block(
            last.start,
            last.size + len(text),
            zlib.crc32(text, last.crc),
            last.ids + ids,
            (last.roles or b"") + roles,
            (last.keys or b"") + diff.keys(text).tobytes(),
            (last.sums or b"") + diff.sums(text).tobytes(),
        )
        self._db.execute("REPLACE INTO layout VALUES (?, ?, ?, ?, ?, ?, ?)", self._last)

    def add_blocks(self, blocks: Iterable[Block]) -> None:
        self._db.executemany("INSERT INTO layout VALUES (?, ?, ?, ?, ?, ?, ?)", blocks)
        self._load_last_block()

    def truncate(self, start: int) -> None:
        self._db.execute("DELETE FROM layout WHERE start >= ?", (start,))
        self._load_last_block()

    def rename(self, new_ids: Mapping[bytes, bytes], starts: Collection[bytes]) -> None:
        """Changes ids in the layout, and in copies. The lines of `starts` then open bare text."""
        for table, key, which in (("layout", "start", "1"), ("journal", "n", "kind = 2")):
            query = f"SELECT {key}, ids FROM {table} WHERE {which}"
            for at, packed in self._db.execute(query).fetchall() if new_ids else ():
                ids = unpack(packed)
                if (renamed := b"".join(map(new_ids.get, ids, ids))) != packed:
                    self._db.execute(f"UPDATE {table} SET ids = ? WHERE {key} = ?", (renamed, at))
        is_few = len(starts) < 16
        for block in [b for b in self.blocks() if not is_few or any(s in b.ids for s in starts)]:
            pairs = zip(unpack(block.ids), block.roles or b"", strict=False)
            roles = bytes(BARE if each in starts else role for each, role in pairs)
            if roles and roles != block.roles:
                self._db.execute(
                    "UPDATE layout SET roles = ? WHERE start = ?", (roles, block.start)
                )
        self._load_last_block()

    def _load_last_block(self) -> None:
        last = self._db.execute("SELECT * FROM layout ORDER BY start DESC LIMIT 1").fetchone()
        self._last = Block(*last) if last else Block(0, 0, 0, b"")
