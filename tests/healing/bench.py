"""Real mirrors on real files, with a clock that the test moves. Runs pass straight between them."""

import os
from functools import partial
from pathlib import Path
from unittest import mock

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.mirror import Mirror
from tailroom.chat.messages import group
from tailroom.files import chatfile
from tailroom.platform import appending, disk
from tailroom.protocol import frames
from tailroom.state import room_style
from tests.support import homes


class Side:
    def __init__(self, bench, guest):
        self.bench, self.guest = bench, guest
        self.path = bench.folder / (guest or "host") / "chat.md"
        self.path.parent.mkdir()
        self.path.touch()
        room_style.set_for_room(str(self.path), room_style.Style(bench.header))
        ledger = Ledger(str(bench.folder / f"{guest or 'host'}.db"))
        self.mirror = Mirror(str(self.path), ledger, True, lambda: bench.now)
        intake = self.mirror.replica.intake
        intake.seats = [guest] if guest else []
        intake.members, intake.guests = {"human", "ann", "bob"}, {"bob"}
        self.heard = 0

    @property
    def text(self):
        return homes.content(self.path).decode()

    @property
    def messages(self):
        with chatfile.ChatFile(str(self.path)) as chat:
            return [(each.author, each.text) for each in group(chat.lines(0, chat.size))]

    def append(self, text, wait=5):
        homes.append(self.path, text)
        self._written(wait)

    def save(self, text, in_place=False, wait=5):
        self.path.write_bytes(text.encode()) if in_place else homes.replace(self.path, text)
        self._written(wait)

    def _written(self, wait):
        os.utime(self.path, (self.bench.now, self.bench.now))
        self.bench.pass_time(wait)

    def step(self):
        replica, runs = self.mirror.replica, self.bench.runs
        replica.receive(frames.Lines("", runs[self.heard :], frames.LogPlace(len(runs)), len(runs)))
        self.heard, due = len(runs), self.mirror.step()
        if self.bench.now >= self.mirror.publish_after and (rows := replica.outgoing()):
            runs += [row.run for row in rows]
            replica.acknowledge(rows, {})
            return self.bench.now
        return due


class Bench:
    """`a` is the host, and `b` is bob. `runs` holds all that was published."""

    def __init__(self, folder, header=""):
        self.folder, self.header = Path(folder), header
        # Ahead of the real clock, so that every write counts as recent.
        self.now = 4e9
        self.runs = []
        self._patch = mock.patch.object(appending, "append", partial(self._write, appending.append))
        self._patch.start()
        self.a, self.b = Side(self, ""), Side(self, "bob")
        self.pass_time(1)

    def _write(self, write, *args, **options):
        end, fd = write(*args, **options), args[0]
        os.utime(disk.path_of(fd), (self.now, self.now))
        return end

    def close(self):
        self._patch.stop()
        for side in (self.a, self.b):
            side.mirror.close()
            side.mirror.replica.ledger.close()

    def pass_time(self, seconds):
        until = self.now + seconds
        for _ in range(10_000):
            due = min(side.step() for side in (self.a, self.b))
            if due > until:
                self.now = until
                return
            self.now = max(self.now, due)
        raise AssertionError("the mirrors never come to rest")

    def crossing(self, since):
        """The text of the new messages, and of the edits, published after that many runs."""
        runs = [run for run in self.runs[since:] if not run.forget]
        return tuple(
            b"".join(run.text for run in runs if run.edits == edits).decode()
            for edits in (False, True)
        )
