"""What the hooks do, for every runtime. Only the shape of the answer differs."""

from __future__ import annotations

import os

from tailroom import names
from tailroom.control import client as control
from tailroom.errors import TailroomError, explain
from tailroom.join.agents.hooks import sessions
from tailroom.join.agents.hooks.mentions import Mentions
from tailroom.join.agents.hooks.turn import Turn
from tailroom.join.presence import local
from tailroom.platform import system
from tailroom.state import room_record
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

RUNTIMES = ("claude", "codex", "pi", "gemini")
_OWN_IDLE_WAKE = {"claude": "asyncRewake", "pi": "follow-up"}


class Hook:
    """One firing. `event` is what the runtime sent, and `options` are the command's flags."""

    def __init__(self, event: dict[str, Any], options: dict[str, str]) -> None:
        self.event, self.options = event, options
        self.runtime = options.get("runtime") or _guess_runtime(event)
        # A subagent has its parent's session id, and must not take its parent's mentions.
        self.identity = str(event.get("agent_id") or event.get("session_id") or "")
        if "room" in options or "as" in options or event.get("agent_id"):
            given = [self.identity, *filter(None, map(options.get, ("room", "as")))]
            self.session = sessions.Session.named(" ".join(given))
        else:
            self.session = sessions.find(self.identity, self.runtime == "claude")
        # What went wrong in one room, which must not silence the others.
        self.problems: list[str] = []

    @property
    def is_one_shot(self) -> bool:
        """`claude -p` waits for even an asyncRewake hook, so none may block there."""
        return self.runtime == "claude" and (
            os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")
            or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        )

    def seats(self) -> dict[str, str]:
        name = self.options.get("as")
        if "room" not in self.options and name is None:
            bound = self.session.seats()
            name = names.from_environment()
            if bound or not name:
                return bound
        if "room" not in self.options and name is not None:
            names.checked(name, instance=True)
            return {each.file: name for each in room_record.survey()[0] if _has_member(each, name)}
        chat = room_record.resolve(self.options["room"])
        bound = sessions.find(self.identity, self.runtime == "claude").seats_if_sound()
        return {chat: Permissions(chat).name(name or bound.get(chat))}

    def stop(self, answer: Callable[[dict[str, Any]], None]) -> None:
        """At the end of a turn: makes waiting mentions the next one, or arranges an idle wake."""
        if not (seats := self.seats()):
            return
        turn = Turn(self.session)
        turn.continued = turn.continued + 1 if self.event.get("stop_hook_active") else 0

        def give(mentions: Mentions, text: str) -> bool:
            from tailroom.join.agents.hooks.loop_guard import Streak

            streak = Streak(mentions.permissions, mentions.name)
            if not streak.allows():
                return False
            streak.count()
            turn.begin()
            # Claude Code labels the plain form as a hook error.
            is_claude = self.options.get("runtime") == "claude"
            answer(_context("Stop", text) if is_claude else {"decision": "block", "reason": text})
            return True

        route = self.idle_route()
        may_continue = self.runtime != "claude" or _claude_may_continue(turn.continued)
        if not (may_continue and self._deliver(seats, give, route)):
            turn.end()
            self._start_pusher(route)

    def prompt(self, answer: Callable[[dict[str, Any]], None]) -> None:
        """At the start of a turn: adds waiting mentions to it."""
        if not (seats := self.seats()):
            return
        Turn(self.session).begin()

        def give(_: Mentions, text: str) -> bool:
            answer(_context(str(self.event.get("hook_event_name", "UserPromptSubmit")), text))
            return True

        self._deliver(seats, give, self.idle_route())

    def visit(self, seats: dict[str, str], act: Callable[[Mentions], bool]) -> bool:
        """Goes through the rooms until `act` returns true for one."""
        for chat, name in seats.items():
            try:
                mentions = Mentions(chat, name)
                control.revive(mentions.permissions.record)
                if act(mentions):
                    return True
            except (TailroomError, OSError) as error:
                self.problems.append(explain(error))
        return False

    def idle_route(self) -> str:
        """How this session can be reached between turns, or nothing."""
        if self.is_one_shot:
            return ""
        if self.runtime in _OWN_IDLE_WAKE:
            return _OWN_IDLE_WAKE[self.runtime]
        return "codex queue" if self.runtime == "codex" and self.identity else terminal()

    def _deliver(
        self, seats: dict[str, str], give: Callable[[Mentions, str], bool], route: str
    ) -> bool:
        given = False

        def act(mentions: Mentions) -> bool:
            def unless_received(text: str, receipt: str) -> bool:
                nonlocal given
                # An idle wake has carried these very lines into the conversation.
                if receipt in str(self.event.get("prompt", "")):
                    return True
                given = give(mentions, text)
                return given

            local.note(mentions.chat, mentions.name, runtime=self.runtime, wake=route or "turn end")
            while mentions.offer(unless_received) and not given:
                pass
            return given

        return self.visit(seats, act)

    def _start_pusher(self, route: str) -> None:
        if not route or self.runtime in _OWN_IDLE_WAKE:
            return
        if not system.is_locked(self.session.path("lock")):
            import json

            from tailroom.platform.processes import runtime_pid

            options = self.options | {"runtime": self.runtime}
            about = [self.identity, self.session.key, runtime_pid(), options]
            system.spawn_module(
                "tailroom.join.agents.hooks", json.dumps(about), log=control.log_path()
            )


def terminal() -> str:
    if os.environ.get("TMUX") and os.environ.get("TMUX_PANE"):
        return "tmux"
    return (
        "kitty" if os.environ.get("KITTY_LISTEN_ON") and os.environ.get("KITTY_WINDOW_ID") else ""
    )


def _guess_runtime(event: dict[str, Any]) -> str:
    if "turn_id" in event:
        return "codex"
    if event.get("hook_event_name") in ("AfterAgent", "BeforeAgent"):
        return "gemini"
    return "claude" if "CLAUDE_PID" in os.environ else "agent"


def _has_member(record: room_record.Record, name: str) -> bool:
    """Whether `name` takes part from this machine, and not from another."""
    seat, permissions = names.seat_of(name), Permissions(record.file)
    if seat in map(names.fold, record.seats):
        return True
    elsewhere = record.is_guest or permissions.member(seat).get("guest")
    return not elsewhere and seat in (permissions.known_names() or ())


def _claude_may_continue(continued: int) -> bool:
    """Past its cap Claude Code drops a hook's answer, so the idle wake has to carry it."""
    limit = os.environ.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "")
    return not 0 < (int(limit) if limit.isdecimal() else 8) <= continued


def _context(event: str, text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
