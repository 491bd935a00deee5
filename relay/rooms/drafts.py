"""Messages that reach the relay without line ids, and get them as they are committed."""

from collections.abc import Sequence
from dataclasses import dataclass

from tailroom.chat import grammar
from tailroom.chat.structure import HEADER, Cut, Structure
from tailroom.protocol import lineid
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run


@dataclass(slots=True)
class RelayDraft:
    text: bytes
    by: str
    lines: list[bytes]
    roles: bytes

    @classmethod
    def of(cls, text: bytes, by: str, room: grammar.Grammar) -> "RelayDraft":
        """`text` is one message, after any filler."""
        lines = grammar.split(text)
        if len(lines) == 1:
            return cls(text, by, lines, b"H")
        first = next(at for at, line in enumerate(lines) if not grammar.is_inert(line))
        return cls(text, by, lines, bytes(Structure(lines, room, {first: Cut(0, HEADER)}).roles))


class DraftIds(IdSet):
    """Ids that are free in a log. The log learns them only once they are stored, since a commit
    may lose to another relay's."""

    def __init__(self, known: IdSet) -> None:
        self._known = known
        self._pending: set[bytes] = set()
        self._numberer = lineid.Numberer(self)

    def start_over(self) -> None:
        self._pending.clear()

    def keep(self) -> None:
        self._known.add_all(list(self._pending))

    def run_for(self, draft: RelayDraft) -> Run:
        ids = self._numberer.assign(draft.lines, draft.roles, draft.by)
        return Run(ids, draft.text, draft.by, roles=draft.roles)

    def add_all(self, line_ids: Sequence[bytes]) -> list[bool]:
        self._known.expect(len(line_ids))
        free = []
        for line_id in line_ids:
            free.append(line_id not in self._pending and line_id not in self._known)
            if free[-1]:
                self._pending.add(line_id)
        return free

    def expect(self, lookups: int) -> None:
        self._known.expect(lookups)
