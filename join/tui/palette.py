"""The chat's colours."""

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

_AUTHORS = ("#9ece6a", "#bb9af7", "#ff9e64", "#89ddff", "#f78fb3", "#e0d068", "#4fd6be")
_given: dict[str, str] = {}


def of_author(name: str) -> str:
    """The name's own colour, or the next one that nobody has while there is one."""
    seat = names.seat_of(name)
    if seat not in _given:
        own = zlib.crc32(seat.encode()) % len(_AUTHORS)
        free = (each for each in _AUTHORS[own:] + _AUTHORS[:own] if each not in _given.values())
        _given[seat] = next(free, _AUTHORS[own])
    return _given[seat]
