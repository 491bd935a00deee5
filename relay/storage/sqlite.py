"""The embedded store: one SQLite file."""

import asyncio
import contextlib
import contextvars
import functools
import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from typing import NamedTuple, TypeVar

from tailroom.errors import TailroomError, explain
from tailroom.platform import disk
from tailroom.protocol.frames import BATCH, LogPlace
from tailroom.relay.storage.base import (
    Entry,
    Events,
    Rewrite,
    StoreError,
    decode_entry,
    encode_entry,
    first_page,
    up_to_date,
)
from tailroom.relay.storage.disk_files import DiskFiles
from tailroom.relay.storage.sqlite_activity import SqliteActivity
from tailroom.state import migrations

# Later changes are steps of `migrations.SQLITE_RELAY`.
_FIRST_SCHEMA = """
CREATE TABLE documents (key TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE entries (
    room TEXT NOT NULL, seq INTEGER NOT NULL, ids BLOB NOT NULL, body BLOB NOT NULL,
    UNIQUE (room, seq)
);
"""
_ENDS = """
SELECT json_group_object(value, (SELECT max(seq) FROM entries WHERE room = value))
FROM json_each(?)
"""
_INSERT = "INSERT INTO entries (room, seq, ids, parent, body) VALUES "
_ROWS_A_STATEMENT = 100
_REWRITES_A_COMMIT = 8
_T = TypeVar("_T")


class _Append(NamedTuple):
    room: str
    after: int
    rows: list[tuple[str, int, bytes, int, bytes]]
    written: Callable[[], None] | None
    done: asyncio.Future[bool]


