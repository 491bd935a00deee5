"""Real mirrors, subscriptions and relay sessions. Only the wires and the clock are the test's.

A crash is an exception at a chosen step, after which the machine has only what is on its disk.
"""

import asyncio
import contextlib
import os
from collections import deque
from pathlib import Path
from unittest import mock

from tailroom.bridge.mirror import ledger as ledgers
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.bridge.room.subscription import Subscription, tell_members
from tailroom.chat.messages import group
from tailroom.files import chatfile
from tailroom.platform import appending, disk
from tailroom.protocol import calls, frames, style_settings, tokens
from tailroom.protocol.access import Access
from tailroom.relay.link.dispatch import CALLS
from tailroom.relay.link.peer import Peer
from tailroom.relay.link.session import LinkSession
from tailroom.relay.rooms import history
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.storage.sqlite import SqliteStore
from tailroom.state import room_record, room_style
from tailroom.state.write_log import WriteLog
from tests.support import homes

NEVER = float("inf")


class Crash(BaseException):
    pass


class Loop(asyncio.SelectorEventLoop):
    """It has no threads and no clock of its own, so a seed always gives the same history."""

    def time(self):
        return 0.0

    def run_in_executor(self, _, work, *args):
        async def run():
            return work(*args)

        return self.create_task(run())

    def run_until_idle(self):
        while self._ready:
            self.stop()
            self.run_forever()


class Wire:
    """The relay's end of a connection. Frames wait in `up` and `down` until they are carried."""

    def __init__(self):
        self.up, self.down, self.arrived = deque(), deque(), asyncio.Queue()

    async def send(self, frame):
        self.down.append(frames.encode(frame))

    async def receive(self):
        if (data := await self.arrived.get()) is None:
            raise ConnectionResetError
        return frames.decode(data)

    async def close(self):
        pass


class Machine:
    def __init__(self, world, name, is_host):
        self.world, self.name, self.is_host = world, name, is_host
        self.token = world.token if is_host else tokens.new(world.uid) + "0" * 16
        self.path = world.folder / name / "chat.md"
        self.path.parent.mkdir(parents=True)
        self.path.touch()
        room_record.Record.of({"file": str(self.path), "label": name, "uid": world.uid}).save()
        self.ledger_path = room_record.ledger_path(str(self.path))
        room_style.set_for_room(str(self.path), world.style)
        self.mirror = self.wire = None
        self.members, self.due = [], NEVER
        # While it is slow, frames move only by `carry`.
        self.is_slow, self.is_cut_off = False, False
        # The steps that it has left before it crashes.
        self.fuse = None

    # What people do to the file

    @property
    def text(self):
        return homes.content(self.path).decode()

    def append(self, data):
        homes.append(self.path, data)
        self._written()

    def save(self, text, in_place=False):
        self.path.write_bytes(text.encode()) if in_place else homes.replace(self.path, text)
        self._written()

    def _written(self):
        self.world.stamp(self.path)
        self.due = self.world.now

    def messages(self):
        with chatfile.ChatFile(str(self.path)) as chat:
            return group(chat.lines(0, chat.size))

    # What happens to the bridge

    @property
    def is_in_step(self):
        if not self.wire or self.wire.up or self.wire.down:
            return False
        return not self.mirror.is_behind and not self.mirror.replica.ledger.unsent_lines()

    def start(self):
        if not self.mirror:
            with self._running():
                self._ledger = ledgers.Ledger(self.ledger_path)
                self.mirror = Mirror(str(self.path), self._ledger, True, lambda: self.world.now)
                self.subscription, self.due = Subscription(self.world.uid, "chat"), self.world.now
                self._tell_members()
        self.connect()

    def recover(self):
        self.is_slow, self.is_cut_off, self.fuse = False, False, None
        self.start()

    def kill(self):
        self.disconnect()
        if self.mirror:
            self.mirror.close()
        self._ledger.abandon()
        self.mirror, self.fuse = None, None

    def connect(self):
        if self.mirror and not self.wire and not self.is_cut_off:
            self.wire = Wire()
            self.world.serve(self.wire)
            with self._running():
                self.subscription.link_up()
                opening = self.subscription.open(self.mirror.replica, [self.token])
                self.wire.up.append(frames.encode(opening))

    def disconnect(self):
        if self.wire:
            self.wire.arrived.put_nowait(None)
            self.world.loop.run_until_idle()
            self.wire = None
            self.subscription.close(self.mirror.replica)

    def carry(self, twice=False):
        """One frame each way."""
        if self.wire and self.wire.up:
            data = self.wire.up.popleft()
            for _ in range(1 + (twice and isinstance(frames.decode(data), frames.Publish))):
                self.wire.arrived.put_nowait(data)
            self.world.loop.run_until_idle()
        if self.wire and self.wire.down:
            data = self.wire.down.popleft()
            for _ in range(1 + (twice and not isinstance(frames.decode(data), frames.Opened))):
                self._hear(frames.decode(data))

    def _hear(self, frame):
        assert not isinstance(frame, frames.Close), frame
        if self.mirror:
            with self._running():
                counts = self.subscription.hear(self.mirror.replica, frame)
                if counts and isinstance(frame, frames.Info):
                    self.members = frame.info.members
                    self._tell_members()
            self.step()

    def _tell_members(self):
        tell_members(self.mirror.replica.intake, self.members, [] if self.is_host else [self.name])

    def step(self):
        if self.mirror:
            before = homes.content(self.path)
            with self._running():
                self.due = self.mirror.step()
                for frame in self.subscription.publishes(self.mirror, self.world.now, False):
                    self.wire.up.append(frames.encode(frame))
            assert homes.content(self.path).startswith(before), "the bridge did more than append"

    @contextlib.contextmanager
    def _running(self):
        self.world.running = self
        try:
            yield
        except Crash:
            self.world.crashes += 1
            self.kill()
        finally:
            self.world.running = None


