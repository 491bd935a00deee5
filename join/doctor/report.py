"""All findings, for the home and for each room."""

import contextlib
import time

from tailroom.errors import TailroomError
from tailroom.join import status
from tailroom.join.doctor import Finding, background, files
from tailroom.join.presence.health import wake_health
from tailroom.platform import mounts
from tailroom.state import room_record

_CONNECTING = 5.0


def findings(only: str | None) -> dict[str, list[Finding]]:
    """By room id or path. The home's are under the empty name."""
    known = room_record.survey()[0]
    state = _settled_status()
    by_file = {record.file: record for record in known}
    live = {room["file"]: room for room in state["rooms"]}
    found = {
        "": [
            *background.process(state, known),
            *files.examine_home(),
            *background.certificate(known),
        ]
    }
    for chat in [only] if only else by_file:
        record = by_file.get(chat)
        room = found[record.label if record else chat] = []
        try:
            mounts.check_answers(chat)
        except TailroomError:
            remedy = "bring back its server, and the room goes on"
            room.append(Finding("file system", False, mounts.silence(chat), remedy))
            continue
        room += files.examine(chat, record)
        if record and chat in live:
            room.insert(0, background.route(record, live[chat]))
        # Whatever stops this is among the findings above.
        with contextlib.suppress(TailroomError, OSError):
            room += [Finding("wake", *each) for each in wake_health(chat)]
    return found


def _settled_status() -> "status.HomeStatus":
    give_up = time.monotonic() + _CONNECTING
    while True:
        state = status.gather()
        if time.monotonic() > give_up or all(
            each["problem"] != "connecting" for each in state["rooms"]
        ):
            return state
        time.sleep(0.05)
