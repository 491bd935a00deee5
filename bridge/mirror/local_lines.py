"""Turning text that was written here into runs: ids, and what must stay behind. No I/O."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

from tailroom import names
from tailroom.chat import authorship, grammar
from tailroom.protocol import lineid
from tailroom.protocol.id_set import IdSet
from tailroom.protocol.run import Run, join_lines

MAX_RUN_LINES = 1 << 16

# A line's fate is the guest who sends it ("" for the host), or one of these.
_ADDED, _HELD = "+added", "+held"


@dataclass
class Taken:
    # One for each line of the text.
    ids: bytes = b""
    # Each run, and whether it is for the room.
    runs: list[tuple[Run, bool]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Intake:
    def __init__(self, known: IdSet) -> None:
        # The guest seats that write to this file. Empty on the host, who may carry any name.
        self.seats: list[str] = []
        self.members: set[str] = set()
        self._numberer = lineid.Numberer(known)

    def take(self, text: bytes, found: bool, last_author: Callable[[], str | None]) -> Taken:
        lines = grammar.split(text)
        heads = grammar.find_heads(lines)
        seats = {names.fold(seat): seat for seat in self.seats}
        forged = authorship.forgeries(text, heads, seats, self.members) if seats else {}
        by = self.seats[0] if seats else ""
        if len(seats) > 1 and not heads[0]:
            by = seats.get(names.seat_of(last_author() or ""), by)
        special = (
            grammar.holds(text, grammar.CONTINUED)
            or grammar.holds(text, grammar.NOTICE)
            or len(text) > grammar.MAX_LINE
        )
        if not (forged or special or len(seats) > 1 or len(lines) > MAX_RUN_LINES):
            ids = self._numberer.assign(lines, heads, by)
            return Taken(ids, [(Run(ids, text, by, found), True)])

        raw = text.split(b"\n")[:-1]
        taken = Taken()
        fates = self._fates(raw, heads, forged, by, taken.notices)
        all_ids = []
        for (fate, _), group in groupby(range(len(raw)), lambda i: (fates[i], i // MAX_RUN_LINES)):
            part = [raw[index] for index in group]
            if fate == _ADDED:
                all_ids.append(lineid.NO_ID * len(part))
                continue
            sender = "" if fate == _HELD else fate
            piece = join_lines(part)
            plain = grammar.split(piece)
            all_ids.append(self._numberer.assign(plain, grammar.find_heads(plain), sender))
            taken.runs.append((Run(all_ids[-1], piece, sender, found), fate != _HELD))
        taken.ids = b"".join(all_ids)
        return taken

    def _fates(
        self,
        raw: list[bytes],
        heads: list[grammar.Head | None],
        forged: dict[int, str],
        by: str,
        notices: list[str],
    ) -> list[str]:
        seats = {names.fold(seat): seat for seat in self.seats}
        fates, message, author = [], by, by
        for index, (line, head) in enumerate(zip(raw, heads, strict=True)):
            if head:
                author = grammar.author(head)
                message = _HELD if index in forged else seats.get(names.seat_of(author), by)
            fate = message
            if grammar.is_added(head):
                fate = _ADDED
                if author == names.NOTICE_AUTHOR:
                    message = by
                elif not seats and re.fullmatch(names.NAME, author):
                    message = author
            elif index in forged:
                fate = _HELD
                notices.append(
                    f"@{by} a message was not sent: it reads as written by "
                    f"{names.safe_label(forged[index])}, and this mirror speaks only as "
                    f"{', '.join(self.seats)}. To quote someone, indent the line."
                )
            elif len(line) > grammar.MAX_LINE:
                fate = _HELD
                notices.append(
                    f"@{names.safe_label(names.seat_of(author) or names.EVERYONE)} a line of "
                    f"{len(line):,} bytes was not sent: the limit is 1 MiB. It stays in this file."
                )
            fates.append(fate)
        return fates
