"""Whether a run may enter a room. The rule is the same whichever way the run came."""

from collections.abc import Iterable, Mapping

from tailroom import names
from tailroom.chat import authorship, grammar
from tailroom.protocol import lineid
from tailroom.protocol.frames import MAX_RUN
from tailroom.protocol.run import Run


def oversize(run: Run) -> str | None:
    if len(run.text) > grammar.MAX_LINE and max(map(len, run.lines())) > grammar.MAX_LINE:
        return "a line is over the limit of 1 MiB"
    if run.size > MAX_RUN:
        return "the lines are over the limit of 3 MiB together"
    return None


def guest_refusal(run: Run, may_write: Mapping[str, bool], members: Iterable[str]) -> str | None:
    """Why a guest may not publish the run. `may_write` has the folded name of each of its seats."""
    by = names.fold(run.by)
    if not may_write.get(by):
        return f"{run.by} has a read-only seat" if by in may_write else "that name has no seat here"
    if run.forget:
        return None
    lines = grammar.split(run.text)
    heads = grammar.find_heads(lines)
    forged = authorship.forgeries(run.text, heads, {by}, set(map(names.fold, members)))
    for claimed in forged.values():
        return f"{run.by} cannot write as {claimed}"
    if not lineid.are_derived(run.line_ids(), lines, heads, run.by):
        return "its line ids do not match its text"
    return None
