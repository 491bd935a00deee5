"""One room's lines: each id stored once, numbered, and on disk before it is acknowledged."""

import asyncio
import contextlib
import logging
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from tailroom import names
from tailroom.chat import grammar
from tailroom.chat.grammar import Grammar
from tailroom.platform.tasks import Tasks
from tailroom.protocol import frames, lineid
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.protocol.frames import LogPlace
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run
from tailroom.relay.limits import Allowance
from tailroom.relay.rooms import paging, roles, updates
from tailroom.relay.rooms.drafts import DraftIds, RelayDraft
from tailroom.relay.rooms.erasure import Erasure
from tailroom.relay.storage.base import Entry, Store, StoreError, first_page, last_entry

log = logging.getLogger("tailroom")

_RECENT_ENTRIES = 256
_RECENT_BYTES = 4 * frames.BATCH
_GLANCE, _SCAN = 1 << 10, 1 << 20


@dataclass(slots=True)
class _Post:
    runs: list[Run]
    # Empty if each run's own `by` is the seat.
    seat: str
    meta: EntryMeta
    stored: Callable[[list[Entry]], object] | None
    draft: RelayDraft | None
    done: asyncio.Future[list[Entry]]
    entries: list[Entry] = field(default_factory=list)


@dataclass(slots=True)
class WriteCounts:
    lines: int = 0
    commits: int = 0
    failures: int = 0


