"""Applying a reconcile plan to the ledger."""

from collections.abc import Iterator
from itertools import groupby, takewhile

from tailroom import lineid, wire
from tailroom.bridge.mirror import reconcile
from tailroom.bridge.mirror.catalogue import Catalogue
from tailroom.bridge.mirror.journal import Journal
from tailroom.bridge.mirror.ledger import Block
from tailroom.bridge.mirror.tail import TOGETHER, Tail
from tailroom.chat import grammar
from tailroom.idset import unpack

_BLOCK_LINES = 4096


def heal(
    journal: Journal, tail: Tail, synced: bool, quiet: bool, first_seen: int | None
) -> int | None:
    """Brings the ledger in line with the file. Returns the size of what must be appended.

    None if the file changed while it was read. With `quiet`, held lines get no notice.
    `first_seen` is the size that the changed file had when it first looked whole.
    """
    ledger, stamp = journal.ledger, tail.stamp
    head, changed, foot = _unchanged_ends(list(ledger.blocks()), tail)
    start, stop = head[-1].end if head else 0, foot[0].start if foot else stamp[0]
    text = tail.read(start, stop)
    tail.refresh()
    if start + len(text) != stop or (tail.stamp != stamp and tail.read(start, stop) != text):
        return None

    unplaced = [row.run for row in ledger.unplaced()]
    known = _catalogue(journal, without=set(_ids([*head, *foot])))
    waiting = unpack(b"".join(run.ids for run in unplaced))
    seen = None if first_seen is None else max(0, first_seen - start)
    plan = reconcile.plan(text, _ids(changed), waiting, known, synced, seen)
    lines = text.split(b"\n")[:-1]
    with ledger.transaction():
        ledger.mark_placed(ledger.last_row())
        restored = list(known.runs_of(plan.append))
        journal.place([*restored, *(run for run in unplaced if run.ids == lineid.NO_ID)])
        _keep_roster_edits(tail.read(max(0, start - grammar.MAX_QUOTE), start), lines, plan.ids)
        ids = _take_new(journal, lines, plan.ids, in_file=True, quiet=quiet)
        ledger.truncate(start)
        for at in range(0, len(lines), _BLOCK_LINES):
            part = slice(at, at + _BLOCK_LINES)
            ledger.extend(wire.join_lines(lines[part]), b"".join(ids[part]))
        ledger.add_blocks(foot)
        ledger.set("writing", None)
        ledger.set("inode", tail.stat.st_ino)
    return sum(len(run.text) for run in restored)


def _unchanged_ends(
    blocks: list[Block], tail: Tail
) -> tuple[list[Block], list[Block], list[Block]]:
    """The blocks still at the file's start, those between, and those that have moved to its end."""
    head = list(takewhile(tail.holds, blocks))
    rest = blocks[len(head) :]
    shift = tail.stat.st_size - blocks[-1].end if rest else 0
    moved = (block._replace(start=block.start + shift) for block in reversed(rest))
    found = takewhile(lambda block: block.start >= rest[0].start and tail.holds(block), moved)
    # The first of them is matched line by line all the same: it shows that the end was kept.
    foot = list(found)[-2::-1]
    return head, rest[: len(rest) - len(foot)], foot


def salvage(journal: Journal, text: bytes, revive: bool = True) -> None:
    """Queues for appending each line of another copy of the chat that the file lacks.

    Without `revive`, lines that were tidied out of the file stay out.
    """
    ledger = journal.ledger
    placed = _ids(list(ledger.blocks()))
    waiting = unpack(b"".join(row.run.ids for row in ledger.unplaced()))
    known = _catalogue(journal, without=set())
    plan = reconcile.plan(text, placed, waiting, known, synced=True)
    safe = {*placed, *waiting, lineid.NO_ID}
    with ledger.transaction():
        if revive:
            journal.place(known.runs_of([each for each in plan.ids if each and each not in safe]))
        _take_new(journal, text.split(b"\n")[:-1], plan.ids, in_file=False, quiet=True)


def _ids(blocks: list[Block]) -> list[bytes]:
    return unpack(b"".join(block.ids for block in blocks))


def _catalogue(journal: Journal, without: set[bytes]) -> Catalogue:
    return Catalogue((row.run for row in journal.ledger.rows()), without)


def _keep_roster_edits(before: bytes, lines: list[bytes], ids: list[bytes | None]) -> None:
    """A stitchpad roster is edited in place. Its new rows are not messages, so they stay here."""
    if None not in ids or (
        b"```roster" not in before and not any(b"```roster" in each for each in lines)
    ):
        return
    earlier = before.split(b"\n")[:-1]
    inside = False
    for index, line in enumerate([*earlier, *lines], -len(earlier)):
        if grammar.is_fence(line) or grammar.HEADER.match(line):
            inside = line.strip() == b"```roster" and (index < 0 or ids[index] is not None)
        elif inside and index >= 0 and ids[index] is None:
            ids[index] = lineid.NO_ID


def _take_new(
    journal: Journal, lines: list[bytes], matched: list[bytes | None], in_file: bool, quiet: bool
) -> list[bytes]:
    """Records the lines that matched nothing, and returns an id for every line."""
    ids: list[bytes] = []
    for is_new, group in groupby(matched, lambda line_id: line_id is None):
        stretch = list(group)
        if not is_new:
            ids += filter(None, stretch)
            continue
        start = len(ids)
        # Bare text below a header that a bridge added is the named guest's.
        above = grammar.HEADER.match(lines[start - 1]) if start else None
        named = grammar.is_added(above)
        for text in _pieces(lines[start - named : start + len(stretch)]):
            ids += unpack(journal.take(text, found=True, in_file=in_file, quiet=quiet))
        del ids[start : start + named]
    if journal.caught_up:
        journal.trim_doubts()
    return ids


def _pieces(lines: list[bytes]) -> Iterator[bytes]:
    """The lines as texts of a size to send, cut between messages where that can be."""
    start = size = 0
    heads = grammar.find_heads(grammar.split(wire.join_lines(lines)))
    for index, line in enumerate(lines):
        if size > (wire.BATCH if heads[index] else TOGETHER):
            yield wire.join_lines(lines[start:index])
            start, size = index, 0
        size += len(line) + 1
    yield wire.join_lines(lines[start:])