class World(contextlib.ExitStack):
    """The first name is the host's."""

    def __init__(self, folder, names, header=""):
        super().__init__()
        self.folder, self.style = Path(folder), room_style.Style(header, ("UTC", 0))
        self.now, self.running, self.crashes = 4e9, None, 0
        self.token = tokens.new_host()
        self.uid = tokens.room_of(self.token)
        self.loop, self._sessions = Loop(), []
        self.run = self.loop.run_until_complete
        self.callback(self.loop.close)
        self._patch()
        self.machines = [Machine(self, name, name == names[0]) for name in names]
        self._open_relay()
        self.callback(self._close_relay)
        for machine in self.machines:
            machine.start()
            self.callback(machine.kill)
        self.pass_time(1)

    def _patch(self):
        write, transaction = appending.append, ledgers.Ledger.transaction

        def stamped(fd, data, **options):
            end = write(fd, data, **options)
            self.stamp(fd if os.utime in os.supports_fd else disk.path_of(fd))
            return end

        @contextlib.contextmanager
        def fragile_transaction(ledger):
            with transaction(ledger):
                yield
                self._tick()
            self._tick()

        for owner, name, new in [
            (appending, "append", self._fragile(stamped)),
            (WriteLog, "save", self._fragile(WriteLog.save)),
            (ledgers.Ledger, "transaction", fragile_transaction),
            (chatfile.time, "time", lambda: self.now),
            (disk, "sync", lambda _: None),
        ]:
            self.enter_context(mock.patch.object(owner, name, new))

    def _fragile(self, work):
        def fragile(*args, **options):
            self._tick()
            result = work(*args, **options)
            self._tick()
            return result

        return fragile

    def _tick(self):
        if (machine := self.running) and machine.fuse is not None:
            machine.fuse -= 1
            if machine.fuse < 0:
                machine.fuse = None
                raise Crash

    def stamp(self, file):
        self.now += 0.001
        os.utime(file, (self.now, self.now))

    def pass_time(self, seconds):
        until = self.now + seconds
        for _ in range(10_000):
            running = [each for each in self.machines if each.mirror]
            wired = [each for each in running if each.wire and not each.is_slow]
            if moving := [each for each in wired if each.wire.up or each.wire.down]:
                for machine in moving:
                    machine.carry()
            elif (first := min(running, key=lambda each: each.due, default=None)) and (
                first.due <= max(until, self.now)
            ):
                self.now = max(self.now, first.due)
                first.step()
            else:
                self.now = max(self.now, until)
                return
        raise AssertionError("the bridges never come to rest")

    # The relay

    def _open_relay(self):
        self.registry = Registry(SqliteStore(str(self.folder / "relay.db")))
        guests = self.machines[1:]

        def call(request):
            return self.run(CALLS.call(Peer(self.registry, local=True), request))

        allowed = [each.name for each in self.machines]
        call(calls.Create("chat", ".md", "human", token=self.token))
        call(calls.Policy("human", Access(allowed), token=self.token))
        call(calls.Settings(style_settings.of(self.style), token=self.token))
        for guest in guests:
            secret = call(calls.Invite(guest.name, lifetime=60, token=self.token))
            call(calls.Redeem(secret, token=guest.token))
        self.room = self.run(self.registry.room(self.uid))

    def _close_relay(self):
        for machine in self.machines:
            machine.disconnect()
        self.run(self.registry.close())
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        self.loop.run_until_idle()

    def wipe_relay(self):
        """The host makes the room again from its file, and then invites its guests back."""
        self._close_relay()
        os.unlink(self.folder / "relay.db")
        self._open_relay()
        host, *guests = self.machines
        host.recover()
        self.pass_time(1)
        for machine in guests:
            machine.connect()

    def serve(self, wire):
        session = LinkSession(Peer(self.registry, local=True), wire)
        self._sessions.append(self.loop.create_task(session.serve()))

    def messages(self):
        """As the API gives them."""
        return self.run(history.after(self.room, 0, 10_000)).messages
