"""Giving an agent its mentions between tool calls."""

from __future__ import annotations

from tailroom.control import client as control
from tailroom.join.agents.hooks import sessions
from tailroom.platform import disk
from tailroom.state import home, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.agents.hooks.hooks import Hook
    from tailroom.join.agents.hooks.mentions import MentionReader
    from tailroom.join.agents.runtimes.base import Json


def deliver(hook: Hook, answer: Callable[[Json], None]) -> None:
    """A chat is read only if it has changed since a look that found no mention."""
    subagents = sessions.Subagents(hook.session, hook.runtime)
    subagents.note(hook.event, has_ended=True)
    if subagents.are_running:
        return
    # A name from the flags or the environment is the parent's, so a subagent must have joined.
    seats = hook.session.seats() if hook.runtime.subagent_id(hook.event) else hook.seats()
    note = hook.session.path("looked")
    looked: dict[str, list[object]] = home.cached(note, "chats", {})
    now = {chat: [name, *(disk.stamp(chat) or ())] for chat, name in seats.items()}
    quiet = {chat: stamp for chat, stamp in now.items() if looked.get(chat) == stamp}

    def act(mentions: MentionReader) -> bool:
        if not (given := _offer(hook, mentions, answer)) and _is_finished(mentions.chat):
            quiet[mentions.chat] = now[mentions.chat]
        return given

    unchanged = list(quiet)
    if changed := {chat: name for chat, name in seats.items() if chat not in quiet}:
        hook.visit(changed, act)
    if quiet != looked:
        home.save(note, {"chats": quiet})
    for chat in unchanged:
        control.revive(room_record.load(chat))


def _offer(hook: Hook, mentions: MentionReader, answer: Callable[[Json], None]) -> bool:
    def give(text: str, _: str) -> bool:
        from tailroom.join.agents.hooks.loop_guard import Streak

        streak = Streak(mentions.permissions, mentions.name)
        if is_allowed := streak.allows():
            streak.count()
            answer(hook.runtime.context_answer(hook.event, text))
        return is_allowed

    return mentions.offer_during_turn(give)


def _is_finished(chat: str) -> bool:
    """A last line with no end counts after a while, though the file stays the same."""
    from tailroom.files.chatfile import ChatFile

    with ChatFile(chat) as file:
        return not file.size or file.ends_in_newline()
