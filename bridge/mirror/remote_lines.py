"""The text to append for arriving runs, such that each line reads as its author's. No I/O."""

import re
import time
from collections.abc import Callable, Mapping
from functools import cached_property

from tailroom import names
from tailroom.bridge.mirror.local_lines import Intake
from tailroom.chat import authorship, compose, grammar, structure
from tailroom.chat.messages import QUOTE_INDENT
from tailroom.chat.structure import BARE, CODE, HEADER, RESUME, Cut, Structure
from tailroom.files import chatfile
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run, join_lines

# These are a header in one place, and an item of a list in another.
_INITIALS = re.compile(rb"\[[A-Z][a-z]?\]")


class Appendix:
    """What is to be appended at `offset`, with the cuts that readers need for it.

    `read` gives the file so far, and `parents` the offsets there of the messages that runs name.
    """

    def __init__(
        self,
        offset: int,
        read: Callable[[int, int], bytes],
        parents: Mapping[bytes, int],
        has_open_fence: bool,
        intake: Intake,
        now: time.struct_time,
    ) -> None:
        self.text, self.ids, self.roles = bytearray(), bytearray(), bytearray()
        self.cuts: list[Cut] = []
        self.has_open_fence = has_open_fence
        self._offset, self._read_file, self._parents = offset, read, parents
        self._intake, self._room, self._now = intake, intake.style.grammar, now

    def add(self, run: Run) -> None:
        run = run.living()
        is_plain = not (self.has_open_fence or run.parent or grammar.has_fence(run.text))
        is_plain = is_plain and not run.roles.strip(b"H") and not _INITIALS.search(run.text)
        if is_plain or not run.ids:
            return self._extend(run.text, run.ids, run.roles)
        raw, lines = run.lines(), grammar.split(run.text)
        first = len(run.roles) - len(run.roles.lstrip(b"-"))
        cuts = {
            index: Cut(0, BARE, run.by) for index, role in enumerate(run.roles) if role in b"SR"
        }
        parent = self._offset_of(run.parent)
        if run.roles[0] == RESUME and parent >= 0:
            cuts[0] = Cut(0, RESUME, self._author_at(parent) or run.by, parent, run.fence)
        elif run.edits and run.parent and first < run.count:
            cuts[first] = Cut(0, run.roles[first], run.by, parent, edited=True)
        elif self.has_open_fence and run.roles[first : first + 1] == b"H":
            cuts[first] = Cut(0, HEADER)
        found = self._as_sent(run, lines, cuts)
        quoted = self._misleading(run, lines, found) if run.by else []
        if first in cuts and (marker := self._marker(cuts[first], found, first, bool(quoted))):
            self._extend(marker, lineid.NO_ID, b"-")
        for index in quoted:
            raw[index] = QUOTE_INDENT + raw[index]
            cuts.setdefault(index, Cut(0, run.roles[index])).indented = True
        text = join_lines(raw) if quoted else run.text
        at = structure.offsets(text, self._offset + len(self.text)) if cuts else []
        for index, cut in sorted(cuts.items()):
            cut.offset = at[index]
            self.cuts.append(cut)
        if first < run.count:
            self.has_open_fence = found.open_fence is not None
        return self._extend(text, run.ids, run.roles)

    def detach(self, parts: list[bytes], edit: Run) -> None:
        """Later parts that an edit does not hold must not vanish with the old text."""
        for offset in map(self._offset_of, parts):
            if offset >= 0:
                author = self._author_at(self._offset_of(edit.parent)) or edit.by
                self.cuts.append(Cut(offset, BARE, author))

    def _extend(self, text: bytes, ids: bytes, roles: bytes) -> None:
        self.text += text
        self.ids += ids
        self.roles += roles

    def _as_sent(self, run: Run, lines: list[bytes], cuts: dict[int, Cut]) -> Structure:
        """Adds a cut wherever the text alone would read otherwise than it was written."""
        found = Structure(lines, self._room, cuts)
        for _ in range(2):
            wrong = found.roles != run.roles and {
                index: Cut(0, wanted)
                for index, (role, wanted) in enumerate(zip(found.roles, run.roles, strict=True))
                if (role == HEADER) != (wanted == HEADER) and index not in cuts
            }
            if wrong:
                cuts |= wrong
                found = Structure(lines, self._room, cuts)
        return found

    def _misleading(self, run: Run, lines: list[bytes], found: Structure) -> list[int]:
        """The lines of a guest that someone who reads the file could take for another's header."""
        guest = names.fold(run.by)
        others = (self._intake.members | {names.OWNER, names.NOTICE_AUTHOR}) - {guest}
        said = run.text.lower() if run.text.isascii() and b"\x1b" not in run.text else None
        others = {name for name in others if said is None or name.encode() in said}
        # A fence shows a line to be a quote only if it is sure to be read as one.
        is_sure = self.has_open_fence == bool(run.fence)
        closed = (found.open_fence[0] if found.open_fence else run.count) if is_sure else 0

        def misleads(index: int, line: bytes) -> bool:
            if found.roles[index] == CODE and index < closed:
                return False
            if head := self._room.match(line):
                if head[0] == b"[X]" and index not in found.cuts and not found.heads[index]:
                    return False  # A checkbox.
                return names.seat_of(grammar.author(head)) != guest
            return bool(others) and authorship.is_byline(line, others)

        # The relay has checked each header, but lets initials pass as items of a list.
        pairs = enumerate(zip(lines, found.heads, strict=True))
        unchecked = [
            at for at, (line, head) in pairs if line and (not head or grammar.has_initials(head))
        ]
        return [index for index in unchecked if misleads(index, lines[index])]

    def _marker(self, cut: Cut, found: Structure, first: int, has_quotes: bool) -> bytes:
        """A line that says whose the text is, where it would seem to be another's."""
        head = found.heads[first]
        author = grammar.author(head) if head else cut.author
        if cut.edited:
            return compose.marker(author, grammar.EDITED, self._now)
        if head:
            return b""
        above = self._last_author()
        if not author:
            is_guests = above is not None and names.seat_of(above) in self._intake.guests
            return compose.marker("", grammar.UNSIGNED, self._now) if is_guests else b""
        is_clear = not has_quotes if above is None else names.fold(above) == names.fold(author)
        return b"" if is_clear else compose.marker(author, grammar.CONTINUED, self._now)

    def _read(self, start: int, end: int) -> bytes:
        in_file = self._read_file(start, min(end, self._offset))
        return in_file + self.text[max(0, start - self._offset) : max(0, end - self._offset)]

    def _last_author(self) -> str | None:
        """Of the last header so far. None in a file that has none."""
        end = self._offset + len(self.text)
        for span in (2048, chatfile.CONTEXT):
            text = self._read(max(0, end - span), end)
            if span < chatfile.CONTEXT and grammar.has_fence(text):
                continue
            heads = Structure(grammar.split(text)[end > span :], self._room).heads
            if head := next(filter(None, reversed(heads)), None):
                return grammar.author(head)
        return "" if end > chatfile.CONTEXT and self._opens_with_header else None

    @cached_property
    def _opens_with_header(self) -> bool:
        return any(map(self._room.match, grammar.split(self._read(0, chatfile.CONTEXT))))

    def _offset_of(self, line_id: bytes) -> int:
        if not line_id or (at := self.ids.rfind(line_id)) < 0:
            return self._parents.get(line_id, -1)
        below = len(self.roles) - at // ID_SIZE
        rest = self.text.rsplit(b"\n", below + 1)[-below - 1 :]
        return self._offset + len(self.text) - sum(map(len, rest)) - below

    def _author_at(self, offset: int) -> str:
        line = self._read(offset, offset + 1024).partition(b"\n")[0] if offset >= 0 else b""
        head = self._room.match(grammar.split(line + b"\n")[0])
        return grammar.author(head) if head else ""
