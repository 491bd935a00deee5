"""Applying a reconcile plan to the ledger."""

from itertools import groupby, takewhile

from tailroom.bridge.mirror import chunks
from tailroom.bridge.mirror.ledger import Block, Ledger
from tailroom.bridge.mirror.reconcile import planner
from tailroom.bridge.mirror.reconcile.known_lines import Catalogue
from tailroom.bridge.mirror.reconcile.skip_unchanged import Abridged
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.mirror.tail import Tail
from tailroom.chat import grammar
from tailroom.protocol import frames, lineid
from tailroom.protocol.id_set import unpack
from tailroom.protocol.run import Run, join_lines


def heal(
    replica: Replica, tail: Tail, synced: bool, quiet: bool, first_seen: int | None
) -> int | None:
    """Brings the ledger in line with the file. Returns the size of what must be appended.

    None if the file changed while it was read. With `quiet`, held lines get no notice.
    `first_seen` is the size that the changed file had when it first looked whole.
    """
    ledger, stamp = replica.ledger, tail.stamp
    head, changed, foot = _unchanged_ends(list(ledger.blocks()), tail)
    start, stop = head[-1].end if head else 0, foot[0].start if foot else stamp[0]
    text = tail.read(start, stop)
    tail.refresh()
    if start + len(text) != stop or (tail.stamp != stamp and tail.read(start, stop) != text):
        return None

    waiting, notices = _unplaced(ledger)
    short = Abridged(text, _ids(changed), waiting)
    known = _catalogue(replica, without=_ids([*head, *foot]) + short.left_out)
    seen = None if first_seen is None else short.offset_of(first_seen - start)
    plan = planner.plan(short.text, short.previous, short.waiting, known, synced, seen)
    lines = short.text.split(b"\n")[:-1]
    with ledger.transaction():
        ledger.mark_placed(ledger.last_row())
        restored = list(known.runs_of(plan.append))
        replica.place([*restored, *notices])
        _keep_roster_edits(tail.read(max(0, start - grammar.MAX_QUOTE), start), lines, plan.ids)
        ids = _take_new(replica, lines, plan.ids, in_file=True, quiet=quiet)
        ledger.truncate(start)
        for piece, packed in short.whole(ids):
            ledger.extend(piece, packed)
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


def salvage(replica: Replica, text: bytes, revive: bool = True) -> None:
    """Queues for appending each line of another copy of the chat that the file lacks.

    Without `revive`, lines that were tidied out of the file stay out.
    """
    ledger = replica.ledger
    short = Abridged(text, _ids(list(ledger.blocks())), _unplaced(ledger)[0])
    known = _catalogue(replica, without=short.left_out)
    plan = planner.plan(short.text, short.previous, short.waiting, known, synced=True)
    safe = {*short.previous, *short.waiting, lineid.NO_ID}
    with ledger.transaction():
        if revive:
            replica.place(known.runs_of([each for each in plan.ids if each and each not in safe]))
        _take_new(replica, short.text.split(b"\n")[:-1], plan.ids, in_file=False, quiet=True)


def _ids(blocks: list[Block]) -> bytes:
    return b"".join(block.ids for block in blocks)


def _unplaced(ledger: Ledger) -> tuple[bytes, list[Run]]:
    """The ids that wait to be appended, and the notices."""
    runs = [row.run for row in ledger.unplaced()]
    return b"".join(run.ids for run in runs), [run for run in runs if run.ids == lineid.NO_ID]


def _catalogue(replica: Replica, without: bytes) -> Catalogue:
    return Catalogue((row.run for row in replica.ledger.rows()), set(unpack(without)))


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
    replica: Replica, lines: list[bytes], matched: list[bytes | None], in_file: bool, quiet: bool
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
        for text in chunks.of(
            join_lines(lines[start - named : start + len(stretch)]), frames.BATCH
        ):
            ids += unpack(replica.take(text, found=True, in_file=in_file, quiet=quiet))
        del ids[start : start + named]
    if replica.caught_up:
        replica.trim_doubts()
    return ids