class Log:
    def __init__(
        self,
        store: Store,
        room: str,
        changed: Callable[[], None],
        headers: Callable[[], Grammar] = grammar.of,
    ) -> None:
        self._with_roles = partial(roles.with_roles, headers)
        self._store = store
        self._room = room
        self._changed = changed
        self.head = LogPlace()
        self.size = 0
        self.updates = updates.Updates()
        self.tally = WriteCounts()
        self.allowance: Allowance | None = None
        # Gets the former text of runs in which lines were forgotten, and not just edited.
        self.on_forget: Callable[[list[bytes]], Awaitable[None]] | None = None
        # Each line has a microsecond of its own, so that times can order lines across rooms.
        self._clock = 0
        self._known: IdSet | None = None
        self._draft_ids = DraftIds(IdSet())
        # The first line of the entry for each seat and client id. Read when first needed.
        self._receipts: dict[int, int] | None = None
        self._recent: list[Entry] = []
        self._queue: list[_Post] = []
        self._writing = asyncio.Lock()
        self._tasks = Tasks()

    async def open(self) -> None:
        """Reads as much as readers need. The ids, which only writers wait for, follow."""
        if last := await last_entry(self._store, self._room):
            later = await self._store.updates(self._room)
            self.head = head = last.cursor
            self.updates = updates.Updates(each for each in later if each.cursor.seq <= head.seq)
            self._measure(last)
            self._tasks.start(self._prepare())

    async def _prepare(self) -> None:
        with contextlib.suppress(StoreError):  # The first writer tries again.
            async with self._writing:
                await self.load()

    async def load(self) -> IdSet:
        """Reads the log's ids, unless those in memory can be trusted."""
        if self._known is None:
            packed, head = await self._store.ids(self._room)
            later = await self._store.updates(self._room)
            if last := await last_entry(self._store, self._room):
                self._measure(last)
            self.updates = updates.Updates(each for each in later if each.cursor.seq <= head.seq)
            self.head, self._known, self._recent = head, IdSet(packed), []
            self._draft_ids, self._receipts = DraftIds(self._known), None
            self._tasks.start(self._known.warm())
            self._changed()
        return self._known

    async def refresh(self) -> None:
        """Takes in what another relay on the same store has written."""
        async with self._writing:
            await self._refresh()

    async def close(self) -> None:
        await self._tasks.stop()

    def publish(
        self,
        runs: list[Run],
        seat: str,
        meta: EntryMeta | None = None,
        stored: Callable[[list[Entry]], object] | None = None,
        draft: RelayDraft | None = None,
    ) -> asyncio.Future[list[Entry]]:
        """Queues runs, in call order. The result is the entries for lines that were new.

        Everything that queues while the disk is busy goes into one commit. `stored` is told of
        the entries before any reader is. A `draft` is always new, unless the seat has used the
        `client_id` in `meta` before.
        """
        done = asyncio.get_running_loop().create_future()
        post = _Post(runs, seat, meta or {}, stored, draft, done)
        self._queue.append(post)
        if len(self._queue) == 1:
            self._tasks.start(self._flush())
        return post.done

    async def read(self, after: int, size: int = frames.BATCH) -> list[Entry]:
        """The entries that end past line `after`: one at least, and until `size` bytes."""
        if after >= self.head.seq:
            return []
        if not self._recent or self._recent[0].first > after + 1:
            entries = await self._store.read(self._room, after, size)
            return [self._with_roles(e) for e in entries if e.cursor.seq <= self.head.seq]
        later = self._recent[bisect_right(self._recent, after, key=lambda e: e.cursor.seq) :]
        return list(map(self._with_roles, first_page(later, size)))

    async def read_back(self, before: int, size: int = frames.BATCH) -> list[Entry]:
        entries = await self._store.read_back(self._room, min(before, self.head.seq + 1), size)
        return list(map(self._with_roles, entries))

    async def holding(self, line_ids: Iterable[bytes]) -> AsyncIterator[tuple[Entry, set[bytes]]]:
        """The entries that hold any of the lines, newest first, each with those that it holds."""
        known = self._known
        wanted = {each for each in line_ids if known is None or each in known}
        before, size = self.head.seq + 1, _GLANCE
        while wanted and (page := await self.read_back(before, size)):
            for entry in reversed(page):
                if not entry.run.forget and (held := wanted.intersection(entry.run.line_ids())):
                    wanted -= held
                    yield entry, held
                    # Callers work on each, and other rooms must not wait for a whole page of that.
                    await asyncio.sleep(0)
            before, size = page[0].first, min(4 * size, _SCAN)

    async def receipt(self, seat: str, meta: EntryMeta) -> int:
        """The first line of the entry that a seat stored under the `client_id` in `meta`."""
        async with self._writing:
            return (await self._load_receipts())[_receipt_key(seat, meta)]

    async def holds(self, cursor: LogPlace) -> bool:
        """Whether the log up to a mirror's cursor is the one that the mirror saw."""
        if cursor.seq > self.head.seq:
            await self.refresh()
        if cursor in (self.head, LogPlace()):
            return True
        return [cursor] == [entry.cursor for entry in await self.read(cursor.seq - 1, 1)]

    async def _flush(self) -> None:
        async with self._writing:
            posts, self._queue = self._queue, []
            try:
                await self._commit(posts)
            except Exception as cause:
                error = cause if isinstance(cause, StoreError) else StoreError(repr(cause))
                # The ids of the failed runs are in memory, and perhaps on disk. Those queued behind
                # fail too, or a writer's later lines would overtake its earlier ones.
                self._known = None
                self.tally.failures += 1
                if not self.tally.failures & (self.tally.failures - 1):  # Ever more rarely.
                    log.warning("a commit failed: %s", error, exc_info=error is not cause)
                posts, self._queue = posts + self._queue, []
                for post in posts:
                    if not post.done.done():
                        post.done.set_exception(error)
                return
        for post in posts:
            if not post.done.done():
                post.done.set_result(post.entries)

    async def _commit(self, posts: list[_Post]) -> None:
        known = await self.load()
        for post in posts:
            post.runs = [_news_in(run, known) for run in post.runs]
        mentioned = await self._mentioned_before_edits(posts)
        if any(run.forget for post in posts for run in post.runs):
            await self._forget(posts, known)
        if any("client_id" in post.meta for post in posts):
            await self._load_receipts()
        while entries := self._number(posts, await self._find_parents(posts), mentioned):
            tried = self.head
            if await self._store.append(
                self._room, entries, partial(self._pass_on, posts, entries)
            ):
                return
            theirs = await self._refresh()
            if self.head == tried:
                raise StoreError("the room's log was deleted or rolled back")
            for post in posts:
                post.runs = [
                    run if run.forget else run.only([each not in theirs for each in run.line_ids()])
                    for run in post.runs
                ]

    def _pass_on(self, posts: list[_Post], entries: list[Entry]) -> None:
        """Readers hear while the disk syncs. A power cut then is like a restore from a backup."""
        self.tally.commits += 1
        self.tally.lines += entries[-1].cursor.seq - self.head.seq
        self._draft_ids.keep()
        self._remember(entries)
        for post in posts:
            if post.stored:
                post.stored(post.entries)
        self._changed()

    async def _find_parents(self, posts: list[_Post]) -> dict[bytes, updates.Parent | None]:
        found: dict[bytes, updates.Parent | None] = {
            run.parent: None for post in posts for run in post.runs if run.parent
        }
        if found:
            async for entry, held in self.holding(found):
                found.update(updates.origins(entry, held))
        return found

    async def _mentioned_before_edits(self, posts: list[_Post]) -> dict[bytes, dict[str, int]]:
        """By the id of each message that the posts edit."""
        found = {}
        edited = [run.parent for post in posts for run in post.runs if run.edits]
        async for entry, held in self.holding(edited):
            for line_id, parent in updates.origins(entry, held):
                later = self.updates.of(parent.number, self.head.seq)
                number = max((each.first for each in later if each.edits), default=parent.number)
                for version in await self.read(number - 1, 1):
                    found[line_id] = updates.mentioned_since(version, number)
        return found

    def _number(
        self,
        posts: list[_Post],
        parents: dict[bytes, updates.Parent | None],
        mentioned: dict[bytes, dict[str, int]],
    ) -> list[Entry]:
        cursor, total, clock = self.head, self.size, max(self._clock, time.time_ns() // 1000)
        self._draft_ids.start_over()
        receipts: set[int] = set()
        for post in posts:
            post.entries = []
            runs = post.runs
            if post.draft and not self._is_repeat(post, receipts):
                runs = [self._draft_ids.run_for(post.draft)]
            for run in (each for each in runs if each.ids):
                parent, seat = 0, post.seat or run.by
                if run.parent:
                    run, parent = self.updates.link(run, parents[run.parent])
                pieces = [run] if post.draft else paging.pieces(run)
                for piece in pieces:
                    check = xxh3_64_intdigest(piece.ids, cursor.check) >> 1
                    cursor, total = LogPlace(cursor.seq + piece.count, check), total + piece.size
                    at, continues = clock / 1e6, piece is not pieces[-1]
                    called = parent and run.edits and mentioned.get(run.parent)
                    meta = post.meta | {"mentioned": called} if called else post.meta
                    entry = Entry(cursor, piece, seat, at, meta, total, continues, parent, True)
                    post.entries.append(entry)
                    clock, parent = clock + piece.count, 0
                    if parents and not parents.keys().isdisjoint(piece.line_ids()):
                        parents.update(updates.origins(entry, parents))
        return [entry for post in posts for entry in post.entries]

    def _is_repeat(self, post: _Post, in_commit: set[int]) -> bool:
        if "client_id" not in post.meta:
            return False
        key = _receipt_key(post.seat, post.meta)
        is_repeat = key in in_commit or key in (self._receipts or ())
        in_commit.add(key)
        return is_repeat

    async def _load_receipts(self) -> dict[int, int]:
        if self._receipts is None:
            found: dict[int, int] = {}
            after = 0
            while page := await self._store.read(self._room, after, _SCAN):
                after = page[-1].cursor.seq
                found.update(_receipts_of(e for e in page if e.cursor.seq <= self.head.seq))
            self._receipts = found
        return self._receipts

    def _measure(self, last: Entry) -> None:
        if self.allowance and self._known:
            self.allowance.used += last.total - self.size
        self.size, self._clock = last.total, round(last.at * 1e6) + last.run.count

    def _remember(self, entries: list[Entry]) -> None:
        self.head = entries[-1].cursor
        self._measure(entries[-1])
        self.updates.add(entries)
        if self._receipts is not None:
            self._receipts.update(_receipts_of(entries))
        recent = self._recent
        if any(entry.run.forget for entry in entries):
            recent.clear()
            return
        recent += entries
        del recent[: -max(len(entries), _RECENT_ENTRIES)]
        while len(recent) > len(entries) and self.size - recent[0].total > _RECENT_BYTES:
            del recent[0]

    async def _refresh(self) -> set[bytes]:
        known = await self.load()
        theirs: set[bytes] = set()
        while entries := await self._store.read(self._room, self.head.seq, _SCAN):
            ids = [each for entry in entries for each in entry.run.line_ids()]
            known.add_all(ids)
            theirs.update(ids)
            self._remember(entries)
            self._changed()
            # A short page was the end. Chasing a busy relay would keep our own writers waiting.
            if sum(entry.run.size for entry in entries) < _SCAN:
                break
        return theirs

    async def _forget(self, posts: list[_Post], known: IdSet) -> None:
        """Wipes the lines, stored or still queued, in one pass."""
        erasure = Erasure(run for post in posts for run in post.runs)
        changed = [
            (entry.run.text, replace(entry, run=run))
            async for entry, _ in self.holding(
                each for ids in erasure.stones.values() for each in ids
            )
            if (run := erasure.erased(entry.run)) != entry.run
        ]
        if changed:
            self._recent = []
            await self._store.rewrite(self._room, [entry for _, entry in changed])
            if self.on_forget and any(r.forget and not r.edits for p in posts for r in p.runs):
                await self.on_forget([text for text, _ in changed])
        for post in posts:
            post.runs = [run if run.forget else erasure.erased(run) for run in post.runs]
        for post in posts:
            post.runs = list(map(erasure.effective, post.runs))
        # The host may forget lines that this relay never had, so that nobody can refill them.
        known.add_all(list(erasure.stones.get("", ())))


def _news_in(run: Run, known: IdSet) -> Run:
    if run.forget:
        stones = replace(run, roles=b"X" * run.count)
        return stones.only(list(map(lineid.is_tombstone, run.lines())))
    return run.only(known.add_all(run.line_ids()))


def _receipt_key(seat: str, meta: EntryMeta) -> int:
    return hash(f"{names.fold(seat)} {meta['client_id']}")


def _receipts_of(entries: Iterable[Entry]) -> Iterator[tuple[int, int]]:
    for entry in entries:
        if "client_id" in entry.meta:
            yield _receipt_key(entry.seat, entry.meta), entry.first
