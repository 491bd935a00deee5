"""Choosing the header and the time zone of a room that is hosted here."""

import contextlib
import time
from collections import Counter

from tailroom.chat import grammar
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.state import room_record, room_style
from tailroom.state.room_record import Record
from tailroom.state.room_style import Style

_RECENT = 500


def settle(record: Record) -> Style:
    """The first time, the header is learned from the file. Later only daylight saving changes."""
    options, here = record.options, room_style.local_zone()
    header, zone = options.header, (options.zone[0], options.zone[1]) if options.zone else here
    if header is None:
        # A file that cannot be read now is reported by its mirror, and learned from later.
        with contextlib.suppress(OSError, TailroomError), ChatFile(record.file) as file:
            learned = room_style.learn(file.read, file.size)
            header = learned.header if learned else ""
    if zone[0] != here[0] and zone[0] in time.tzname:
        zone = here
    if header != options.header or zone != tuple(options.zone or ()):
        chosen = {"header": header, "zone": zone}
        options.update(chosen)
        with contextlib.suppress(OSError):
            room_record.update(record.file, lambda stored: stored.options.update(chosen))
    return Style(header or "", zone)


def changed(header: str | None, given: str) -> str:
    """The `given` templates, then the room's others, which its earlier messages still need."""
    kept = (header or "").splitlines() if given else []
    both = "\n".join(dict.fromkeys([*given.splitlines(), *kept]))
    grammar.of(both)
    return both


def names_in(chat: str, style: Style) -> list[str]:
    """Who has lately written under the room's own header, the most frequent first."""
    if not style.header:
        return []
    with ChatFile(chat) as file:
        headers = [message.header for message in file.last_messages(_RECENT)]
    counts = Counter(each.author for each in headers if each and each.is_rooms_own)
    return [name for name, _ in counts.most_common()]
