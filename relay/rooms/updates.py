"""Which message a later part, or a new version, belongs to. No I/O."""

from collections.abc import Container, Iterable, Iterator
from itertools import compress, count
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from tailroom.chat import grammar, messages
from tailroom.chat.structure import BARE, CODE, FORGOTTEN, RESUME, STARTS
from tailroom.protocol import admission
from tailroom.protocol.run import Run
from tailroom.relay.storage.base import Entry

# Past this many parts, or this size, a part is served as a message of its own.
MAX_PARTS = 200


class Update(NamedTuple):
    """An entry that opens with a later part of a message, or with a new version of it."""

    first: int
    size: int
    edits: bool


class Parent(NamedTuple):
    """The message that a line opens, resumes or replaces."""

    number: int
    by: str
    is_forgotten: bool
    # The bytes that later parts may add.
    room_left: int
    is_part: bool


def origins(entry: Entry, wanted: Container[bytes]) -> Iterator[tuple[bytes, Parent]]:
    run, lines = entry.run, None
    ids = [] if run.forget else run.line_ids()
    for start in compress(count(), map(wanted.__contains__, ids)):
        role, line_id = run.roles[start], ids[start]
        if role in STARTS or role == FORGOTTEN:
            number = (not start and entry.parent) or entry.first + start
            room_left = grammar.MAX_LINE
            if role in (BARE, RESUME) and not run.by:
                lines, span = lines or run.lines(), next(run.messages(start))[1]
                room_left = messages.MAX_UNSIGNED - sum(len(lines[at]) + 1 for at in span)
            is_part = bool(entry.parent) and run.resumes_at(line_id)
            yield line_id, Parent(number, run.by, role == FORGOTTEN, room_left, is_part)


def opening(run: Run) -> Run:
    """Its first message, or part of one."""
    stop = next(run.messages())[1].stop
    return run if stop == run.count else run.part(0, stop, run.lines())


def name_key(name: str) -> str:
    """Stands for a mention in what is stored, since the text around it may be forgotten."""
    return xxh3_64_hexdigest(name.encode(errors="replace"))


def mentioned_since(entry: Entry, number: int) -> dict[str, int]:
    """For each name in the version at that line, the line since which every version has had it.

    An edit's entry keeps this of the version that it replaces, whose text is then erased.
    """
    run = opening(entry.run.part(number - entry.first, entry.run.count, entry.run.lines()))
    prose = (line for line, role in zip(run.lines(), run.roles, strict=True) if role != CODE)
    keys = [name_key(name) for line in prose for name, _ in messages.mentions(grammar.decode(line))]
    earlier = entry.meta.get("mentioned", {}) if number == entry.first else {}
    return {key: earlier.get(key, number) for key in keys}


class Updates:
    """The updates of each message that has any, by its number, oldest first."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._of: dict[int, list[Update]] = {}
        self.add(entries)

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.parent:
                update = Update(entry.first, len(opening(entry.run).text), entry.run.edits)
                self._of.setdefault(entry.parent, []).append(update)

    def of(self, number: int, end: int) -> list[Update]:
        """Up to line `end`."""
        return [each for each in self._of.get(number, ()) if each.first <= end]

    def within(self, entry: Entry) -> set[int]:
        """The updated messages that start in an entry."""
        if not self._of:
            return set()
        return set(filter(self._of.__contains__, range(entry.first, entry.cursor.seq + 1)))

    def drop(self, number: int, spent: Container[int]) -> None:
        """Leaves out updates, by their first lines, of which nothing is left to read."""
        self._of[number] = [each for each in self._of[number] if each.first not in spent]

    def link(self, run: Run, origin: Parent | None) -> tuple[Run, int]:
        """The run as it is stored, and the number of the message that it updates, or 0."""
        run = admission.under_parent(run, origin.by if origin else None)
        if origin is None or run.forget or not run.parent:
            return run, 0
        if run.edits:
            # The new version of a later part stands alone, and the rest of its message stays.
            return run, origin.number if run.roles[0] in b"HSX" and not origin.is_part else 0
        parts: list[int] = []
        for each in self._of.get(origin.number, ()):
            parts = [] if each.edits else [*parts, each.size]
        fits = len(parts) < MAX_PARTS and sum(parts) + len(opening(run).text) <= origin.room_left
        resumes = run.roles[0] == RESUME and not origin.is_forgotten
        return run, origin.number if resumes and fits else 0
