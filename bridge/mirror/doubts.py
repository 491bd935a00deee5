"""Lines that turned up in the file, and may also arrive from the machine that wrote them."""

from collections.abc import Collection, Container, Iterable
from itertools import pairwise, takewhile
from operator import eq

from msgspec.structs import replace

from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.ledger import Kind, Ledger
from tailroom.bridge.mirror.local_lines import Intake, Taken
from tailroom.bridge.mirror.reconcile import likeness
from tailroom.bridge.mirror.reconcile.duplicates import pair_twins
from tailroom.chat import diff
from tailroom.chat.structure import BARE, HEADER, RESUME
from tailroom.protocol.id_set import ID_SIZE, unpack
from tailroom.protocol.run import Run, join_lines

_LASTING = 1024

# A run as it came, and the part of it that is new here.
Arrival = tuple[Run, Run]


class Doubts:
    def __init__(self, ledger: Ledger, intake: Intake, has_relay: bool) -> None:
        self._ledger, self._intake, self._has_relay = ledger, intake, has_relay
        self._has_any = bool(ledger.doubts())

    def __bool__(self) -> bool:
        return self._has_any

    def store(self, taken: Taken) -> None:
        """Adds lines that were written here to the journal, with a doubt for each found one."""
        for run, shared in taken.runs:
            n = self._ledger.add(
                run, Kind.SHARED if shared else Kind.HELD, shared and self._has_relay
            )
            if run.found and self._has_relay:
                self._ledger.set_doubt(n, run.ids)
                self._has_any = True

    def trim(self) -> None:
        """Every arrival is compared with the doubts, so only the newest outlast a catch-up."""
        room = _LASTING
        for n, ids in reversed(self._ledger.doubts().items()):
            room -= len(unpack(ids))
            if room < 0:
                self._ledger.set_doubt(n, b"")

    def part_namesakes(self, run: Run, is_new: list[bool]) -> None:
        """Where a message arrives under the id of another text, that text gets new ids.

        The message is then marked as new, since its other lines alone would make no sense.
        """
        ledger, index = self._ledger, JournalIndex(self._ledger)
        for header, span in run.messages():
            fresh = is_new[span.start : span.stop]
            if run.roles[span.start] != HEADER or run.edits or fresh[0] or not any(fresh):
                continue
            _, n, held = index.lines(header)[0]
            ours = next((each for root, each in held.messages() if root == header), None)
            if ours and held.roles[ours.start] == HEADER and _is_namesake(held, ours, run, span):
                if n in (row.n for row in ledger.unplaced()):
                    ledger.add(
                        held.part(ours.start, ours.stop, held.lines()), Kind.COPY, place=True
                    )
                ledger.rewrite(n, _without(held, self._take_anew(held, ours)))
                is_new[span.start : span.stop] = [True] * len(span)
                index.reload()

    def settle(self, arrivals: list[Arrival], sent: int, is_copied: bool) -> set[bytes]:
        """The ids of arriving lines that the file already holds under an id of ours.

        `sent` is the last row that is on its way to the relay.
        """
        ledger, is_guest = self._ledger, bool(self._intake.seats)
        doubts = ledger.doubts()
        if any(run.found for run, _ in arrivals):
            doubts = {row.n: row.run.ids for row in ledger.unsent(sent)} | doubts
        arrived = {each for run, _ in arrivals for each in run.line_ids()}
        in_flight = {row.n for row in ledger.unsent() if row.n <= sent} if sent else ()
        ours = {
            n: (ledger.row(n).run, set(unpack(ids)) - arrived)
            for n, ids in sorted(doubts.items())
            if n not in in_flight
        }
        theirs = [(run, set(new.line_ids())) for run, new in arrivals]
        pairs = pair_twins(list(ours.values()), theirs, is_copied)
        twins, texts = set(pairs.values()), list[Run]()
        for n, (run, unsettled) in ours.items():
            if not unsettled.isdisjoint(pairs):
                ledger.rewrite(n, rest := _without(run, pairs))
                texts.append(rest)
            if run.found:
                ledger.set_doubt(n, b"".join(unsettled - pairs.keys()))
        had = twins | arrived.intersection(unpack(b"".join(doubts.values())))
        starts = _bare_starts(texts) | _bare_starts((run for run, _ in arrivals if had), had)
        if pairs or starts:
            self._rename(pairs, starts)
        # The host sends on a guest's message that it has found, and a guest holds it back.
        unsent = {row.n for row in ledger.unsent(sent) if row.run.by} if not is_guest else ()
        for n, (run, unsettled) in ours.items():
            if ledger.row(n).kind == Kind.HELD if is_guest else n in unsent:
                self._claim_additions(n, run, unsettled - pairs.keys(), arrivals)
        self._has_any = bool(ledger.doubts())
        return twins

    def _claim_additions(
        self, n: int, held: Run, unsettled: set[bytes], arrivals: list[Arrival]
    ) -> None:
        """A sync tool brought another's message, and someone wrote below it before either was read.

        Now that the message has arrived, what it lacks is known to be this machine's.
        """
        ids, ledger = held.line_ids(), self._ledger
        # One that lacks a line in the middle is another version, and so explains nothing.
        arrived = {
            root
            for run, new in arrivals
            if new is not run
            for known in [run.among({*run.line_ids()} - {*new.line_ids()})]
            for root, span in known.messages()
            if known.roles[span.start] == HEADER
            and known.ids[span.start * ID_SIZE : span.stop * ID_SIZE] in held.ids
        }
        for _, span in held.messages():
            added = [at for at in span if ids[at] in unsettled]
            if ids[span.start] in arrived and added:
                renamed = self._take_anew(held, added)
                if not self._intake.seats:
                    ledger.rewrite(n, _without(ledger.row(n).run, renamed))
                unsettled -= renamed.keys()
                ledger.set_doubt(n, b"".join(unsettled))

    def _take_anew(self, held: Run, chosen: Collection[int]) -> dict[bytes, bytes]:
        """Returns the new id of each of those lines, by its old one."""
        lines = held.lines()
        taken = self._intake.take(join_lines(lines[at] for at in chosen), found=True)
        self.store(taken)
        renamed = dict(zip(map(held.id_at, chosen), unpack(taken.ids), strict=True))
        self._rename(renamed, _bare_starts(run for run, _ in taken.runs))
        return renamed

    def set_apart(self, tombstones: list[Run], index: JournalIndex) -> None:
        """An edit replaces these lines. Where they are part of a write, they become a text of
        their own in the file, so that views can leave out just them."""
        ids, parents = b"".join(run.ids for run in tombstones), {run.parent for run in tombstones}
        if starts := dict(index.edges(ids, parents)):
            self._rename({}, starts)
        # A formatter may have run several messages into one.
        self.note_cuts(
            (line_id, run.parent, HEADER, "")
            for run in tombstones
            if run.parent and run.parent in ids
            for line_id, role in list(zip(run.line_ids(), index.roles(run.ids), strict=True))[1:]
            if role == HEADER and line_id != run.parent
        )

    def _rename(self, ids: dict[bytes, bytes], starts: dict[bytes, str]) -> None:
        self._ledger.rename(ids, starts)
        self.note_cuts((line_id, b"", BARE, by) for line_id, by in starts.items())

    def note_cuts(self, lines: Iterable[tuple[bytes, bytes, int, str]]) -> None:
        """Of lines that the file had before they arrived: id, earlier version, role and author."""
        if found := list(lines):
            self._ledger.set("twins", [*(self._ledger.get("twins") or ()), *found])


