"""Writing a message in the dialect that a room uses."""

from __future__ import annotations

import re
import time

from tailroom import names
from tailroom.chat import grammar
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.chat.messages import Header


def message(
    name: str,
    text: str,
    now: time.struct_time,
    recent: list[Header] | None = None,
    initials: bool = False,
    new_day: bool = False,
) -> bytes:
    """`text` as one message by `name`, whatever it holds, in the dialect of the `recent` headers.

    Lines after the first are indented, so that none can pass for a header or for another's text.
    `initials` picks that dialect for a room without headers.
    """
    lines = _lines(text)
    others = [header for header in recent or [] if header.author != names.NOTICE_AUTHOR]
    used = [header.dialect for header in others if header.dialect not in ("comment", "notice")]
    short = "OP" if names.fold(name) == names.OWNER else name
    # `[X]` is a checkbox, unless the header above it is an initial too.
    among_initials = bool(recent and recent[-1].dialect == "initials")
    fits = re.fullmatch(r"OP|[A-Z][a-z]?", short) and (short != "X" or among_initials)
    mostly_initials = used.count("initials") * 2 >= len(used) if used else initials
    last = next((each for each in reversed(used) if each != "initials"), "flat")
    if fits and mostly_initials:
        written = _inline(f"[{short}]", lines)
    elif last == "round":
        written = _round(name, lines, others)
    elif last == "stitchpad":
        body = [_escaped(lines[0]), *map(_indented, lines[1:])]
        written = ["", f"## @{name} · {time.strftime('%I:%M %p', now)}", "", *body]
    else:
        written = [time.strftime("--- %Y-%m-%d ---", now)] if new_day else []
        written += _inline(_flat(name, now), lines)
    return _encode(written)


def notice(text: str, now: time.struct_time) -> bytes:
    """A bridge's word to those who share its file."""
    said = " ".join(text.split())
    return _encode([f"{_flat(names.NOTICE_AUTHOR, now)} {grammar.NOTICE.decode()} {said}"])


def continued(name: str, now: time.struct_time) -> bytes:
    """The header that keeps a guest's bare text from reading as someone else's."""
    return _encode([f"{_flat(name, now)} {grammar.CONTINUED.decode()}"])


def _lines(text: str) -> list[str]:
    lines = text.strip("\r\n").splitlines()
    if not text.strip():
        raise TailroomError("the message is empty; give some text", "empty_message")
    return lines


def _flat(name: str, now: time.struct_time) -> str:
    return f"[{time.strftime('%H:%M', now)} {name}]"


def _inline(header: str, lines: list[str]) -> list[str]:
    first = grammar.split(_encode(lines[:1]))[0].strip()
    if grammar.is_fence(first) or first == grammar.CONTINUED:
        return [header, *map(_indented, lines)]
    return [f"{header} {lines[0]}", *map(_indented, lines[1:])]


def _round(name: str, lines: list[str], recent: list[Header]) -> list[str]:
    rounds = [header for header in recent if header.dialect == "round"]
    number = int(rounds[-1].prefix.split()[2]) + 1
    peers = [h.author for h in recent if names.fold(h.author) != names.fold(name)]
    to = peers[-1].split()[0] if peers else names.EVERYONE
    return ["", f"## Round {number} — {name} → {to}", "", *map(_escaped, lines), "", "---"]


def _indented(line: str) -> str:
    return f"  {line}" if line else ""


def _escaped(line: str) -> str:
    """An unindented body line, unless it would end the message or open a fence around others."""
    plain = grammar.split(_encode([line]))[0]
    risky = grammar.match_header(plain) or plain.rstrip() == b"---" or grammar.is_fence(plain)
    return _indented(line) if risky else line


def _encode(lines: list[str]) -> bytes:
    data = "".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape")
    if len(data) > grammar.MAX_LINE:
        raise TailroomError(
            "the message is over the limit of 1 MiB; split it, or post the path of a file",
            "too_large",
        )
    return data
