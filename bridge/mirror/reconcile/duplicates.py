"""Bare lines that reached two machines by a sync tool, and got an id on each. No I/O."""

from collections import deque

from tailroom.chat import diff
from tailroom.chat.structure import HEADER
from tailroom.protocol.run import Run


def loose_lines(run: Run, unsettled: set[bytes]) -> list[tuple[bytes, int]]:
    """The id and key of each unsettled line that has no unsettled header to tell it apart.

    Two machines that both came by such a line may have given it different ids.
    """
    loose, header = [], b""
    for line_id, role, key in zip(
        run.line_ids(), run.roles, diff.exact_keys(run.text), strict=True
    ):
        header = line_id if role == HEADER else header
        if line_id in unsettled and header not in unsettled:
            loose.append((line_id, key))
    return loose


def pair_twins(
    ours: list[tuple[Run, set[bytes]]], theirs: list[tuple[Run, set[bytes]]]
) -> dict[bytes, bytes]:
    """For lines of ours that have arrived as theirs, their id by ours.

    Two people's identical bare lines stay two, so one side must have found its line in a file.
    """
    pools: dict[tuple[int, bool], deque[bytes]] = {}
    for run, unsettled in ours:
        for line_id, key in loose_lines(run, unsettled):
            pools.setdefault((key, run.found), deque()).append(line_id)
    pairs = {}
    for run, unsettled in theirs if pools else ():
        for line_id, key in loose_lines(run, unsettled):
            if pool := pools.get((key, True)) or (run.found and pools.get((key, False))):
                pairs[pool.popleft()] = line_id
    return pairs
