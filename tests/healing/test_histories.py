"""Generated histories over three real mirrors, on real files, and the relay's real log.

Only the sockets and the clock are the test's. A crash is an exception at a chosen step, after which
the mirror is opened again from its ledger.
"""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tailroom.bridge.mirror import ledger as ledgers
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.files import chatfile
from tailroom.join.inbox.batch import Interest
from tailroom.join.inbox.inbox import Inbox
from tailroom.protocol import frames
from tailroom.protocol.id_set import IdSet
from tailroom.relay.rooms.log import Log
from tailroom.relay.storage.sqlite import SqliteStore
from tests.support.homes import append, content, replace

NAMES = ("ann", "bob", "cy")
sides = st.integers(0, 2)
# Where a crash strikes, counted in ledger commits and file writes. Mostly it does not.
fuses = st.one_of(st.none(), st.none(), st.integers(0, 6))


class Crash(BaseException):
    pass


def lines_of(text):
    """What people wrote: not the headers that a bridge adds."""
    return [line for line in text.decode().splitlines() if "⟨continued⟩" not in line]


class Side:
    def __init__(self, world, name):
        self.world, self.name = world, name
        self.path = str(world.folder / name / "chat.md")
        self.book = str(world.folder / f"{name}.db")
        os.mkdir(world.folder / name)
        Path(self.path).touch()
        self.online, self.cursor, self.mirror = True, None, None
        self.unfinished, self.wrote_bare = b"", False
        self.older = b""
        self.inbox = Inbox(self.path, Interest("reader"))
        self.inbox.begin()
        self.delivered = Counter()
        self.open()

    def open(self):
        book = ledgers.Ledger(self.book)
        commit = book.transaction

        @contextlib.contextmanager
        def fragile():
            with commit():
                yield
                self.world.tick()
            self.world.tick()

        book.transaction = fragile
        self.mirror, self.cursor = Mirror(self.path, book, True, lambda: self.world.now), None
        self.mirror.replica.intake.seats = [] if self.name == "ann" else [self.name]

    def close(self):
        self.mirror.close()
        self.mirror.replica.ledger.abandon()

    def step(self):
        for _ in range(50):
            due = self.mirror.step()
            if due > self.world.now + 0.01:
                return
            self.world.now = max(self.world.now, due)
        raise AssertionError("the mirror never comes to rest")

    def exchange(self, repeat=False, lose_ack=False):
        log, run, replica = self.world.log, self.world.run, self.mirror.replica
        self.step()
        if not self.online:
            return
        if self.cursor is None:
            self.cursor = replica.connect()
            if not run(log.holds(self.cursor)):
                replica.reset()
                self.cursor = frames.Cursor()
        self.pull(repeat)
        while self.world.now >= self.mirror.publish_after and (rows := replica.outgoing()):
            for _ in range(1 + repeat):
                run(self.world.publish([row.run for row in rows], self.name))
            if lose_ack:
                self.cursor = None
                replica.disconnect()
                return
            self.pull(repeat)
            replica.acknowledge(rows, {})

    def pull(self, repeat):
        log = self.world.log
        entries = self.world.run(log.read(self.cursor.seq, 1 << 30))
        self.cursor = log.head
        for _ in range(1 + repeat):
            runs = [entry.run for entry in entries]
            self.mirror.replica.receive(frames.Lines("", runs, self.cursor, self.cursor.seq))
            self.step()

    def write(self, text):
        append(self.path, self.unfinished + text)
        self.unfinished = b""

    def read(self):
        def deliver(batch):
            self.delivered.update(text for _, text in batch.shown)
            return batch.wakes

        while self.inbox.take(deliver):
            pass


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=os.environ["TAILROOM_HOME"]))
        self.loop = asyncio.new_event_loop()
        self.run = self.loop.run_until_complete
        self.now, self.fuse, self.count = 1000.0, None, 0
        self.written = Counter()
        # Pairs of lines that must stand in this order, and lines that must stay together.
        self.ordered, self.together = [], []
        self.last = {}
        self.was_overwritten = self.was_swapped = self.was_wiped = False
        self.sides = []
        self.patches = pytest.MonkeyPatch()
        self.patches.setattr(chatfile, "write", self.fragile_write(chatfile.write))
        self.open_relay()

    def fragile_write(self, write):
        def fragile(fd, data):
            self.tick()
            end = write(fd, data)
            self.tick()
            return end

        return fragile

    def open_relay(self):
        self.store = SqliteStore(str(self.folder / "relay.db"))
        self.log = Log(self.store, "room", lambda: None)
        self.run(self.log.load())
        for side in self.sides:
            side.cursor = None

    def close_relay(self):
        self.run(self.log.close())
        self.run(self.store.close())

    async def publish(self, runs, name):
        await self.log.publish(runs, name)

    def tick(self):
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                self.fuse = None
                raise Crash

    def note(self, side, lines):
        self.count += 1
        self.written.update(lines)
        unique = [line for line in lines if "#" in line]
        if unique:
            seen = [line for line in lines_of(content(side.path)) if "#" in line and "." in line]
            before = [self.last.get(side.name), *seen[-1:]]
            self.ordered += [(line, unique[0]) for line in before if line]
            self.last[side.name] = unique[-1]
        if len(lines) > 1:
            self.together.append(lines)
        return "".join(f"{line}\n" for line in lines).encode()

    def message(self, side, shape):
        header = f"[10:00 {side.name}] #{self.count}."
        return {
            "single": [header],
            "repeated": [f"[10:00 {side.name}] ok"],
            "fenced": [header, "", "```", "same code", "```"],
            "alike": [f"[10:00 {side.name}] result:", f"  #{self.count}."],
            "bare": ["done"],
            "two": [header, f"[10:00 {side.name}] #{self.count} second."],
        }[shape]

    def settle(self, *chosen):
        for _ in range(3):
            for side in chosen:
                self.finish_line(side)
                side.exchange()
            self.pass_time()

    def pass_time(self):
        # A line left unfinished for this long would count as complete.
        for side in self.sides:
            self.finish_line(side)
        self.now += 4

    def finish_line(self, side):
        side.write(b"")

    @initialize()
    def start(self):
        self.sides = [Side(self, name) for name in NAMES]

    @rule(at=sides, shape=st.sampled_from(["single", "repeated", "fenced", "alike", "bare", "two"]))
    def post(self, at, shape):
        side = self.sides[at]
        if shape == "bare":
            # Its own write, so that no machine takes it for the body of the message above.
            self.finish_line(side)
            side.exchange()
        side.write(self.note(side, self.message(side, shape)))
        if shape == "bare":
            side.wrote_bare = True
            side.step()

    @rule(at=sides)
    def post_half(self, at):
        side = self.sides[at]
        self.finish_line(side)
        text = self.note(side, self.message(side, "single"))
        side.write(text[:9])
        side.unfinished = text[9:]

    @rule(at=sides, repeat=st.booleans(), lose_ack=st.booleans(), fuse=fuses)
    def exchange(self, at, repeat, lose_ack, fuse):
        side, self.fuse = self.sides[at], fuse
        try:
            side.exchange(repeat, lose_ack)
        except Crash:
            side.close()
            side.open()
            side.step()
        self.fuse = None

    @rule(at=sides)
    def partition_or_heal(self, at):
        side = self.sides[at]
        side.online, side.cursor = not side.online, None
        side.mirror.replica.disconnect()

    @rule(at=sides)
    def lose_ledger(self, at):
        side = self.sides[at]
        # What only the ledger holds cannot outlive both it and the file, so the file heals first.
        if self.was_overwritten:
            self.everyone_online_for(lambda: self.settle(side))
        self.avoid_stated_limit(side if side.wrote_bare else None, *self.sides * self.was_wiped)
        side.close()
        ledgers.discard(side.book)
        side.open()
        self.everyone_online_for(lambda: self.settle(side))

    @rule()
    def wipe_relay(self):
        self.avoid_stated_limit(*self.sides * self.was_swapped)
        self.was_wiped = True
        self.close_relay()
        os.unlink(self.folder / "relay.db")
        self.open_relay()
        self.was_overwritten = True

    @rule(at=sides)
    def open_in_editor(self, at):
        self.finish_line(self.sides[at])
        self.sides[at].older = content(self.sides[at].path)

    @rule(at=sides, in_place=st.booleans(), add_line=st.booleans())
    def save_stale_buffer(self, at, in_place, add_line):
        side = self.sides[at]
        self.finish_line(side)
        side.step()
        if not content(side.path).startswith(side.older):
            return
        self.was_overwritten = True
        text = side.older + (self.note(side, self.message(side, "fenced")) if add_line else b"")
        Path(side.path).write_bytes(text) if in_place else replace(side.path, text)
        self.rest(side)

    @rule(taken_from=sides, at=sides)
    def sync_tool_swaps(self, taken_from, at):
        source, target = self.sides[taken_from], self.sides[at]
        for side in (source, target):
            self.finish_line(side)
            side.step()
        # The writer's bridge sends its lines in milliseconds if it can.
        source.exchange()
        self.avoid_stated_limit(*self.sides * self.was_wiped)
        marker = Path(target.path).parent / ".stfolder"
        marker.mkdir()
        self.was_overwritten = self.was_swapped = True
        replace(target.path, content(source.path))
        self.rest(target)
        marker.rmdir()

    @rule(at=sides)
    def read(self, at):
        self.sides[at].read()

    def avoid_stated_limit(self, *sides):
        """Identical bare lines can be told apart only while a ledger or the relay knows them."""
        if self.written["done"]:
            self.everyone_online_for(lambda: self.settle(*filter(None, sides)))

    def rest(self, side):
        for _ in range(3):
            side.step()
            self.pass_time()

    def everyone_online_for(self, work):
        before = [side.online for side in self.sides]
        for side in self.sides:
            side.online = True
        work()
        for side, online in zip(self.sides, before, strict=True):
            side.online = online
            if not online:
                side.cursor = None
                side.mirror.replica.disconnect()

    @invariant()
    def nothing_is_invented(self):
        for side in self.sides:
            text = content(side.path)
            held = Counter(lines_of(text[: text.rfind(b"\n") + 1]))
            assert not held - self.written, (side.name, text.decode())

    def teardown(self):
        try:
            if self.sides:
                self.check_promises()
        finally:
            for side in self.sides:
                side.close()
            self.close_relay()
            self.loop.close()
            self.patches.undo()
            shutil.rmtree(self.folder)

    def check_promises(self):
        for side in self.sides:
            self.finish_line(side)
        before = [(content(side.path), os.stat(side.path).st_ino) for side in self.sides]
        self.everyone_online_for(lambda: self.settle(*self.sides))
        for side, (old, inode) in zip(self.sides, before, strict=True):
            text = content(side.path)
            lines = lines_of(text)
            assert Counter(lines) == self.written, (side.name, text.decode())
            assert text.startswith(old) and os.stat(side.path).st_ino == inode
            side.read()
            unread = self.written - side.delivered
            assert not set(unread) - {""}, (side.name, unread)
            if not self.was_overwritten:
                for first, second in self.ordered:
                    assert lines.index(first) < lines.index(second), (side.name, first, second)
                for group in self.together:
                    assert any(lines[at : at + len(group)] == group for at in range(len(lines)))


@pytest.fixture(autouse=True)
def home_folder(own_home):
    os.mkdir(os.environ["TAILROOM_HOME"])


def run_histories():
    # Shrinking these takes many minutes.
    chosen = settings(
        max_examples=100,
        stateful_step_count=30,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(Histories, settings=chosen)


def test_every_history_keeps_the_promises():
    run_histories()


def test_the_histories_notice_broken_deduplication(monkeypatch):
    monkeypatch.setattr(IdSet, "add_all", lambda _, ids: [True] * len(ids))
    with pytest.raises(AssertionError):
        run_histories()
