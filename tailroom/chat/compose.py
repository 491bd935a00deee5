"""Writing a message in the shape that a room uses, such that it reads back as it was given."""

from __future__ import annotations

import re
import time

from tailroom import names
from tailroom.chat import grammar, messages, replies
from tailroom.chat.grammar import Grammar
from tailroom.chat.messages import INDENT, Header
from tailroom.chat.structure import Structure
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# A longer first line goes below a heading, not into it.
_MAX_TITLE = 100


def message(
    name: str,
    text: str,
    now: time.struct_time,
    room: Grammar,
    recent: list[Header] | None = None,
    initials: bool = False,
    new_day: bool = False,
) -> bytes:
    """`text` as one message by `name`, whatever it holds, shaped like the `recent` headers.

    `initials` picks that dialect for a room without headers.
    """
    if not text.strip():
        raise TailroomError("the message is empty; give some text", "empty_message")
    if "\0" in text:
        raise TailroomError(
            "the message holds NUL bytes, so it is not text; send it with --attach",
            "bad_request",
        )
    shape = _Shape(name, now, room, recent or [], initials)
    divider = [time.strftime("--- %Y-%m-%d ---", now)] if new_day and shape.has_no_date else []
    # The last layout indents every line, so that none can pass for a header or for filler.
    *plainer, safe = shape.layouts(_with_safe_breaks(text, room).split("\n"))
    if f"@{names.seat_of(name)}" in text.lower():
        # An unindented line that names its writer would be taken for another's answer.
        plainer = [each for each in plainer if all(ln[:2] in ("", INDENT) for ln in each[1:])]
    written = next((each for each in plainer if _reads_back(each, text, room)), safe)
    return _encode([*divider, *shape.before, *written, *shape.after])


def notice(text: str, now: time.struct_time) -> bytes:
    """A bridge's word to those who share its file."""
    said = " ".join(text.split())
    return _encode([f"{_flat(names.NOTICE_AUTHOR, now)} {grammar.NOTICE.decode()} {said}"])


def marker(author: str, mark: bytes, now: time.struct_time) -> bytes:
    """The line that keeps the text below it from reading as part of the message above."""
    return _encode([f"{_flat(author or names.NOTICE_AUTHOR, now)} {mark.decode()}"])


class _Shape:
    def __init__(
        self, name: str, now: time.struct_time, room: Grammar, recent: list[Header], initials: bool
    ) -> None:
        others = [each for each in recent if each.author != names.NOTICE_AUTHOR]
        used = [
            each.dialect for each in others if each.dialect not in ("comment", "notice", "bare")
        ]
        short = "OP" if names.fold(name) == names.OWNER else name
        # `[X]` is a checkbox, unless the header above it is an initial too.
        among_initials = bool(recent and recent[-1].dialect == "initials")
        fits = len(short) <= 2 and re.fullmatch(r"OP|[A-Z][a-z]?", short)
        mostly_initials = used.count("initials") * 2 >= len(used) if used else initials
        dialect = next((each for each in reversed(used) if each != "initials"), "flat")
        example = next((each.prefix for each in reversed(others) if each.dialect == dialect), "")
        # The header alone, and as it stands before text on the same line.
        self.alone, self.titled = _flat(name, now), ""
        if room.template:
            dialect = grammar.OWN
            alike = [each for each in reversed(others) if each.dialect == dialect]
            example = _example([each.prefix for each in alike])
            own = (each.author for each in alike if names.fold(each.author) == names.fold(name))
            spelled = next(own, "")
            self.alone = room.template.render(name, now, example, spelled=spelled)
            self.titled = room.template.render(name, now, example, with_text=True, spelled=spelled)
        elif fits and mostly_initials and (short != "X" or among_initials):
            dialect, self.alone = "initials", f"[{short}]"
        elif dialect == "round":
            peers = [each.author for each in others if names.fold(each.author) != names.fold(name)]
            to = peers[-1].split()[0] if peers else names.EVERYONE
            self.alone = f"## Round {int(example.split()[2]) + 1} — {name} → {to}"
        elif dialect == "stitchpad":
            self.alone = f"## @{name} · {time.strftime('%I:%M %p', now)}"
        self.dialect, self.is_block = dialect, room.is_block(dialect)
        if dialect in ("flat", "initials"):
            self.titled = f"{self.alone} "
        self.before = [""] if self.is_block else []
        self.after = ["", "---"] if dialect == "round" else []
        self.has_no_date = dialect == "flat" or (
            dialect == grammar.OWN and not self.is_block and not re.search(r"\d{4}", self.alone)
        )

    def layouts(self, lines: list[str]) -> Iterator[list[str]]:
        """Plainest first."""
        top = [self.alone, ""] if self.is_block else [self.alone]
        indented = _indented(lines)
        if self.titled and not (self.is_block and len(lines[0]) > _MAX_TITLE):
            if self.is_block:
                yield [self.titled + lines[0], *lines[1:]]
            yield [self.titled + lines[0], *indented[1:]]
        if self.is_block:
            yield [*top, lines[0], *(indented if self.dialect == "stitchpad" else lines)[1:]]
        yield [*top, *indented]


def _example(headers: list[str]) -> str:
    """The first, with another's time if its own does not tell the day from the month."""
    from tailroom.chat import times

    if not headers or not re.search(r"\d[-/]\d", own := times.stamp(headers[0])):
        return next(iter(headers), "")
    certain = filter(times.shows_order, map(times.stamp, headers))
    return headers[0].replace(own, next(certain, own))


def _with_safe_breaks(text: str, room: Grammar) -> str:
    if text.replace("\n", "").isprintable():
        return text
    from tailroom.chat import authorship

    hides = authorship.hides_header(text.encode("utf-8", "surrogateescape"), room)
    return messages.indent_breaks(text) if hides or messages.unindent_breaks(text) != text else text


def _indented(lines: list[str]) -> list[str]:
    """An empty line stays empty, unless it is the first or the last."""
    return [
        INDENT + line if line or at in (0, len(lines) - 1) else "" for at, line in enumerate(lines)
    ]


def _reads_back(lines: list[str], text: str, room: Grammar) -> bool:
    """Whether the lines are one message with that text, whatever is written around them."""
    data = _encode(lines)
    plain = grammar.split(data)
    if not (head := room.match(plain[0])) or grammar.is_marker(head):
        return False
    if len(plain) == 1 and text.isascii() and text.isprintable() and not grammar.has_fence(data):
        return head.string[head.end() :].lstrip(b" ") == text.encode()  # As most posts are.
    margin = [line for line in plain[1:] if not line.startswith(INDENT.encode())]
    if any(room.match(line) or line.rstrip() == b"---" for line in margin):
        return False
    if grammar.has_fence(data) and (
        grammar.is_fence(grammar.rest(head))
        or (any(map(grammar.is_fence, margin)) and Structure(plain, room).open_fence)
    ):
        return False
    if margin and margin[-1].strip().decode(errors="replace") in (grammar.END_WORD, grammar.CLOSED):
        return len(text.split()) == 1
    read = messages.Message(*messages.with_roles(data, b"H" + b"B" * (len(plain) - 1), room)).text
    return read == replies.split(grammar.decode(text.encode("utf-8", "surrogateescape")))[0]


def _flat(name: str, now: time.struct_time) -> str:
    return f"[{now.tm_hour:02}:{now.tm_min:02} {name}]"


def _encode(lines: list[str]) -> bytes:
    data = "".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape")
    if len(data) > grammar.MAX_LINE:
        raise TailroomError(
            "the message is over the limit of 1 MiB; split it, or send it with --attach",
            "too_large",
        )
    return data
