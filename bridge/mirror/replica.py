"""The room as one mirror knows it: what arrived, what was written here, and what is owed."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.mirror import edits_in_place, erased_words, rival_edits
from tailroom.bridge.mirror.doubts import Arrival, Doubts
from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.ledger import Kind, Ledger, Row
from tailroom.bridge.mirror.local_lines import Intake, Taken
from tailroom.chat import compose
from tailroom.chat.messages import MAX_UNSIGNED
from tailroom.chat.structure import BARE, FORGOTTEN
from tailroom.files import sync_tools
from tailroom.protocol import frames, lineid
from tailroom.protocol.frames import LogPlace
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, join_lines
from tailroom.state import forgotten

_MAX_NOTICES = 3
_COMMON = re.compile(rb"\D{,12}")


class Replica:
    """Methods that change it, but for those that take the relay's word, run in a transaction."""

    def __init__(self, chat: str, ledger: Ledger, has_relay: bool) -> None:
        self._chat = chat
        self.sync_tool: Callable[[], str | None] = lambda: sync_tools.managing(chat)
        self.ledger = ledger
        self.known = IdSet(ledger.ids())
        self.intake = Intake(self.known)
        self.intake.forgotten = forgotten.keys(chat)
        self.has_relay = has_relay
        # Nothing is published before this mirror has seen what the room already holds.
        self.caught_up = False
        self.has_unplaced = ledger.has_unplaced()
        # The last row that was sent on this connection.
        self.sent = 0
        self.doubts = Doubts(ledger, self.intake, has_relay)
        self._goal: int | None = None
        self._on_relay: IdSet | None = None

    # Lines written here

    def record(self, taken: Taken, in_file: bool = True, quiet: bool = False) -> None:
        """Stores new lines. Those not `in_file` are appended to it."""
        self.doubts.store(taken)
        if not in_file:
            self.place(run for run, _ in taken.runs)
        if not quiet:
            self.tell(taken.notices)

    def withdraw(self, tombstones: Run) -> None:
        """Stores the tombstones for an edited message. `erase` must follow."""
        self.ledger.add(tombstones, Kind.SHARED, self.has_relay)

    def place(self, runs: Iterable[Run]) -> None:
        for run in runs:
            if run.ids:
                self.ledger.add(run, Kind.COPY, place=True)
                self.has_unplaced = True

    @property
    def addressee(self) -> str:
        """What opens a notice to whoever writes here."""
        return "".join(f"@{seat} " for seat in self.intake.seats[:1])

    def tell(self, notices: list[str]) -> None:
        """Leaves word in this file alone."""
        for notice in list(dict.fromkeys(notices))[:_MAX_NOTICES]:
            self.place([Run(lineid.NO_ID, compose.notice(notice, self.intake.style.clock()))])

    def forget(self, chosen: Callable[[bytes, bytes], bool], anyones: bool = False) -> int:
        """Erases each message in which `chosen(id, line)` picks a line, here and everywhere.

        A guest reaches only its own, unless it may erase `anyones`.
        """
        own = set() if anyones else set(map(names.fold, self.intake.seats))

        def mine() -> Iterator[Run]:
            for _, kind, run in self.ledger.rows():
                if not run.forget and (not own or names.fold(run.by) in own or kind == Kind.HELD):
                    yield run.living()

        struck: set[bytes] = set()
        for run in mine():
            if any(hits := list(map(chosen, run.line_ids(), run.lines()))):
                struck.update(root for root, hit in zip(_roots(run), hits, strict=True) if hit)
        picked: dict[str, dict[bytes, bytes]] = {}
        for run in mine() if struck else ():
            if run.parent in struck or not struck.isdisjoint(run.line_ids()):
                stones = run.only([root in struck for root in _roots(run)]).tombstones()
                stones.pop(lineid.NO_ID, None)
                picked.setdefault(run.by if own else "", {}).update(stones)
        with self.ledger.transaction():
            for guest, stones in picked.items():
                runs = list(tombstone_runs(stones, guest))
                for run in runs:
                    self.ledger.add(run, Kind.SHARED, self.has_relay and bool(guest or not own))
                self.erase(runs)
        self.ledger.wipe_old_pages()
        return sum(map(len, picked.values()))

    def erase(self, tombstones: list[Run], index: JournalIndex | None = None) -> None:
        """Puts tombstones in the place of lines, in every row that holds them."""
        ledger = self.ledger
        stones = {
            line_id: line
            for run in tombstones
            for line_id, line in zip(run.line_ids(), run.lines(), strict=True)
        }
        self.known.add_all(list(stones))
        # An edited message keeps most of its lines, so those must not be blotted out.
        gone = [run for run in tombstones if not run.edits]
        keys = {lineid.key_in(line) for run in gone for line in run.lines()}
        ids = {each for run in gone for each in run.line_ids()}
        holders = {n for n, _ in (index or JournalIndex(ledger)).places(b"".join(stones)) if n}
        texts: dict[bytes, bytes] = {}
        for n in holders.union(row.n for row in ledger.unplaced_copies()):
            run = ledger.row(n).run
            if (erased := run.erased(stones)) is not run:
                ledger.rewrite(n, erased)
                keys.update(_message_keys(run, ids) if ids else ())
                lines = zip(run.line_ids(), run.lines(), strict=True)
                texts.update(each for each in lines if each[0] in stones)
        erased_words.note(ledger, texts)
        if keys:
            self.intake.forgotten |= keys
            forgotten.note(self._chat, keys)

    # The conversation with the relay

    def disconnect(self) -> None:
        self.caught_up, self.sent, self._goal, self._on_relay = False, 0, None, None

    def connect(self) -> LogPlace:
        """Starts over, and returns where the relay should resume."""
        self.disconnect()
        if self.ledger.get("refilling"):
            self.reset()
        return LogPlace(*self.ledger.get("cursor") or ())

    def reset(self) -> None:
        """The relay's log is not the one that we saw. Read it all, then send what it lacks."""
        with self.ledger.transaction():
            self.ledger.set("refilling", True)
            self.ledger.set("cursor", None)
        self._on_relay = IdSet()

    def receive(self, frame: frames.Lines) -> None:
        if self._goal is None:
            self._goal = frame.head
        with self.ledger.transaction():
            self._accept(frame.runs, send=False)
            self.ledger.set("cursor", (frame.cursor.seq, frame.cursor.check))
            if self._on_relay is not None:
                for run in frame.runs:
                    self._on_relay.add_all(run.line_ids())
            if not self.caught_up and frame.cursor.seq >= self._goal:
                self._finish_catching_up()
        self._wipe_after(frame.runs)

    def receive_aside(self, runs: list[Run]) -> None:
        """Takes runs that came by a way other than the relay. The host passes them on."""
        with self.ledger.transaction():
            self._accept(runs, send=not self.intake.seats)
        self._wipe_after(runs)

    def outgoing(self, size: int = frames.BATCH) -> list[Row]:
        """The next rows to publish."""
        rows = self.ledger.unsent(self.sent, size) if self.caught_up else []
        if rows:
            self.sent = rows[-1].n
        if not self.intake.seats:
            return rows
        # A guest's ids are checked against its text, which a tombstone would fail. So an edit goes
        # in the place of a text that was never sent.
        return [
            rows[at]._replace(run=run if run.forget else run.living())
            for at, run in edits_in_place.arranged([row.run for row in rows])
        ]

    def acknowledge(self, rows: list[Row], refused: dict[int, str]) -> None:
        with self.ledger.transaction():
            self.ledger.acknowledge([row.n for row in rows])
            held = [(row, refused[index]) for index, row in enumerate(rows) if index in refused]
            for row, _ in held:
                self.ledger.hold(row.n)
            self.tell(
                [
                    f"@{row.run.by or names.EVERYONE} a message was not sent: {why}."
                    for row, why in held
                ]
            )

    def _accept(self, runs: list[Run], send: bool) -> None:
        fresh: list[Arrival] = []
        if dropped := rival_edits.drop_ours(self.ledger, runs, self.sent):
            self.tell([self.addressee + rival_edits.NOTICE])
        for run in runs:
            if run.forget:
                self._store(fresh, send)
                self.ledger.add(run, Kind.SHARED, send)
                self.known.add_all(run.line_ids())
                fresh = []
            else:
                is_new = self.known.add_all(run.line_ids())
                if dropped:
                    pairs = zip(is_new, run.line_ids(), strict=True)
                    is_new = [new or each in dropped for new, each in pairs]
                if any(is_new) and not all(is_new):
                    self.doubts.part_namesakes(run, is_new)
                fresh.append((run, run.only(is_new)))
        self._store(fresh, send)
        if tombstones := [run for run in runs if run.forget]:
            index = JournalIndex(self.ledger)
            self.doubts.set_apart([run for run in tombstones if run.edits], index)
            self.erase(tombstones, index)

    def _store(self, arrivals: list[Arrival], send: bool) -> None:
        twins: set[bytes] = set()
        if arrivals and (self.doubts or any(run.found for run, _ in arrivals)):
            is_copied = bool(self.ledger.get("copied") or self.sync_tool())
            twins = self.doubts.settle(arrivals, self.sent, is_copied)
        self.doubts.note_cuts(
            (run.id_at(0), run.parent, run.roles[0], run.by)
            for run, new in arrivals
            if run.edits and run.parent and not new.edits and run.roles[0] != FORGOTTEN
        )
        for run, new in arrivals:
            if new.edits and new is not run:
                # It takes the place of a text that may have its other lines, so it needs them all.
                self.ledger.add(new, Kind.SHARED, send)
                self.place([run])
            elif new.ids:
                whole = not twins or twins.isdisjoint(new.line_ids())
                self.ledger.add(new, Kind.SHARED, send, place=whole)
                self.has_unplaced = self.has_unplaced or whole
                if not whole:
                    self.place([new.only([each not in twins for each in new.line_ids()])])

    def _finish_catching_up(self) -> None:
        ledger = self.ledger
        if (on_relay := self._on_relay) is not None:
            own = set(map(names.fold, self.intake.seats))
            lacking = [
                (n, run.count)
                for n, kind, run in ledger.rows()
                if kind == Kind.SHARED
                and (not own or names.fold(run.by) in own)
                and (run.forget or not all(map(on_relay.__contains__, run.line_ids())))
            ]
            for n, count in lacking:
                ledger.queue(n, count)
            self._skip_lost_versions(on_relay)
            ledger.set("refilling", False)
        self.caught_up, self._on_relay = True, None
        self.doubts.trim()

    def _skip_lost_versions(self, on_relay: IdSet) -> None:
        """An erased version cannot be sent again, so an edit must name one that the relay has."""
        earlier: dict[bytes, bytes] = {}
        for n, _, run in list(self.ledger.versions(0, self.ledger.last_row())):
            parent = earlier.get(run.parent, run.parent)
            if run.roles[:1] == b"X" and run.id_at(0) not in on_relay:
                earlier[run.id_at(0)] = parent
            if parent != run.parent:
                self.ledger.rewrite(n, replace(run, parent=parent))

    def _wipe_after(self, runs: list[Run]) -> None:
        if any(run.forget for run in runs):
            self.ledger.wipe_old_pages()


def _message_keys(run: Run, roots: set[bytes]) -> Iterator[int]:
    """Of those messages or their parts, unless anyone might well write the same again."""
    for root, message in groupby(zip(_roots(run), run.lines(), strict=True), key=itemgetter(0)):
        if root in roots and not _COMMON.fullmatch(b"".join(said := [line for _, line in message])):
            yield forgotten.message_key(said)


def _roots(run: Run) -> Iterator[bytes]:
    """For each line, the id of its message. In long text with no header, each line is one."""
    lines = run.lines()
    for root, span in run.messages():
        is_long = sum(map(len, lines[span.start : span.stop])) > MAX_UNSIGNED
        is_loose = is_long and run.roles[span.start] == BARE and not run.by
        yield from map(run.id_at, span) if is_loose else [root] * len(span)


def tombstone_runs(stones: dict[bytes, bytes], guest: str) -> Iterable[Run]:
    ids = list(stones)
    for start in range(0, len(ids), 8192):
        part = ids[start : start + 8192]
        yield Run(b"".join(part), join_lines(map(stones.__getitem__, part)), guest, forget=True)
