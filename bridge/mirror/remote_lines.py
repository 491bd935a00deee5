"""The text to append for arriving runs, such that a guest's lines read as that guest's. No I/O."""

import re
import time
from collections.abc import Callable

from tailroom import names
from tailroom.chat import compose, grammar
from tailroom.files import chatfile
from tailroom.protocol import lineid
from tailroom.protocol.run import Run, join_lines

_INITIALS = re.compile(rb"\[[A-Z][A-Za-z]?\]")


def last_author(text: bytes) -> str | None:
    return next(filter(None, reversed(_authors(text))), None)


def render(runs: list[Run], tail: Callable[[], bytes], now: time.struct_time) -> list[Run]:
    """The runs as they are to be appended. `tail` gives the end of the file so far."""
    runs = [run.living() for run in runs]
    guests = [run for run in runs if run.by]
    if any(map(_starts_bare, guests)):
        runs = _with_headers(runs, tail(), now)
    if any(map(_may_mislead, guests)) and not _read_true(tail(), runs):
        runs = _defused(runs, tail())
    return runs


def _authors(text: bytes) -> list[str | None]:
    return [head and grammar.author(head) for head in grammar.find_heads(grammar.split(text))]


def _starts_bare(run: Run) -> bool:
    """Whether something is said before the guest's first header."""
    first = grammar.HEADER.match(run.text, 0, 200)
    if first and names.seat_of(grammar.author(first)) == names.fold(run.by):
        return False
    for line, author in zip(grammar.split(run.text), _authors(run.text), strict=True):
        if not grammar.is_inert(line):
            return names.seat_of(author or "") != names.fold(run.by)
    return False


def _with_headers(runs: list[Run], tail: bytes, now: time.struct_time) -> list[Run]:
    # In a file with no messages, bare text stands under nobody's.
    author = last_author(tail) or ("" if len(tail) >= chatfile.CONTEXT else None)
    placed = []
    for run in runs:
        foreign = author is not None and names.seat_of(author) != names.fold(run.by)
        if run.by and foreign and _starts_bare(run):
            placed.append(Run(lineid.NO_ID, compose.continued(run.by, now), run.by))
            author = run.by
        placed.append(run)
        author = last_author(run.text) or author
    return placed


def _may_mislead(run: Run) -> bool:
    return grammar.has_fence(run.text) or _INITIALS.search(run.text.replace(b"\0", b"")) is not None


def _read_true(before: bytes, runs: list[Run]) -> bool:
    """Whether each line keeps its author once the runs are appended, and guests name no other."""
    expected = _authors(before)
    for run in runs:
        authors = _authors(run.text)
        if run.by and any(each and names.seat_of(each) != names.fold(run.by) for each in authors):
            return False
        expected += authors
    return expected == _authors(before + b"".join([run.text for run in runs]))


def _defused(runs: list[Run], tail: bytes) -> list[Run]:
    """Indents the fences and quoted headers of guests' runs that would change who said what."""
    placed = []
    for run in runs:
        if run.by and _may_mislead(run) and not _read_true(tail, [run]):
            run = Run(run.ids, join_lines(_defuse(line, run.by) for line in run.lines()), run.by)
        placed.append(run)
        tail += run.text
        tail = tail[tail.rfind(b"\n", 0, max(0, len(tail) - chatfile.CONTEXT)) + 1 :]
    return placed


def _defuse(line: bytes, guest: str) -> bytes:
    plain = grammar.split(line + b"\n")[0]
    head = grammar.match_header(plain)
    if head and names.seat_of(grammar.author(head)) == names.fold(guest):
        return line
    return b"    " + line if head or grammar.is_fence(plain) else line