def _is_namesake(held: Run, ours: range, run: Run, theirs: range) -> bool:
    """Whether two messages with one header differ by more than what was written below each."""
    here, there = _said(held, ours), _said(run, theirs)
    same = sum(takewhile(bool, map(eq, here, there)))
    rests = list(here)[same:], list(there)[same:]
    if not all(rests):
        return False
    text, other = (join_lines(list(each.values())[same:]) for each in (here, there))
    is_one = same > 1 or likeness.stands_out(held.lines()[ours.start])
    is_added_to = held.found and is_one and set(rests[0]).isdisjoint(rests[1])
    return not is_added_to or likeness.is_alike(text, other)


def _said(run: Run, span: range) -> dict[bytes, bytes]:
    """The lines that say something, by their ids."""
    lines = run.lines()
    return {run.id_at(at): lines[at] for at in span if diff.has_words(lines[at])}


def _bare_starts(runs: Iterable[Run], among: Container[bytes] | None = None) -> dict[bytes, str]:
    """The author of each text with no header, by the id of its first line."""
    return {
        run.id_at(span.start): run.by
        for run in runs
        for _, span in run.messages()
        if run.roles[span.start] in (BARE, RESUME)
        and (among is None or run.id_at(span.start) in among)
    }


def _without(run: Run, twins: Container[bytes]) -> Run:
    """In the file, what stands below a twin must not read as part of it."""
    ids, roles = run.line_ids(), bytearray(run.roles)
    said = (at for at, key in enumerate(diff.keys(run.text)) if key != diff.BLANK)
    for above, at in pairwise(said):
        if ids[above] in twins and ids[at] not in twins and roles[at] != HEADER:
            roles[at] = BARE
    return replace(run, roles=bytes(roles)).only([each not in twins for each in ids])
