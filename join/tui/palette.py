"""The chat's colours. The text and the background are the terminal's own.

Each of the others is about as far from white as from black, so none needs to know the background.
"""

import zlib

from textual.theme import Theme

from tailroom import names

MUTED = "#787f8c"
ACCENT = "#3d7de0"
LINK = "#128c94"
GOOD = "#2e9144"
WARNING = "#b07000"
BAD = "#e04558"
CODE = "#b8683a"
KEYWORD = "#9466e0"
# These bring their own background.
CALLING = "bold #000000 on #f0c674"
BANNER = "#000000 on #9dbcf9"

THEME = Theme(
    "tailroom",
    ansi=True,
    primary=ACCENT,
    foreground="ansi_default",
    background="ansi_default",
    surface="ansi_default",
    panel="ansi_default",
    boost="ansi_default",
    variables={
        "ansi-background": "ansi_default",
        "ansi-foreground": "ansi_default",
        "text-muted": MUTED,
        "border-blurred": MUTED,
        "scrollbar": MUTED,
        "scrollbar-background": "ansi_default",
    },
)

_AUTHORS = ("#5c8c1a", KEYWORD, "#cc6014", "#1a88b8", "#d04c96", "#948000", "#109078")
_given: dict[str, str] = {}


def of_author(name: str) -> str:
    """The name's own colour, or the next one that nobody has while there is one."""
    seat = names.seat_of(name)
    if seat not in _given:
        own = zlib.crc32(seat.encode()) % len(_AUTHORS)
        free = (each for each in _AUTHORS[own:] + _AUTHORS[:own] if each not in _given.values())
        _given[seat] = next(free, _AUTHORS[own])
    return _given[seat]
