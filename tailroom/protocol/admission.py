"""Whether a run may enter a room. The rule is the same whichever way the run came."""

from collections.abc import Mapping, Set

from msgspec.structs import replace

from tailroom import names
from tailroom.chat import authorship, grammar
from tailroom.chat.grammar import Grammar
from tailroom.chat.structure import CODE
from tailroom.protocol import lineid
from tailroom.protocol.frames import MAX_RUN
from tailroom.protocol.run import Run


def oversize(run: Run) -> str | None:
    if len(run.text) > grammar.MAX_LINE and max(map(len, run.lines())) > grammar.MAX_LINE:
        return "a line is over the limit of 1 MiB"
    if run.size > MAX_RUN:
        return "the lines are over the limit of 3 MiB together"
    return None


def guest_refusal(
    run: Run, room: Grammar, may_write: Mapping[str, bool], members: Set[str]
) -> str | None:
    """Why a guest may not publish the run. The names of its seats, and `members`, are folded."""
    by = names.fold(run.by)
    if not may_write.get(by):
        return f"{run.by} has a read-only seat" if by in may_write else "that name has no seat here"
    if run.forget:
        return None
    lines = grammar.split(run.text)
    roles = run.roles.replace(b"R", b"C", 1) if run.fence else run.roles
    if why := forgery(run.text, lines, roles, room, run.by, members):
        return why
    if not lineid.are_derived(run.ids, lines, run.roles, run.by):
        return "its line ids do not match its text"
    return None


def under_parent(run: Run, parent_by: str | None) -> Run:
    """Nobody resumes another's message, and only the host edits one. Such text stands alone.

    `parent_by` is the `by` of the run that holds the parent, or None if that is not known. Then
    each mirror that has the parent checks an edit for itself.
    """
    is_own = parent_by is not None and names.fold(parent_by) == names.fold(run.by)
    is_unknown = parent_by is None
    if is_own or (run.edits and is_unknown) or (not run.by and (is_unknown or run.edits)):
        return run
    return replace(run, roles=run.roles.replace(b"R", b"S"), parent=b"", fence=b"", edits=False)


def forgery(
    text: bytes, lines: list[bytes], roles: bytes, room: Grammar, by: str, members: Set[str]
) -> str | None:
    """Another's header passes only as code. Each mirror makes sure that it reads as a quote."""
    heads = room.match_all(lines, text)
    if CODE in roles:
        heads = [None if role == CODE else head for head, role in zip(heads, roles, strict=True)]
    forged = authorship.forgeries(text, heads, room, {names.fold(by)}, members)
    return next((f"{by} cannot write as {claimed}" for claimed in forged.values()), None)
