"""Planning what to do about a file that changed other than by growing. No I/O.

A diff of lines finds what surely stayed. Of all that a save may have done in between, the cheapest
by `costs` is taken. What is then left of the new version crosses whole, whatever it repeats.
"""

import enum
import re
from dataclasses import dataclass

from tailroom.bridge.mirror.reconcile import (
    alignment,
    appends,
    conflicts,
    formatting,
    indents,
    losses,
    pastes,
    regions,
)
from tailroom.bridge.mirror.reconcile.candidates import Candidates
from tailroom.bridge.mirror.reconcile.costs import Costs
from tailroom.bridge.mirror.reconcile.edit_costs import EditCosts
from tailroom.bridge.mirror.reconcile.edits import ERASED, Edit, Edits
from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.moves import Moves
from tailroom.bridge.mirror.reconcile.old_versions import OldVersions
from tailroom.bridge.mirror.reconcile.pairing import Pair, Pairing
from tailroom.bridge.mirror.reconcile.recognition import Recognition
from tailroom.bridge.mirror.reconcile.versions import After, Before, has_words, next_words
from tailroom.chat import diff, grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import HEADER, OUTSIDE, Structure
from tailroom.protocol.id_set import ID_SIZE
from tailroom.state.reconcile_note import Guess


class Cause(enum.Enum):
    """What changed the file."""

    WRITER = enum.auto()
    GIT = enum.auto()
    # No bridge was running, and someone has written to the file since git did.
    GIT_THEN_WRITER = enum.auto()
    # Git has put another branch's text there. What the room lacks of it was not said in the room.
    CHECKOUT = enum.auto()
    SYNC_TOOL = enum.auto()
    # The ledger is new, and has yet to be matched with the file.
    UNKNOWN = enum.auto()
    # It is not the chat, but another copy of it.
    OTHER_COPY = enum.auto()

    @property
    def is_git(self) -> bool:
        return self in (Cause.GIT, Cause.GIT_THEN_WRITER, Cause.CHECKOUT)


@dataclass
class Plan:
    # For each line of the new version. Those in `added` and `edits` have yet to get theirs.
    ids: bytearray
    roles: bytearray
    # The new lines around each difference.
    changed: list[range]
    added: list[range]
    edits: list[Edit]
    # New lines that the room has had, and the file had not.
    returned: list[range]
    # Old lines to append: those that the file lost, and those that it has yet to get.
    lost: list[range]
    waiting: list[range]
    # New lines that stay in this file, and what was changed in it alone.
    withheld: list[range]
    refusals: set[str]
    guesses: set[Guess]
    has_conflict: bool
    may_have_twins: bool

    def ids_in(self, span: range) -> bytes:
        return bytes(self.ids[span.start * ID_SIZE : span.stop * ID_SIZE])


