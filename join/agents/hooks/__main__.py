"""Waits for a mention and nudges. `hook stop` starts it for a runtime with no idle hook."""

import json
import math
import sys

from tailroom.errors import TailroomError
from tailroom.join.agents.hooks import nudge
from tailroom.join.agents.hooks.hooks import Hook
from tailroom.join.agents.hooks.idle import IdleWaiter
from tailroom.join.agents.hooks.sessions import Session
from tailroom.join.presence import local


def main(session_id: str, key: str, runtime_pid: int, options: dict[str, str]) -> None:
    hook = Hook({}, options)
    hook.session_id, hook.session = session_id, Session(key)
    mentioned: list[str] = []
    # Never during a turn: an Enter could answer a permission dialog.
    IdleWaiter(hook, runtime_pid, math.inf).wait(mentioned.append)
    if not mentioned:
        return
    problem = ""
    try:
        nudge.nudge(hook, runtime_pid)
    except TailroomError as error:
        problem = str(error)
    for chat, name in hook.seats().items():
        local.note(chat, name, problem=problem)


try:
    main(*json.loads(sys.argv[1]))
except (TailroomError, OSError) as error:
    sys.exit(f"idle wake: {error}")
