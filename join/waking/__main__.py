"""The waiter that `hook stop` leaves behind for a runtime that has no idle hook of its own."""

import json
import math
import sys

from tailroom.errors import TailroomError
from tailroom.join.presence import local
from tailroom.join.waking import pushing
from tailroom.join.waking.hooks import Hook
from tailroom.join.waking.idle import IdleWaiter
from tailroom.join.waking.sessions import Session


def main(identity: str, key: str, runtime_pid: int, options: dict[str, str]) -> None:
    hook = Hook({"session_id": identity}, options)
    hook.session = Session(key)
    mentioned: list[str] = []
    # Never during a turn: an Enter could answer a permission dialog.
    IdleWaiter(hook, runtime_pid, math.inf).wait(mentioned.append)
    if not mentioned:
        return
    problem = ""
    try:
        pushing.nudge(hook, runtime_pid)
    except TailroomError as error:
        problem = str(error)
    for chat, name in hook.seats().items():
        local.note(chat, name, problem=problem)


try:
    main(*json.loads(sys.argv[1]))
except (TailroomError, OSError) as error:
    sys.exit(f"idle wake: {error}")