def plan(old: Before, new: After, known: KnownLines, room: Grammar, cause: Cause) -> Plan:
    by_git = cause.is_git
    hidden = [*conflicts.undecided(old, new, room)] if by_git else []
    for span in hidden:
        new.hide(span)
    matches, is_formatted = formatting.matches(old, new)
    pairing = Pairing(old, new, room, is_copy=cause != Cause.WRITER)
    sure = list(regions.sure(matches, old, new))
    for match in sure:
        pairing.keep(*match)
    changed = regions.between(sure, old, new)
    indents.undo(pairing, changed, known)
    masks = [
        b for each in changed if not pairing.is_copy for b in formatting.unmask(old, new, each)
    ]
    for _, span in changed:
        pairing.roles[span.start : span.stop] = Structure(new.lines(span), room).roles
    for at in (at for span in hidden for at in span):
        pairing.set_aside(at)
    costs, recognition = Costs(pairing), Recognition(pairing, known, by_git)
    earlier = OldVersions(pairing, known)
    candidates = Candidates(pairing, changed, costs, EditCosts(pairing, costs, earlier))
    edits = Edits(pairing, earlier)

    pairs = [e for each in changed for e in alignment.cheapest(pairing, each, candidates, costs)]
    for was, now in changed:
        pairing.align(was[:0], now[:0])
    for was, now, _, is_same in pairs:
        if is_same:
            pairing.align(was, now)
    if pairing.is_copy:
        recognition.keep_marked_edits()
    Moves(pairing, costs, is_whole=True).keep()
    recognition.keep()
    if cause != Cause.OTHER_COPY:
        _keep_changed(pairing, pairs)
        _keep_changed(pairing, candidates.moved_edits())
    Moves(pairing, costs, is_whole=False).keep()
    if old.is_end and (old.is_placing or cause == Cause.GIT_THEN_WRITER):
        appends.reopen(pairing)
    for _, span in changed:
        _keep_roster(pairing, span)
    if cause != Cause.OTHER_COPY:
        edits.judge()
    if earlier.keep_inserted() and old.stale_after is None:
        edits.refusals.add(ERASED)
    has_pasted = cause == Cause.WRITER and pastes.keep(pairing, known)

    withheld = _withhold(pairing, edits.found) if cause == Cause.CHECKOUT else []
    added = [_with_marker(pairing, each) for each in list(pairing.open_stretches())]
    lost = losses.lost(pairing, cause in (Cause.SYNC_TOOL, Cause.OTHER_COPY))
    gone = {each.start for each in pairing.unused(range(old.placed)) if has_words(old.keys, each)}
    is_bare = (pairing.roles[next_words(new.keys, each)] != HEADER for each in added)
    guesses = {
        Guess.FORMATTED: is_formatted,
        Guess.WITHHELD: bool(withheld),
        Guess.TIDIED: not pairing.is_copy and not gone <= {each.start for each in lost},
        Guess.COPIED: cause in (Cause.SYNC_TOOL, Cause.UNKNOWN) and any(is_bare),
    }
    for b in masks:
        new.hide(range(b, b + 1))
    return Plan(
        pairing.ids,
        pairing.roles,
        [region.new for region in changed],
        added,
        edits.found,
        [range(*each.span()) for each in re.finditer(b"\1+", pairing.returned)],
        lost,
        pairing.unused(range(old.held, len(old.keys))),
        withheld,
        edits.refusals,
        pairing.guesses | {guess for guess, is_made in guesses.items() if is_made},
        bool(hidden),
        by_git or has_pasted,
    )


def _keep_changed(pairing: Pairing, pairs: list[Pair]) -> None:
    """Unless one side of a pair has turned out to be something else."""
    for was, now, _, _ in pairs:
        if not (pairing.used[was.start] or pairing.settled[now.start]):
            pairing.keep(was.start, now.start)
            if pairing.old.keys[was.start] != pairing.new.keys[now.start]:
                pairing.altered.add(was.start)
            pairing.align(was[1:], now[1:])


def _withhold(pairing: Pairing, edits: list[Edit]) -> list[range]:
    """Keeps the edits and the new text in this file alone."""
    added, edited = list(pairing.open_stretches()), [each.new for each in edits]
    while edits:
        pairing.overlay(*edits.pop())
    for at in (at for span in added for at in span):
        pairing.set_aside(at)
    return added + edited


def _keep_roster(pairing: Pairing, span: range) -> None:
    """The rows of a stitchpad roster are not messages."""
    lines, in_roster = pairing.new.lines(span), False
    for index, line in enumerate(lines, span.start):
        if is_row := in_roster and not grammar.is_fence(line):
            pairing.set_aside(index)
        in_roster = is_row or (line.strip() == b"```roster" and bool(pairing.settled[index]))


def _with_marker(pairing: Pairing, added: range) -> range:
    """In a copy, the marker above new text says whose that is."""
    above = added.start - 1
    is_marked = above >= 0 and pairing.roles[above] == OUTSIDE and pairing.is_copy
    return (
        range(above, added.stop) if is_marked and pairing.new.keys[above] != diff.BLANK else added
    )
