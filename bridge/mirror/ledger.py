"""A mirror's memory: the room's lines (the journal), and the file as last seen (the layout).

It can be rebuilt from the file and the relay, so it is never synced to disk.
"""

import enum
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from tailroom.platform import system
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.run import Run
from tailroom.state import home

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE journal (
    n INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER, ids BLOB, guest TEXT, found INTEGER,
    forget INTEGER, text BLOB
);
CREATE TABLE unsent (n INTEGER PRIMARY KEY, lines INTEGER);
CREATE TABLE unplaced (n INTEGER PRIMARY KEY);
CREATE TABLE doubts (n INTEGER PRIMARY KEY, ids BLOB);
CREATE TABLE layout (start INTEGER PRIMARY KEY, size INTEGER, crc INTEGER, ids BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_COLUMNS = "n, kind, ids, text, guest, found, forget"
_BLOCK_IDS = 256 * ID_SIZE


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
    """A stretch of the file, and the id of each line in it."""

    start: int
    size: int
    crc: int
    ids: bytes

    @property
    def end(self) -> int:
        return self.start + self.size


def discard(path: str) -> None:
    for suffix in ("", "-wal"):
        home.remove(path + suffix)


def is_damage(error: BaseException) -> bool:
    """Whether the ledger itself is at fault, and not the disk under it."""
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return False


class Ledger:
    _last: Block

    def __init__(self, path: str) -> None:
        os.close(os.open(path, os.O_CREAT, 0o600))
        self._db = sqlite3.connect(path, isolation_level=None, timeout=0)
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;"
            "PRAGMA secure_delete = ON; PRAGMA cache_size = 12; PRAGMA wal_autocheckpoint = 256;"
        )
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if not version:
            self._db.executescript(_SCHEMA)
        elif version != FORMAT_VERSION:
            raise sqlite3.DatabaseError(f"the ledger has format {version}")
        self._facts: dict[str, Any] = {
            name: msgspec.msgpack.decode(value)
            for name, value in self._db.execute("SELECT name, value FROM facts")
        }
        booted = system.boot_time()
        if abs(self._facts.get("open_since_boot", booted) - booted) > 60:
            raise sqlite3.DatabaseError("the machine went down while the ledger was open")
        self.set("open_since_boot", booted)
        self._load_last_block()

    def close(self) -> None:
        try:
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("DELETE FROM facts WHERE name = 'open_since_boot'")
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
            "INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (int(kind), run.ids, run.by, run.found, run.forget, run.text),
        ).lastrowid
        assert n
        if send:
            self.queue(n, run.count)
        if place:
            self._db.execute("INSERT INTO unplaced VALUES (?)", (n,))
        return n

    def ids(self) -> bytes:
        return b"".join(
            [ids for (ids,) in self._db.execute("SELECT ids FROM journal WHERE kind < 2")]
        )

    def rows(self, after: int = 0, size: int | None = None) -> Iterator[Row]:
        return self._select("journal WHERE n > ?", after, size)

    def last_row(self) -> int:
        return int(self._db.execute("SELECT max(n) FROM journal").fetchone()[0] or 0)

    def rewrite(self, n: int, run: Run) -> None:
        self._db.execute("UPDATE journal SET ids = ?, text = ? WHERE n = ?", (run.ids, run.text, n))
        self._db.execute("UPDATE unsent SET lines = ? WHERE n = ?", (run.count, n))

    def wipe_old_pages(self) -> None:
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def _select(self, source: str, after: int, size: int | None) -> Iterator[Row]:
        found = self._db.execute(f"SELECT {_COLUMNS} FROM {source} ORDER BY n", (after,))
        try:
            for n, kind, ids, text, guest, was_found, forget in found:
                yield Row(n, kind, Run(ids, text, guest, bool(was_found), bool(forget)))
                if size is not None and (size := size - len(ids) - len(text)) <= 0:
                    return
        except (ValueError, TypeError, AttributeError) as error:
            raise sqlite3.DatabaseError(f"a row of the ledger is damaged: {error}") from error
        finally:
            found.close()

    # Rows that the relay has not acknowledged

    def queue(self, n: int, lines: int) -> None:
        self._db.execute("REPLACE INTO unsent VALUES (?, ?)", (n, lines))

    def unsent(self, after: int = 0, size: int | None = None) -> list[Row]:
        return list(self._select("unsent CROSS JOIN journal USING (n) WHERE n > ?", after, size))

    def unsent_lines(self) -> int:
        return int(self._db.execute("SELECT total(lines) FROM unsent").fetchone()[0])

    def acknowledge(self, rows: list[int]) -> None:
        for table in ("unsent", "doubts"):
            self._db.executemany(f"DELETE FROM {table} WHERE n = ?", zip(rows))

    def hold(self, n: int) -> None:
        self._db.execute("UPDATE journal SET kind = ? WHERE n = ?", (int(Kind.HELD), n))

    # Rows that are not yet in the file

    def unplaced(self, size: int | None = None) -> list[Row]:
        return list(self._select("unplaced CROSS JOIN journal USING (n) WHERE n > ?", 0, size))

    def has_unplaced(self) -> bool:
        return self._db.execute("SELECT 1 FROM unplaced LIMIT 1").fetchone() is not None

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

    def extend(self, text: bytes, ids: bytes) -> None:
        last = self._last
        if len(last.ids) + len(ids) > _BLOCK_IDS:
            last = Block(last.end, 0, 0, b"")
        self._last = Block(
            last.start, last.size + len(text), zlib.crc32(text, last.crc), last.ids + ids
        )
        self._db.execute("REPLACE INTO layout VALUES (?, ?, ?, ?)", self._last)

    def add_blocks(self, blocks: list[Block]) -> None:
        self._db.executemany("INSERT INTO layout VALUES (?, ?, ?, ?)", blocks)
        self._load_last_block()

    def truncate(self, start: int) -> None:
        self._db.execute("DELETE FROM layout WHERE start >= ?", (start,))
        self._load_last_block()

    def rename(self, new_id: Callable[[bytes, bytes], bytes]) -> None:
        """Passes each id in the layout, and in copies, through `new_id(id, default)`."""
        for table, key, which in (("layout", "start", "1"), ("journal", "n", "kind = 2")):
            query = f"SELECT {key}, ids FROM {table} WHERE {which}"
            for at, packed in self._db.execute(query).fetchall():
                ids = unpack(packed)
                if (renamed := b"".join(map(new_id, ids, ids))) != packed:
                    self._db.execute(f"UPDATE {table} SET ids = ? WHERE {key} = ?", (renamed, at))
        self._load_last_block()

    def _load_last_block(self) -> None:
        last = self._db.execute("SELECT * FROM layout ORDER BY start DESC LIMIT 1").fetchone()
        self._last = Block(*last) if last else Block(0, 0, 0, b"")
