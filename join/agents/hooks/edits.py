"""Stopping an edit to a path that another has claimed."""

from __future__ import annotations

import os
import re

from tailroom.chat.printable import printable
from tailroom.errors import TailroomError, explain
from tailroom.join.agents.hooks import sessions
from tailroom.join.claims import known, naming, wording
from tailroom.platform import processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.agents.hooks.hooks import Hook
    from tailroom.join.agents.runtimes.base import Json

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_TOOL = "apply_patch"
_PATCHED = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"


def check(hook: Hook, answer: Callable[[Json], None]) -> None:
    """Says nothing of an edit that may go ahead, so the runtime still asks for its permission."""
    sessions.Subagents(hook.session, hook.runtime).note(hook.event, has_ended=False)
    if not (edited := _edited(hook)):
        return
    cwd = str(hook.event.get("cwd") or os.getcwd())
    for chat, own in _names(hook).items():
        try:
            permissions = known.keeper(chat)
            if not any(map(permissions.admits, own)):
                continue
            table = known.table(permissions)
            places = (naming.locate(path, cwd, chat) for path in edited if table.claims)
            found = table.against(own[0], [place[1] for place in places if place])
        except (TailroomError, OSError) as error:
            hook.problems.append(explain(error))
            continue
        if theirs := [claim for claim in found if not any(map(claim.is_of, own))]:
            reason = (
                f"tailroom stopped this edit: {wording.held(theirs)}, in the room {chat}. Work on "
                f"something else, or ask @{theirs[0].holder} there to release it. Do not change "
                "it by other means."
            )
            answer(hook.runtime.refusal(printable(reason)))
            return


def _edited(hook: Hook) -> list[str]:
    tool, given = hook.runtime.tool_call(hook.event)
    if tool not in hook.runtime.edit_tools:
        return []
    arguments = given if isinstance(given, dict) else {"": given}
    texts = {key: value for key, value in arguments.items() if isinstance(value, str)}
    if tool == _PATCH_TOOL:
        return re.findall(_PATCHED, "\n".join(texts.values()))
    # One tool of Copilot's both shows and edits.
    is_view = texts.get("command") == "view"
    return [] if is_view else [texts[key] for key in _PATH_KEYS if texts.get(key)]


def _names(hook: Hook) -> dict[str, list[str]]:
    """By chat. A subagent edits for the session that started it, as well as for itself."""
    runtime, seats = hook.runtime, [hook.seats()]
    if runtime.subagent_id(hook.event):
        parent = runtime.parent_id(hook.event)
        if not parent and (last := sessions.LastHook.load(runtime, processes.runtime_pid())):
            parent = last.session_id
        seats.append(sessions.find(parent, runtime).seats())
    return {chat: [each[chat] for each in seats if chat in each] for some in seats for chat in some}
