"""How a chat's messages are written: its own header, if it has one, and its time zone."""

from __future__ import annotations

import contextlib
import os
import re
import time

from xxhash import xxh3_64_intdigest

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.state import home, migrations, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    from tailroom.chat.learning import Learned

    Read = Callable[[int, int], bytes]

    class _StyleJson(TypedDict, total=False):
        header: str
        zone: tuple[str, int] | None
        shared: bool
        # Of a local chat: a hash of its start, and how many lines with a time had no header.
        opening: int
        unread: int


_OPENING, _GLANCE, _SAMPLE = 1 << 10, 8 << 10, 64 << 10
# Windows' clock has no others.
_YEARS = range(1971, 3000)
# A digit of a date or a time, and the rest of its line.
_TIMED = (
    rb"\d(?::\d\d|[-/]\d\d?[-/]\d|\.\d\d?\.20|(?<=20\d\d)\.\d|(?<= 20\d\d)"
    rb"| [ADFJMNOS][aceopu][bcglnprtvy]).*"
)


class Style:
    """`header` has a template on each line, and tailroom writes the first.

    `zone` is a name and the seconds east of UTC. Without one, this machine's is the room's.
    """

    def __init__(self, header: str = "", zone: tuple[str, int] | None = None) -> None:
        self.header, self.zone = header, zone

    @property
    def grammar(self) -> grammar.Grammar:
        return grammar.of(self.header)

    def clock(self, seconds: float | None = None) -> time.struct_time:
        """A moment as the room's headers give it."""
        seconds = time.time() if seconds is None else seconds
        if self.zone is None:
            return time.localtime(seconds)
        return time.struct_time((*time.gmtime(seconds + self.zone[1]), *self.zone))

    def moment(self, stamp: str, day: str = "") -> int | None:
        """When a stamp was written: on `day` unless it has a date, and else today."""
        from tailroom.chat import times

        date, second, offset = times.moment(stamp)
        if second is None and date is None:
            return None
        date = date or times.moment(day)[0] or self.clock()[:3]
        if date[0] not in _YEARS:
            return None
        if offset is None and self.zone is None:
            return int(time.mktime((*date, 0, 0, second or 0, 0, 0, -1)))
        east = self.zone[1] if offset is None and self.zone else offset or 0
        return times.midnight(date) + (second or 0) - east

    def for_reader(self, stamp: str) -> str:
        """A stamp in this machine's zone, if it has a time of day and its own zone is known."""
        from tailroom.chat import times

        date, second, offset = times.moment(stamp)
        if second is None or (offset is None and self.zone is None):
            return stamp
        local = time.localtime(moment := self.moment(stamp))
        if moment is None or (local.tm_hour * 60 + local.tm_min) == second // 60:
            return stamp
        return time.strftime("%Y-%m-%d %H:%M %Z" if date else "%H:%M %Z", local)


def local_zone() -> tuple[str, int]:
    now = time.localtime()
    # Windows gives no abbreviation, but words such as "Pacific Standard Time".
    hours, minutes = divmod(abs(now.tm_gmtoff) // 60, 60)
    is_short = " " not in now.tm_zone and len(now.tm_zone) <= 6
    offset = f"{'-' if now.tm_gmtoff < 0 else '+'}{hours:02}{minutes:02}"
    return now.tm_zone if is_short else offset, now.tm_gmtoff


def _path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "style.json")


def of_room(chat: str) -> Style | None:
    """The style that the host has set, if the chat is shared."""
    stored: _StyleJson = home.load_cache(_path(chat))
    return _style(stored) if stored.get("shared") else None


def _style(stored: _StyleJson) -> Style:
    zone = stored.get("zone")
    return Style(stored.get("header", ""), zone and (zone[0], zone[1]))


def set_for_room(chat: str, style: Style) -> None:
    if not (old := of_room(chat)) or vars(old) != vars(style):
        home.save(_path(chat), {**vars(style), "shared": True})


def forget(chat: str) -> None:
    home.remove(_path(chat))


def of_file(chat: str, read: Read, size: int) -> Style:
    """The room's style, or for a local chat the header that its text shows."""
    stored: _StyleJson = home.load_cache(_path(chat))
    spare = ""
    if "shared" not in stored and sandbox.is_inside() and sandbox.keeps_state(chat):
        with contextlib.suppress(TailroomError):
            spare = os.path.join(sandbox.own_folder(chat), "style")
            stored = sandbox.load(spare, migrations.STYLE) or stored
    style = _style(stored)
    # A file that still opens as it did when its header was learned is the same log.
    opening = xxh3_64_intdigest(read(0, _OPENING))
    if stored.get("shared") or (style.header and stored.get("opening") == opening):
        return style
    # Learning costs as much as a run of corrwait, so it waits for lines that need it.
    if not style.header:
        heads, others = _glance(style, _ends(read, size, _OPENING))
        if heads and (not others or (_are_plenty(heads) and not re.search(_TIMED, others))):
            return style
    heads, others = _glance(style, _ends(read, size, _GLANCE))
    unread = len(re.findall(_TIMED, others))
    is_read = any(map(style.grammar.is_own, heads))
    if not is_read and unread not in (0, stored.get("unread")) and (learned := learn(read, size)):
        style.header = learned.header
    if (style.header or unread not in (0, stored.get("unread"))) and sandbox.keeps_state(chat):
        with contextlib.suppress(OSError):
            found = {"header": style.header, "unread": unread, "opening": opening}
            sandbox.save(spare or _path(chat), found, migrations.STYLE)
    return style


def _glance(style: Style, text: bytes) -> tuple[list[grammar.Head], bytes]:
    """The headers that are read, and the starts of the other lines that could be one."""
    lines = (text := grammar.as_seen(text)).split(b"\n")
    heads = style.grammar.match_all(lines, text)
    others = (line for line, head in zip(lines, heads, strict=True) if line and not head)
    said = (line[:100] for line in others if line[0] not in b" \t" and not grammar.is_inert(line))
    return list(filter(None, heads)), b"\n".join(said)


def _are_plenty(heads: list[grammar.Head]) -> bool:
    """Initials do not count, since they may be the items of a list."""
    return sum(not grammar.has_initials(head) for head in heads) >= 4


def learn(read: Read, size: int) -> Learned | None:
    from tailroom.chat import learning
    from tailroom.chat.structure import CODE, Structure

    lines = grammar.split(grammar.as_seen(_ends(read, size, _SAMPLE)))
    roles = Structure(lines, grammar.of()).roles
    return learning.learn(
        [b"" if role == CODE else line for line, role in zip(lines, roles, strict=True)]
    )


def _ends(read: Read, size: int, span: int) -> bytes:
    """Whole lines from the file's two ends."""
    if size <= 2 * span:
        return read(0, size).removeprefix(grammar.BOM) + b"\n"
    head, foot = read(0, span), read(size - span, size)
    return head[: head.rfind(b"\n") + 1] + foot[foot.find(b"\n") + 1 :] + b"\n"
