"""Putting an edit where its old text stood, for a file that has had neither. No I/O."""

from collections.abc import Iterator

from tailroom.chat.structure import FORGOTTEN
from tailroom.protocol.run import Run


def arranged(runs: list[Run]) -> list[tuple[int, Run]]:
    """Each with the index of the run that it is from.

    Otherwise a newcomer would find a corrected question below its answer.
    """
    # For each old version, the index of its edit.
    edits = {r.parent: at for at, r in enumerate(runs) if r.edits and r.parent and not r.forget}
    if not edits:
        return list(enumerate(runs))
    found: list[tuple[int, Run]] = []
    done: set[int] = set()
    todo: list[tuple[int, Run] | int] = [*reversed(range(len(runs)))]
    while todo:
        if isinstance(each := todo.pop(), tuple):
            found.append(each)
        elif each not in done:
            done.add(each)
            parts = reversed(list(_with_edits(runs[each], edits)))
            todo += ((each, part) if isinstance(part, Run) else part for part in parts)
    return found


def _with_edits(run: Run, edits: dict[bytes, int]) -> Iterator[Run | int]:
    if FORGOTTEN not in run.roles or run.forget:
        yield run
        return
    start, lines = 0, run.lines()
    for at, role in enumerate(run.roles):
        if role == FORGOTTEN and run.id_at(at) in edits:
            yield from (run.part(start, at + 1, lines), edits[run.id_at(at)])
            start = at + 1
    if start < run.count:
        yield run.part(start, run.count, lines)