class SqliteStore:
    """Syncs the write-ahead log itself, on a thread, so that readers need not wait for the disk."""

    is_shared = False

    def __init__(self, path: str, name: str = "") -> None:
        """`name` stands for the path in the error about a newer format."""
        os.close(disk.open_file(path, os.O_CREAT, 0o600))
        self.files = DiskFiles(path)
        self._appends: list[_Append] = []
        self._committer: asyncio.Task[None] | None = None
        self._jobs = 0
        self._unsynced: list[_Append] = []
        self._syncer: asyncio.Task[None] | None = None
        self._disk = ThreadPoolExecutor(1, "sync")
        self._thread = ThreadPoolExecutor(1, "store")
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.activity = SqliteActivity(self._db, self._run, self._write)
        try:
            migrations.check_sqlite(self._db, migrations.SQLITE_RELAY, name or path)
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
            )
            migrations.upgrade_sqlite(self._db, migrations.SQLITE_RELAY, _FIRST_SCHEMA, path)
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._reader = sqlite3.connect(path, isolation_level=None)
            # A first transaction makes the log, which then lasts as long as the connection.
            _document(self._db, "")
            self._log = disk.open_file(f"{path}-wal", os.O_RDWR)
        except TailroomError:
            self._db.close()
            raise
        except sqlite3.Error as error:
            self._db.close()
            raise TailroomError(
                f"the relay's database {path} cannot be opened ({error}); if it is damaged, "
                "move it away: the host's file refills it, and guests need new invites",
                "storage",
            ) from error

    async def _run(self, work: Callable[[], _T]) -> _T:
        self._jobs += 1
        job = asyncio.get_running_loop().run_in_executor(self._thread, _guarded, work)
        job.add_done_callback(self._job_done)
        return await asyncio.shield(job)

    def _job_done(self, _: object) -> None:
        self._jobs -= 1

    def _transaction(self, work: Callable[[], _T]) -> _T:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            return work()

    def _sync(self) -> None:
        disk.sync(self._log)

    async def _write(self, work: Callable[[], _T]) -> _T:
        def durably() -> _T:
            result = self._transaction(work)
            self._sync()
            return result

        return await self._run(durably)

    async def get(self, key: str) -> bytes | None:
        """Not on the thread, where it would wait behind a sync."""
        return _guarded(lambda: _document(self._reader, key))

    async def update(self, key: str, change: Rewrite, events: Events = ()) -> bytes | None:
        callers = contextvars.copy_context()

        def work() -> bytes | None:
            old = _document(self._db, key)
            new = callers.run(change, old)
            if new == old:
                return new
            if new is None:
                self._db.execute("DELETE FROM documents WHERE key = ?", (key,))
            else:
                self._db.execute("REPLACE INTO documents VALUES (?, ?)", (key, new))
            self.activity.insert(events)
            return new

        return await self._write(work)

    async def scan(self, prefix: str) -> list[tuple[str, bytes]]:
        query = "SELECT key, body FROM documents WHERE key >= ? AND key < ? ORDER BY key"
        rows = await self._run(
            lambda: self._db.execute(query, (prefix, prefix + "\U0010ffff")).fetchall()
        )
        return [(key, up_to_date(key, body)) for key, body in rows]

    async def append(
        self, room: str, entries: list[Entry], written: Callable[[], None] | None = None
    ) -> bool:
        """What all rooms append at one moment goes into one commit, and shares a sync."""
        rows = [(room, e.cursor.seq, e.run.ids, e.parent, encode_entry(e)) for e in entries]
        done = asyncio.get_running_loop().create_future()
        self._appends.append(_Append(room, entries[0].first - 1, rows, written, done))
        if self._committer is None:
            self._committer = asyncio.create_task(self._commit_appends())
        return bool(await done)

    async def _commit_appends(self) -> None:
        while self._appends:
            batch, self._appends = self._appends, []
            insert = functools.partial(self._transaction, functools.partial(self._insert, batch))
            is_small = sum(len(row[-1]) for append in batch for row in append.rows) < BATCH
            try:
                # A small insert takes less time than the trip to the thread.
                fits = _guarded(insert) if is_small and not self._jobs else await self._run(insert)
            except StoreError as error:
                _settle(batch, error)
                continue
            _settle([each for each, fit in zip(batch, fits, strict=True) if not fit], False)
            for append in compress(batch, fits):
                self._unsynced.append(append)
                if append.written and not append.done.cancelled():
                    append.written()
            self._syncer = self._syncer or asyncio.create_task(self._sync_appends())
        self._committer = None

    async def _sync_appends(self) -> None:
        """On a thread of its own, so that inserts go on meanwhile."""
        await asyncio.sleep(0)  # Readers first.
        while self._unsynced:
            batch, self._unsynced = self._unsynced, []
            try:
                await asyncio.get_running_loop().run_in_executor(self._disk, _guarded, self._sync)
                _settle(batch, True)
            except StoreError as error:
                _settle(batch, error)
        self._syncer = None

    def _insert(self, batch: list[_Append]) -> list[bool]:
        # Few statements: after each, this thread has to wait for the interpreter's lock again.
        rooms = json.dumps(list({append.room for append in batch}))
        ends = json.loads(self._db.execute(_ENDS, (rooms,)).fetchone()[0])
        fits, rows = [], []
        for append in batch:
            fits.append((ends[append.room] or 0) == append.after)
            if fits[-1]:
                rows += append.rows
                ends[append.room] = append.rows[-1][1]
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            part = rows[start : start + _ROWS_A_STATEMENT]
            query = _INSERT + ",".join(["(?,?,?,?,?)"] * len(part))
            self._db.execute(query, [value for row in part for value in row])
        return fits

    async def read(self, room: str, after: int, size: int) -> list[Entry]:
        query = "SELECT body FROM entries WHERE room = ? AND seq > ? ORDER BY seq"
        return await self._select(query, (room, after), size)

    async def read_back(self, room: str, before: int, size: int) -> list[Entry]:
        query = "SELECT body FROM entries WHERE room = ? AND seq < ? ORDER BY seq DESC"
        return (await self._select(query, (room, before), size))[::-1]

    async def _select(self, query: str, values: tuple[str, int], size: int) -> list[Entry]:
        """A page takes less time than the trip to the thread, where it would wait behind a sync."""
        if size > BATCH:
            return await self._run(lambda: _page(self._db.execute(query, values), size))

        def here() -> list[Entry]:
            with contextlib.closing(self._reader.execute(query, values)) as rows:
                return _page(rows, size)

        return _guarded(here)

    async def ids(self, room: str) -> tuple[bytes, LogPlace]:
        def work() -> tuple[bytes, LogPlace]:
            query = "SELECT {} FROM entries WHERE room = ? ORDER BY seq"
            # A line whose id is known is acknowledged with no write, so all must be on disk.
            self._sync()
            with self._db:
                self._db.execute("BEGIN")
                packed = b"".join(
                    [ids for (ids,) in self._db.execute(query.format("ids"), (room,))]
                )
                last = _page(self._db.execute(query.format("body") + " DESC LIMIT 1", (room,)), 1)
            return packed, last[0].cursor if last else LogPlace()

        return await self._run(work)

    async def updates(self, room: str) -> list[Entry]:
        query = "SELECT body FROM entries WHERE room = ? AND parent > 0 ORDER BY seq"
        # Most rooms have none, and so wake without waiting for the thread.
        if not _guarded(lambda: self._reader.execute(f"{query} LIMIT 1", (room,)).fetchall()):
            return []
        return await self._run(
            lambda: [decode_entry(body) for (body,) in self._db.execute(query, (room,))]
        )

    async def rewrite(self, room: str, entries: list[Entry]) -> None:
        query = "UPDATE entries SET body = ? WHERE room = ? AND seq = ?"

        def work(part: list[Entry]) -> None:
            self._db.executemany(query, [(encode_entry(e), room, e.cursor.seq) for e in part])

        # A few at a time, since every room's appends wait meanwhile.
        for start in range(0, len(entries), _REWRITES_A_COMMIT):
            await self._write(functools.partial(work, entries[start : start + _REWRITES_A_COMMIT]))
        await self._wipe()

    async def _wipe(self) -> None:
        """Until a checkpoint, the old pages are in the file, or in the write-ahead log."""
        await self._run(lambda: self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall())

    async def drop(self, room: str) -> None:
        self._appends = [append for append in self._appends if not append.done.cancelled()]

        def work() -> None:
            self._db.execute("DELETE FROM entries WHERE room = ?", (room,))
            self._db.execute("DELETE FROM sightings WHERE uid = ?", (room,))

        await self._write(work)
        await self._wipe()
        await self.files.drop(room)

    async def shrink(self) -> None:
        await self._run(lambda: self._db.execute("PRAGMA shrink_memory").close())
        _guarded(lambda: self._reader.execute("PRAGMA shrink_memory").close())

    async def is_sound(self) -> bool:
        verdict = await self._run(lambda: self._db.execute("PRAGMA integrity_check").fetchall())
        return verdict == [("ok",)]

    async def close(self) -> None:
        if self._committer:
            await self._committer
        if self._syncer:
            await self._syncer
        self._reader.close()
        await self._run(self._db.close)
        self._thread.shutdown()
        self._disk.shutdown()
        os.close(self._log)


def _document(db: sqlite3.Connection, key: str) -> bytes | None:
    rows = db.execute("SELECT body FROM documents WHERE key = ?", (key,)).fetchall()
    return up_to_date(key, rows[0][0]) if rows else None


def _settle(batch: list[_Append], outcome: bool | StoreError) -> None:
    for append in batch:
        if append.done.cancelled():
            continue
        if isinstance(outcome, StoreError):
            append.done.set_exception(outcome)
        else:
            append.done.set_result(outcome)


def _guarded(work: Callable[[], _T]) -> _T:
    try:
        return work()
    except (sqlite3.Error, OSError) as error:
        raise StoreError(explain(error)) from error


def _page(rows: Iterable[tuple[bytes]], size: int) -> list[Entry]:
    return first_page((decode_entry(body) for (body,) in rows), size)
