"""Trading an invite for a mirror that holds the room's history."""

import contextlib
import os
import time
from collections.abc import Callable

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.join.inbox import joined as joined_marks
from tailroom.state import home, sandbox

# Seconds without a connection after which `join` stops waiting for the history.
_PATIENCE = 30.0


def join(
    invite: str,
    file: str = "",
    merge: bool = False,
    folder: str | None = None,
    on_progress: Callable[[int, int], object] = lambda lines, total: None,
) -> requests.Joined:
    options = folder_option(folder)
    if sandbox.is_inside() or (control.is_sandboxed() and not control.answers()):
        raise TailroomError(
            f"joining cannot be done from inside a sandbox; {sandbox.ASK}, or call tailroom's "
            "`join` tool. This did not spend the invite, and the commands that it leads to work "
            "inside",
            "sandbox",
        )
    # The background process may have started without these.
    environment = {
        key: value
        for key, value in os.environ.items()
        if key.lower().endswith("_proxy") or key == "TAILROOM_MQTT_PASSWORD"
    }
    control.start()
    joined = control.call(requests.Join(invite, merge, options, environment, file=file))
    last_good = time.monotonic()
    while not (state := control.call(requests.Progress(file=joined.file))).synced:
        if not state.problem:
            last_good = time.monotonic()
        elif time.monotonic() > last_good + _PATIENCE:
            raise TailroomError(
                f"joined, but the history has not reached {joined.file}: {state.problem}. "
                "The background process keeps trying; see `tailroom status`"
            )
        if state.total:
            on_progress(state.lines, state.total)
    # A file that git or an editor has taken away for now does not undo the join.
    with contextlib.suppress(TailroomError):
        joined_marks.note(joined.file, joined.name)
    return joined


def folder_option(given: str | None) -> requests.OptionChanges:
    if not given:
        return {}
    if not os.path.isdir(folder := home.real_path(given)):
        raise TailroomError(
            f"--folder: {folder} is not a folder; create or mount it first", "usage"
        )
    return {"folder": folder}
