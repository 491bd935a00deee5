"""Putting an edit where its old text stood, for a file that has had neither. No I/O."""

from collections.abc import Iterator

from tailroom.chat.structure import FORGOTTEN
from tailroom.protocol.run import Run


def arranged(runs: list[Run]) -> list[Run]:
    """Otherwise a newcomer would find a corrected question below its answer."""
    # For each old version, the index of its edit.
    edits = {run.parent: at for at, run in enumerate(runs) if run.edits and run.parent}
    if not edits:
        return runs
    found: list[Run] = []
    done: set[int] = set()
    todo: list[Run | int] = [*reversed(range(len(runs)))]
    while todo:
        if isinstance(each := todo.pop(), Run):
            found.append(each)
        elif each not in done:
            done.add(each)
            todo += reversed(list(_with_edits(runs[each], edits)))
    return found


def _with_edits(run: Run, edits: dict[bytes, int]) -> Iterator[Run | int]:
    if FORGOTTEN not in run.roles:
        yield run
        return
    start, lines = 0, run.lines()
    for at, role in enumerate(run.roles):
        if role == FORGOTTEN and run.id_at(at) in edits:
            yield from (run.part(start, at + 1, lines), edits[run.id_at(at)])
            start = at + 1
    if start < run.count:
        yield run.part(start, run.count, lines)
