"""The lines of git's conflicts that nobody has chosen yet. No I/O."""

from collections.abc import Iterator

from tailroom.bridge.mirror.reconcile.versions import SECTION, After, Before
from tailroom.chat import conflicts
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import CODE, HEADER, Structure


def undecided(old: Before, new: After, room: Grammar) -> Iterator[range]:
    for above, below in conflicts.find((each.text for each in new.pieces), new.keys, old.keys):
        if not _is_quoted(above.start, old, new, room):
            yield from (above, below)


def _is_quoted(start: int, old: Before, new: After, room: Grammar) -> bool:
    """In a message that has had it all along, or in the code of a new one."""
    span = range(max(0, start - SECTION), min(len(new.keys), start + SECTION))
    roles = Structure(new.lines(span), room).roles
    header = span.start + max(0, roles.rfind(HEADER, 0, start - span.start))
    if new.keys[header] not in old.keys:
        return roles[start - span.start] == CODE
    a = old.keys.index(new.keys[header])
    return any(old.line(i).text == new.line(start) for i in range(a, old.end_of(a)))
