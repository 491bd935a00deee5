"""The ledger knows whose a line is. The write log can only guess where its cuts now fall.

What the log has yet to learn waits in the ledger, so that a crash cannot lose it.
"""

from bisect import bisect_left

from tailroom.bridge.mirror import layout
from tailroom.bridge.mirror.ledger import Ledger
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import structure
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import BARE, BODY, CODE, HEADER, RESUME, Cut
from tailroom.state.write_log import WriteLog


def are_waiting(ledger: Ledger) -> bool:
    return ledger.get("cuts") is not None or bool(ledger.get("twins"))


def apply(ledger: Ledger, tail: Tail, log: WriteLog, room: Grammar) -> None:
    cuts, twins = [Cut(*each) for each in ledger.get("cuts") or ()], ledger.get("twins") or ()
    at = layout.offsets_of(ledger, tail, (line for each in twins for line in each[:2]))
    cuts += [
        Cut(at[line], role, by, at.get(parent, -1), edited=bool(parent))
        for line, parent, role, by in twins
        if line in at and (parent in at or not parent)
    ]
    if not log.holds or log.last.offset < ledger.end:
        log.relocate(ledger.end)
    guessed = log.cuts(0, ledger.end)
    log.remove(wrong := _misplaced(ledger, tail, guessed, room))
    had = {c.offset: (c.role, c.author, c.parent) for c in guessed if c.offset not in wrong}
    latest = {cut.offset: cut for cut in cuts}.values()
    log.add([c for c in latest if had.get(c.offset) != (c.role, c.author, c.parent)])


def clear(ledger: Ledger) -> None:
    """Once the log is saved."""
    with ledger.transaction():
        ledger.set("cuts", None)
        ledger.set("twins", None)


def _misplaced(ledger: Ledger, tail: Tail, cuts: list[Cut], room: Grammar) -> set[int]:
    """The offsets of the sorted cuts that split a message which the ledger has whole, or hide
    its header."""
    starting = {cut.offset: cut for cut in cuts if cut.role in (BARE, RESUME)}
    offsets, found = list(starting), set()
    for block in ledger.blocks() if offsets else ():
        if block.roles and bisect_left(offsets, block.start) < bisect_left(offsets, block.end):
            starts = structure.offsets(tail.read(block.start, block.end), block.start)
            message = None
            for at, role in zip(starts, block.roles, strict=False):
                if role == HEADER and at in starting and room.match(tail.read(at, at + 400)):
                    found.add(at)
                if role not in (BODY, CODE):
                    message = starting[at].parent if role == RESUME and at in starting else at
                elif (cut := starting.get(at)) and (
                    cut.role == BARE or message not in (None, cut.parent)
                ):
                    found.add(at)
    return found
