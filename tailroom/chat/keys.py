"""A message's key: a name made from its text, which needs no relay and holds in every mirror.

It is `m`, a hash of the first line, by which a file is searched, and a hash of all the lines.
"""

from __future__ import annotations

import re
from itertools import accumulate

from xxhash import xxh3_64_intdigest

from tailroom.chat.replies import KEY
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from tailroom.chat.messages import Line, Message


def of(message: Message) -> str:
    return as_it_grew(message.lines)[-1]


def as_it_grew(lines: Sequence[Line]) -> list[str]:
    """The key after each line. A key that was given out stays good when more is added."""
    first, *rest = (line.raw.strip() for line in lines)
    opening = xxh3_64_intdigest(first)
    sums = accumulate(filter(None, rest), lambda a, b: xxh3_64_intdigest(b, a), initial=opening)
    return [f"m{opening >> 32:08x}{each & 0xFFFFFF:06x}" for each in sums]


def named(key: str, lines: Sequence[Line]) -> Sequence[Line]:
    """As many of the first lines as have that key, if any do."""
    ends = [at for at, line in enumerate(lines, 1) if at == 1 or line.raw.strip()]
    return lines[: dict(zip(as_it_grew(lines), ends, strict=True)).get(key, 0)]


def openers(key: str, lines: Iterable[bytes]) -> list[int]:
    """The indexes of the lines that could be the first of that key's message."""
    wanted, hashes = int(key[1:9], 16), map(xxh3_64_intdigest, map(bytes.strip, lines))
    return [index for index, each in enumerate(hashes) if each >> 32 == wanted]


def checked_id(given: int | str) -> int | str:
    """A relay's number, also as `#7`, or a key."""
    if not (found := re.fullmatch(rf"#?(?:([0-9]{{1,18}})|({KEY}))", str(given))):
        raise TailroomError(
            f"{given!r} is not a message's id; see `tailroom read --ids`", "unknown_message"
        )
    return found[2] or int(found[1])


def unknown(given: int | str) -> TailroomError:
    return TailroomError(
        f"this room has no message {given}; see `tailroom read --ids`", "unknown_message"
    )
