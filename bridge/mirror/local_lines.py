"""Turning text that was written here into runs: roles, ids, and what must stay behind. No I/O."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from tailroom import names
from tailroom.chat import authorship, diff, grammar, structure
from tailroom.chat.grammar import Head
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, OUTSIDE, RESUME, Cut, Structure
from tailroom.protocol import lineid
from tailroom.protocol.id_set import ID_SIZE, IdSet
from tailroom.protocol.run import Run, join_lines
from tailroom.state import forgotten
from tailroom.state.room_style import Style

MAX_RUN_LINES = 1 << 16

# A line's fate is the guest who sends it ("" for the host), or one of these.
_ADDED, _HELD = "+added", "+held"


@dataclass
class Taken:
    # One of each for each line of the text.
    ids: bytes = b""
    roles: bytes = b""
    # Each run, and whether it is for the room.
    runs: list[tuple[Run, bool]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    # What was decided here, and the write log has yet to learn.
    cuts: list[Cut] = field(default_factory=list)


class Intake:
    def __init__(self, known: IdSet) -> None:
        # The guest seats that write to this file. Empty on the host, who may carry any name.
        self.seats: list[str] = []
        # Folded names: of all members, and of those who write on other machines than the host's.
        self.members: set[str] = set()
        self.guests: set[str] = set()
        self.style = Style()
        self.forgotten: set[int] = set()
        self._numberer = lineid.Numberer(known)

    def take(
        self,
        text: bytes,
        offset: int = 0,
        cuts: list[Cut] | None = None,
        id_at: Callable[[int], bytes | None] = lambda _: None,
        found: bool = False,
    ) -> Taken:
        """`text` lies at `offset`. `id_at` gives the id of a message above it, for later parts."""
        room, lines = self.style.grammar, grammar.split(text)
        known = structure.by_line(text, offset, cuts or [])
        parsed, seats = Structure(lines, room, known), self._seats()
        forged = self._forgeries(text, parsed) if seats else {}
        roles, taken = parsed.roles, Taken()
        erased = list(self._forgotten_lines(text, lines, roles))
        is_plain = not (
            forged
            or erased
            or len(seats) > 1
            or (found and not seats and any(map(self._guest_of, grammar.authors(parsed.heads))))
            or BARE in roles
            or RESUME in roles
            or grammar.may_hold_added(text)
            or len(text) > grammar.MAX_LINE
            or len(lines) > MAX_RUN_LINES
            or (seats and any(head.lastgroup == "initials" for head in parsed.heads if head))
        )
        if is_plain:
            by = self.seats[0] if seats else ""
            ids = self._numberer.assign(lines, bytes(roles), by)
            return Taken(ids, bytes(roles), [(Run(ids, text, by, found, roles=bytes(roles)), True)])

        raw, at = text.split(b"\n")[:-1], structure.offsets(text, offset)
        fates = list(self._fates(raw, parsed, forged, at, taken, found))
        for index in erased:
            fates[index] = _ADDED
        if erased:
            addressee = "".join(f"@{seat} " for seat in self.seats[:1])
            taken.notices.append(f"{addressee}a forgotten message was not sent again.")
        line_at = {place: index for index, place in enumerate(at)}
        for start, stop in pairwise([*_run_starts(fates, parsed, at), len(raw)]):
            fate, parent, fence = fates[start], b"", b""
            if fate == _ADDED:
                taken.ids += lineid.NO_ID * (stop - start)
                continue
            if roles[start] == RESUME:
                cut = known[start]
                above = line_at.get(cut.parent, 0) * ID_SIZE
                in_text = taken.ids[above : above + ID_SIZE] if cut.parent >= offset else b""
                parent, fence = in_text or id_at(cut.parent) or b"", cut.fence
            if parent in (b"", lineid.NO_ID) and roles[start] not in b"H-":
                roles[start], parent, fence = BARE, b"", b""
            by, part = "" if fate == _HELD else fate, bytes(roles[start:stop])
            ids = self._numberer.assign(lines[start:stop], part, by)
            run = Run(ids, join_lines(raw[start:stop]), by, found, False, part, parent, fence)
            taken.runs.append((run, fate != _HELD))
            taken.ids += ids
        taken.roles = bytes(roles)
        return taken

    def _forgotten_lines(self, text: bytes, lines: list[bytes], roles: bytearray) -> Iterator[int]:
        """An editor that had the file open can write such a message again, even at the end."""
        for start, key in enumerate(diff.exact_keys(text)) if self.forgotten else ():
            if key in self.forgotten and (roles[start] in structure.STARTS or not start):
                yield from range(start, start + forgotten.message_at(lines, start, self.forgotten))

    def _seats(self) -> dict[str, str]:
        return {names.fold(seat): seat for seat in self.seats}

    def _guest_of(self, author: str) -> str:
        """A guest's message that a sync tool brings to the host stays the guest's to edit."""
        return seat if (seat := names.seat_of(author)) in self.guests else ""

    def _is_list_item(self, head: Head) -> bool:
        is_own = names.seat_of(grammar.author(head)) in self._seats()
        return not is_own and authorship.is_prose(head, self.members)

    def _forgeries(self, text: bytes, parsed: Structure) -> dict[int, str]:
        room = self.style.grammar
        return authorship.forgeries(text, parsed.heads, room, self._seats(), self.members)

    def _fates(
        self,
        raw: list[bytes],
        parsed: Structure,
        forged: dict[int, str],
        at: list[int],
        taken: Taken,
        found: bool,
    ) -> Iterator[str]:
        """Also corrects the roles, and notes cuts and notices in `taken`."""
        seats, roles = self._seats(), parsed.roles
        by = message = author = self.seats[0] if seats else ""
        marker: Head | None = None
        for index, (line, head) in enumerate(zip(raw, parsed.heads, strict=True)):
            if head and seats and self._is_list_item(head):
                is_first = not index or roles[index - 1] == OUTSIDE
                head, roles[index] = None, BARE if is_first else BODY
                taken.cuts.append(Cut(at[index], roles[index], by if is_first else ""))
            if head and (grammar.is_marker(head) or grammar.is_notice(head)):
                marker, message = head, by
                yield _ADDED
                continue
            if head:
                author = grammar.author(head)
                message = _HELD if index in forged else seats.get(names.seat_of(author), by)
                message = message or (self._guest_of(author) if found else "")
            elif roles[index] in (BARE, RESUME):
                cut = parsed.cuts.get(index)
                author = grammar.author(marker) if marker else cut.author if cut else by
                # On the host, a sync tool may have brought a guest's text with its marker.
                is_guests = marker and not seats and names.fold(author) in self.guests
                message = author if is_guests else seats.get(names.seat_of(author), by)
                # What goes on from a refused header crosses as the guest's, and must read so here.
                is_refused = seats and names.seat_of(author) not in seats
                if not cut or (is_refused and cut.role == RESUME and not cut.fence):
                    roles[index] = BARE
                    taken.cuts.append(Cut(at[index], BARE, message))
            marker = marker if roles[index] == OUTSIDE else None
            if index in forged:
                taken.notices.append(
                    f"@{by} a message was not sent: it reads as written by "
                    f"{names.safe_label(forged[index])}, and this mirror speaks only as "
                    f"{', '.join(self.seats)}. To quote someone, indent the line."
                )
            elif len(line) > grammar.MAX_LINE:
                taken.notices.append(too_long(author, len(line)))
            yield _HELD if index in forged or len(line) > grammar.MAX_LINE else message


def too_long(author: str, size: int) -> str:
    return (
        f"@{names.safe_label(names.seat_of(author) or names.EVERYONE)} a line of "
        f"{size:,} bytes was not sent: the limit is 1 MiB. It stays in this file."
    )


def _run_starts(fates: list[str], parsed: Structure, at: list[int]) -> Iterator[int]:
    """A part that resumes the message just above it becomes that message's body."""
    roles, start, message = parsed.roles, 0, -1
    for index, fate in enumerate(fates):
        is_start = not index or fate != fates[index - 1] or index - start >= MAX_RUN_LINES
        if roles[index] == RESUME:
            cut = parsed.cuts[index]
            if cut.parent == message and not is_start:
                roles[index] = CODE if cut.fence else BODY
            is_start, message = roles[index] == RESUME, cut.parent
        elif roles[index] in (HEADER, BARE):
            message = at[index]
        if is_start:
            yield (start := index)
