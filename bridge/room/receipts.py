"""Noting what has left this machine, and how far in the relay's order each reader here has got."""

from __future__ import annotations

import asyncio
import contextlib
from functools import partial
from typing import TYPE_CHECKING

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.standing import Standing
from tailroom.join.inbox.cursor import make_mark, mark_holds
from tailroom.join.inbox.newest import is_newest_first, newest
from tailroom.join.presence.outline import Outline
from tailroom.protocol import calls
from tailroom.protocol.lineid import NO_ID
from tailroom.state import sent_mark

if TYPE_CHECKING:
    from tailroom.state.positions import ReadMark

# The messages before a cursor that are looked at.
_BEFORE = 5
# The last skipped messages, among which is the one with the highest number.
_SKIPPED = 20
# The newest messages among which a person's seen ones are looked for, and the runs that are told.
_RECENT, _RUNS = 200, 6
# Numbers, by an offset and whether a skipped stretch stops there.
_Bounds = dict[tuple[int, int], int]


async def mark_sent(_: Daemon, room: ServedRoom) -> None:
    changed, marked = asyncio.Event(), None
    room.listeners.append(changed.set)
    while room.link:
        changed.clear()
        mirror = room.runner.mirror
        read = mirror.read_version if mirror else None
        if read and read != marked and room.has_sent_all():
            with contextlib.suppress(OSError):
                sent_mark.save(room.record.file, read)
                marked = read
        await changed.wait()


class ReaderNumbers:
    """Turns a cursor into a message number, up to which its reader has been given everything.

    Mirrors order concurrent messages differently, so a place in one file says nothing of another.
    Each author's messages keep their order, so the first unread one of each is enough to look at.
    """

    def __init__(self, room: ServedRoom) -> None:
        self._room = room
        # What the relay last said for each reader, since a far cursor makes it search far.
        self._numbers: dict[str, dict[bytes, int | None]] = {}
        self.outline, self._recent = Outline(_SKIPPED), Outline(_RECENT)
        # For each reader: a mark below what it skipped, and the numbers at the stretches' bounds.
        self._settled: dict[str, tuple[ReadMark, _Bounds]] = {}

    async def of(self, name: str, offset: int, kind: str) -> int:
        passed, unread = await self._room.mount.call(partial(self._around, name, offset))
        numbers = await self._at(f"{name} {kind}", passed + unread)
        last = max(filter(None, numbers[: len(passed)]), default=0)
        return min([last, *(each - 1 for each in numbers[len(passed) :] if each)])

    async def of_reader(self, name: str, offset: int, skipped: list[int]) -> tuple[int, list[int]]:
        """The number up to which it has had everything, and the runs between what it skipped."""
        bounds = await self._bounds(name, skipped) if skipped else []
        given, *runs = *bounds, await self.of(name, offset, "cursor") if offset else 0
        pairs = zip(runs[::2], runs[1::2], strict=True)
        return given, [each for first, last in pairs if first <= last for each in (first, last)]

    async def _bounds(self, name: str, skipped: list[int]) -> list[int]:
        """For each stretch, the last number given before it and the first after it."""
        # Once the relay has numbered all that is here, whatever comes has a higher number.
        is_final = self._room.is_synced and self._room.has_sent_all()
        mark, known = await self._room.mount.call(partial(self._still_settled, name, skipped[-1]))
        numbers, bounds = [], [(at, n % 2) for n, at in enumerate(skipped)]
        for n, (at, stops) in enumerate(bounds):
            if (at, stops) in known:
                numbers.append(known[at, stops])
            elif stops:
                above = await self._room.mount.call(partial(self._above, at))
                found = await self._at(f"{name} skipped {n}", above)
                numbers.append(1 + max(filter(None, found), default=0))
            else:
                numbers.append(await self.of(name, at, f"skipped {n}") if at else 0)
        if is_final:
            self._settled[name] = mark, dict(zip(bounds, numbers, strict=True))
        return numbers

    def _still_settled(self, name: str, end: int) -> tuple[ReadMark, _Bounds]:
        mark, known = self._settled.get(name, (None, {}))
        with ChatFile(self._room.record.file) as file:
            return make_mark(file, end, end), known if mark and mark_holds(file, mark) else {}

    async def of_person(self, name: str, standing: Standing) -> tuple[int, list[int]]:
        """A person skips, so there are also the runs of later numbers that they have seen."""
        offset, later = await self._room.mount.call(partial(self._skipped, standing))
        given, runs = await self.of(name, offset, "person"), list[int]()
        seen = await self._at(f"{name} seen", list(filter(standing.has_read, later)))
        for number in sorted({each for each in seen if each and each > given}):
            if runs and runs[-1] == number - 1:
                runs[-1] = number
            else:
                runs += number, number
        return given, runs[-2 * _RUNS :]

    def _above(self, offset: int) -> list[int]:
        with ChatFile(self._room.record.file) as file:
            return [each.start for each in self.outline.above(file, offset)]

    def _skipped(self, standing: Standing) -> tuple[int, list[int]]:
        """Where the person's unread messages start, and the offsets of the newest."""
        if standing.first_unread is None:
            return standing.end, []
        with ChatFile(self._room.record.file) as file:
            if is_newest_first(file, standing.end):
                return 0, [each.lines[0].start for each in newest(file, _RECENT, standing.end)]
            recent = self._recent.above(file, standing.end)
            return standing.first_unread, [each.start for each in recent]

    async def _at(self, asker: str, offsets: list[int]) -> list[int | None]:
        await self._room.mount.answers()
        ids = await self._room.runner.ids_at(offsets)
        known = self._numbers.get(asker, {})
        if new := [each for each in ids if each != NO_ID and not known.get(each)]:
            known |= zip(new, await self._room.call(calls.Numbers(b"".join(new))), strict=True)
        self._numbers[asker] = {each: known.get(each) for each in ids}
        return list(map(known.get, ids))

    def _around(self, name: str, offset: int) -> tuple[list[int], list[int]]:
        """The offsets of the last messages passed, and of each other author's first unread one."""
        with ChatFile(self._room.record.file) as file:
            last, unread = self.outline.above(file, offset), self.outline.below(file, offset)
        passed = [each.start for each in last[-_BEFORE:] if each.author != names.NOTICE_AUTHOR]
        return passed, [at for by, at in unread.items() if by not in (name, names.NOTICE_AUTHOR)]
