"""Which day a message is of, as its room tells it. No I/O."""

import re
from collections.abc import Iterator

from tailroom.chat import times

# How many bytes above a message its day divider is looked for.
REACH = 4 << 20
_DIVIDER = re.compile(rb"--- (\d{4}-\d\d-\d\d) ---")


def in_stamp(stamp: str) -> str:
    date = times.moment(stamp)[0]
    return "{:04}-{:02}-{:02}".format(*date) if date else ""


def dividers(text: bytes) -> Iterator[tuple[int, str]]:
    """The offset and day of each line that looks like a divider, last first."""
    at = len(text)
    while (at := text.rfind(b"--- 2", 0, at)) >= 0:
        found = _DIVIDER.match(text, at) if not at or text[at - 1] == ord("\n") else None
        if found and (day := in_stamp(found[1].decode())):
            yield at, day
