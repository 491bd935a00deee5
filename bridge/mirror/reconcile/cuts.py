"""The cuts that tell readers whose each text is, in a file that has just been reconciled."""

import re
from collections.abc import Iterator

from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.reconcile.planner import Plan
from tailroom.bridge.mirror.reconcile.versions import MANY, After, following, worded
from tailroom.chat import grammar
from tailroom.chat.diff import BLANK
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, RESUME, Cut, numbered_matches
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.lineid import NO_ID
from tailroom.protocol.run import Run

# A message is known by its header, and other text by all its lines.
_TEXT = re.compile(rb"H|S[BC]*")


class Cuts:
    """Made once every line of the plan has its id. It corrects the plan's roles too.

    `is_top`: the new version starts where the file does, so what it lacks is not above it either.
    """

    def __init__(
        self, plan: Plan, new: After, index: JournalIndex, room: Grammar, is_top: bool
    ) -> None:
        self._plan, self._new, self._index = plan, new, index
        self._room, self._is_top = room, is_top
        self.has_twins = False
        index.reload()

    def all(self) -> list[Cut]:
        plan = self._plan
        for span in plan.returned:
            self._mark_starts(span)
        for span in plan.changed:
            self._mark_orphans(span)
        return [
            *self._for_starts(),
            *self._for_indented(),
            *self._for_versions(),
            *self._for_twins(),
        ]

    def _mark_starts(self, span: range) -> None:
        """Lines that are back open what they opened before. An erased line has lost its role."""
        roles, had = self._plan.roles, self._index.roles(self._plan.ids_in(span))
        # A formatter may have put blank lines among the erased ones.
        for found in re.finditer(b"[SR]|X(?:-*X)*", had):
            if roles[at := span.start + found.start()] != HEADER:
                roles[at] = RESUME if found[0] == b"R" else BARE

    def _mark_orphans(self, span: range) -> None:
        """Lines that are apart from the rest of their write are no part of the text above them."""
        roles, keys, above = self._plan.roles, self._new.keys, None
        top = next(following(keys, span.start, -1), span.start)
        lines = range(top, next(following(keys, span.stop - 1, 1), span.stop - 1) + 1)
        for at, write in zip(lines, self._index.writes(self._plan.ids_in(lines)), strict=True):
            if keys[at] == BLANK or (not write and roles[at] in (BODY, CODE)):
                continue
            if write and write != above and at >= span.start and roles[at] in (BODY, CODE):
                has_header = write.header and write.header in self._plan.ids
                roles[at] = RESUME if has_header else BARE
            above = write

    def _for_starts(self) -> Iterator[Cut]:
        """Text with no header keeps its author, whatever stands above it now."""
        roles = self._plan.roles
        starts = [found.start() for found in re.finditer(b"[SR]", roles)]
        ids = [self._plan.ids_in(range(at, at + 1)) for at in starts]
        lines = self._index.lines(b"".join(ids))
        for at, line_id, (_, row, run) in zip(starts, ids, lines, strict=True):
            is_inside = row and run.id_at(0) != line_id and HEADER in run.roles
            if is_inside:
                run = next(self._index.runs(line_id))
            if run.resumes_at(line_id):
                yield from self._for_part(at, run)
            elif row and (roles[at] == BARE or run.roles.strip(b"-BC") == b"S"):
                yield Cut(self._new.offset(at), BARE, run.by)

    def _for_part(self, at: int, run: Run) -> Iterator[Cut]:
        """One stands alone if an edit of its message has not reached it, or it has its own."""
        new = self._new
        above = self._plan.ids.rfind(run.parent, 0, at * ID_SIZE) // ID_SIZE
        head = self._room.match(new.line(above) if above >= 0 else self._index.opening(run.parent))
        author = grammar.author(head) if head else run.by
        is_edited = self._index.is_edited(run.parent)
        is_replaced = self._index.is_edited(run.id_at(0))
        if self._plan.roles[at] == BARE or is_replaced or (is_edited and run.roles[0] == RESUME):
            yield Cut(new.offset(at), BARE, author)
        elif above >= 0 or self._is_top:
            parent = new.offset(above) if above >= 0 else -1
            yield Cut(new.offset(at), RESUME, author, parent, run.fence)

    def _for_indented(self) -> Iterator[Cut]:
        """A formatter indents a header below a list, as if it went on with the last item."""
        new, roles = self._new, self._plan.roles
        # With each newline before its line, since a search for `^` tries every byte.
        texts = (b"\n" + piece.text[:-1] for piece in new.pieces)
        for at, _ in numbered_matches(rb"\n ", texts) if HEADER in roles else ():
            if roles[at] == HEADER:
                is_hidden = not self._room.match(new.raw(range(at, at + 1))[:-1])
                if is_hidden and (head := self._room.match(new.line(at).lstrip(b" "))):
                    yield Cut(new.offset(at), HEADER, grammar.author(head))

    def _for_versions(self) -> Iterator[Cut]:
        """A file that was sent an edit has both versions of the message. So may a merged one."""
        new, plan = self._new, self._plan
        merged = (each for span in plan.returned for each in self._latest_versions(span))
        for at, run in (*self._marked_versions(), *self._unmarked_versions(), *merged):
            twin = plan.ids.rfind(run.id_at(0), 0, at * ID_SIZE) if run.edits else -1
            earlier = twin // ID_SIZE if twin >= 0 else self._earlier_version(run)
            if earlier >= 0 or (run.edits and self._is_top):
                parent = new.offset(earlier) if earlier >= 0 else -1
                yield Cut(new.offset(at), plan.roles[at], run.by, parent, edited=True)

    def _for_twins(self) -> Iterator[Cut]:
        """Of a message that a merge or a paste has put in the file twice, views show the last."""
        plan, above = self._plan, dict[bytes, int]()
        for found in _TEXT.finditer(plan.roles) if plan.may_have_twins else ():
            start, ids = found.start(), plan.ids_in(range(*found.span()))
            said = ids if len(found[0]) == 1 else self._worded_ids(range(*found.span()))
            if said in above and said != NO_ID:
                at, parent = map(self._new.offset, (start, above[said]))
                run, role = self._index.lines(ids[:ID_SIZE])[0].run, plan.roles[start]
                self.has_twins = True
                yield Cut(at, role, run.by if role == BARE else "", parent, edited=run.edits)
            above[said] = start

    def _worded_ids(self, span: range) -> bytes:
        return b"".join(self._plan.ids_in(range(at, at + 1)) for at in worded(self._new.keys, span))

    def _marked_versions(self) -> Iterator[tuple[int, Run]]:
        texts = (piece.text for piece in self._new.pieces)
        for marker, _ in numbered_matches(grammar.EDITED + b"\r?\n", texts):
            for _, _, run in self._index.lines(self._plan.ids_in(range(marker + 1, marker + 2))):
                yield marker + 1, run

    def _unmarked_versions(self) -> Iterator[tuple[int, Run]]:
        """Where a difference ends, the marker may just have been deleted."""
        for span in self._plan.changed[-MANY:]:
            ids = self._plan.ids_in(lines := range(span.start, span.stop + 1)[-MANY:])
            for at, line_id, (_, _, run) in zip(
                lines, unpack(ids), self._index.lines(ids), strict=False
            ):
                if run.edits and run.id_at(0) == line_id and self._earlier_version(run) >= 0:
                    yield at, run

    def _latest_versions(self, span: range) -> Iterator[tuple[int, Run]]:
        """Of the replaced messages that have come back there."""
        for run in self._index.replacements(self._plan.ids_in(span)):
            if (place := self._plan.ids.rfind(run.id_at(0))) >= 0:
                yield place // ID_SIZE, run

    def _earlier_version(self, run: Run) -> int:
        """The line at which the file has a version that the run replaces, or -1."""
        tried = set()
        while run.edits and run.parent and run.parent not in tried:
            if (found := self._plan.ids.rfind(run.parent)) >= 0:
                return found // ID_SIZE
            tried.add(parent := run.parent)
            if (run := self._index.lines(parent)[0].run).id_at(0) != parent:
                break
        return -1
