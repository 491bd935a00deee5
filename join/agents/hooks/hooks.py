"""What the hooks do, for every runtime. What differs between them is in `runtimes`.

Much is imported late, since the hook between tool calls usually needs none of it.
"""

from __future__ import annotations

import json
import os

from tailroom import names
from tailroom.control import client as control
from tailroom.errors import TailroomError, explain
from tailroom.join.agents.hooks import sessions
from tailroom.join.agents.runtimes import base
from tailroom.platform import locks
from tailroom.platform.processes import runtime_pid
from tailroom.state import paths, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.join.agents.hooks.mentions import MentionReader
    from tailroom.join.agents.runtimes.base import Json


class Hook:
    """One run of a hook. `event` is what the runtime sent, and `options` are its flags."""

    def __init__(self, event: Json, options: dict[str, str]) -> None:
        self.event, self.options = event, options
        runtime = base.named(options["runtime"]) if "runtime" in options else _guess_runtime(event)
        self.runtime = runtime
        # A subagent has its parent's session id, and must not take its parent's mentions.
        subagent = runtime.subagent_id(event)
        self.session_id = subagent or runtime.session_id(event)
        self._follows_joins = not (subagent or "room" in options or "as" in options)
        if not self._follows_joins:
            given = [self.session_id, *filter(None, map(options.get, ("room", "as")))]
            self.session = sessions.Session.named(" ".join(given))
        else:
            self.session = sessions.find(self.session_id, runtime)
        # What went wrong in one room, which must not silence the others.
        self.problems: list[str] = []

    def record_run(self) -> None:
        """Done before any `join` too, which can then tell that hooks run, and for which session."""
        if self._follows_joins:
            sessions.LastHook(self.session_id, self.idle_route()).save(self.runtime)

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
        from tailroom.join import finding
        from tailroom.state.permissions import Permissions

        chat = finding.resolve(self.options["room"])
        bound = sessions.find(self.session_id, self.runtime).seats_or_empty()
        return {chat: Permissions(chat).name(name or bound.get(chat))}

    def stop(self, answer: Callable[[Json], None]) -> None:
        """At the end of a turn: makes waiting mentions the next one, or arranges an idle wake."""
        if not (seats := self.seats()):
            return
        turn = sessions.Turn(self.session)
        turn.continued = turn.continued + 1 if self.event.get("stop_hook_active") else 0

        def give(mentions: MentionReader, text: str) -> bool:
            from tailroom.join.agents.hooks.loop_guard import Streak

            streak = Streak(mentions.permissions, mentions.name)
            if not streak.allows():
                return False
            streak.count()
            turn.begin()
            # A guessed runtime may be wrong, and all of them take the default form.
            runtime = self.runtime if "runtime" in self.options else base.Runtime()
            answer(runtime.stop_answer(text))
            return True

        route = self.idle_route()
        if not (self.runtime.may_continue(turn.continued) and self._deliver(seats, give, route)):
            turn.end()
            self._start_nudger(route)

    def prompt(self, answer: Callable[[Json], None]) -> None:
        """At the start of a turn: adds waiting mentions to it."""
        sessions.Subagents(self.session, self.runtime).forget()
        if not (seats := self.seats()):
            return
        sessions.Turn(self.session).begin()

        def give(_: MentionReader, text: str) -> bool:
            answer(self.runtime.context_answer(self.event, text))
            return True

        self._deliver(seats, give, self.idle_route())

    def visit(self, seats: dict[str, str], act: Callable[[MentionReader], bool]) -> bool:
        """Goes through the rooms until `act` returns true for one. Urgent ones come first."""
        from tailroom.join.agents.hooks.mentions import MentionReader

        def can_wait(seat: tuple[str, str]) -> bool:
            try:
                return len(seats) > 1 and not MentionReader(*seat).has_urgent()
            except (TailroomError, OSError):
                return True

        for chat, name in sorted(seats.items(), key=can_wait):
            try:
                mentions = MentionReader(chat, name)
                control.revive(mentions.permissions.record)
                if act(mentions):
                    return True
            except (TailroomError, OSError) as error:
                self.problems.append(explain(error))
        return False

    def idle_route(self) -> str:
        """How this session can be reached between turns, or nothing."""
        if self.runtime.is_one_shot(self.event):
            return ""
        can_address = self.session_id or self.runtime.runs_idle_hook
        return (self.runtime.idle_route if can_address else "") or terminal()

    def _deliver(
        self, seats: dict[str, str], give: Callable[[MentionReader, str], bool], route: str
    ) -> bool:
        from tailroom.join.presence import local

        given = False

        def act(mentions: MentionReader) -> bool:
            def unless_received(text: str, receipt: str) -> bool:
                nonlocal given
                # An idle wake has carried these very lines into the conversation.
                if receipt in str(self.event.get("prompt", "")):
                    return True
                given = give(mentions, text)
                return given

            local.note(
                mentions.chat, mentions.name, runtime=self.runtime.name, wake=route or "turn end"
            )
            while mentions.offer(unless_received) and not given:
                pass
            return given

        return self.visit(seats, act)

    def _start_nudger(self, route: str) -> None:
        if not route or self.runtime.runs_idle_hook:
            return
        if not locks.is_locked(self.session.path("lock")):
            from tailroom.platform import spawning

            known = {"runtime": self.runtime.name} if self.runtime.name in base.RUNTIMES else {}
            about = [self.session_id, self.session.key, runtime_pid(), self.options | known]
            spawning.spawn_module("tailroom.join.agents.hooks", json.dumps(about), log=paths.log())


def terminal() -> str:
    if os.environ.get("TMUX") and os.environ.get("TMUX_PANE"):
        return "tmux"
    return (
        "kitty" if os.environ.get("KITTY_LISTEN_ON") and os.environ.get("KITTY_WINDOW_ID") else ""
    )


def _guess_runtime(event: Json) -> base.Runtime:
    # The event outranks the environment, which a runtime started from another's shell inherits.
    found = [each for each in base.every() if each.recognizes(event)]
    return min(found, key=lambda each: each.recognizes({}), default=base.Runtime())


def _has_member(record: room_record.Record, name: str) -> bool:
    """Whether `name` takes part from this machine, and not from another."""
    from tailroom.state.permissions import Permissions

    seat, permissions = names.seat_of(name), Permissions(record.file)
    if seat in map(names.fold, record.seats):
        return True
    elsewhere = record.is_guest or permissions.member(seat).get("guest")
    return not elsewhere and seat in (permissions.known_names() or ())
