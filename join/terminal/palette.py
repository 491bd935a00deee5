"""The chat's colours."""

import functools
import zlib

from textual.theme import Theme

from tailroom import names

TEXT = "#d8dee9"
MUTED = "#8a93a6"
FAINT = "#4a5263"
ACCENT = "#7aa2f7"
LINK = "#5fd7d7"
GOOD = "#8fd18a"
WARNING = "#f0c674"
BAD = "#f7768e"
CODE = "#f2d5b8"
CODE_BACKGROUND = "#262b36"
MARKED_BACKGROUND = "#33301f"
BACKGROUND = "#171a21"

THEME = Theme(
    "tailroom",
    primary=ACCENT,
    foreground=TEXT,
    background=BACKGROUND,
    surface="#1e222b",
    panel=CODE_BACKGROUND,
    success=GOOD,
    warning=WARNING,
    error=BAD,
    variables={"text-muted": MUTED, "border-blurred": FAINT},
)

_AUTHORS = "#7aa2f7 #9ece6a #ff9e64 #bb9af7 #f78fb3 #4fd6be #e0c068 #89ddff #e88388 #b4c2f0"
_free: list[str] = []


def of_author(name: str) -> str:
    return _of_seat(names.seat_of(name))


@functools.cache
def _of_seat(seat: str) -> str:
    """Chosen by the name, among the colours that nobody has yet."""
    if not _free:
        _free.extend(_AUTHORS.split())
    return _free.pop(zlib.crc32(seat.encode()) % len(_free))
