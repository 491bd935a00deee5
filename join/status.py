"""The state of every room in this home, whether or not a process serves it."""

from __future__ import annotations

from functools import cache

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.platform import quoting
from tailroom.state import home, paths, pending_deletes, room_record, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.control.requests import ProcessStatus, RoomStatus
    from tailroom.state.room_record import Record

    class HomeStatus(ProcessStatus):
        damaged: list[str]
        retiring: list[str]


def gather() -> HomeStatus:
    # The records are read while the process works on its answer. Each takes as long as the other.
    survey = cache(room_record.survey)
    background = _ask(None, survey)
    known, damaged = survey()
    live = {room["file"]: room for room in background["rooms"]}
    for record in known:
        if record.foreground:
            live |= {room["file"]: room for room in _ask(record, survey)["rooms"]}
    is_stuck = not background["pid"] and control.is_running()
    rooms = [live.get(record.file) or _unserved(record, is_stuck) for record in known]
    retiring = list(map(pending_deletes.describe, pending_deletes.pending()))
    return {"pid": background["pid"], "rooms": rooms, "damaged": damaged, "retiring": retiring}


def _ask(record: Record | None, survey: Callable[[], tuple[list[Record], object]]) -> ProcessStatus:
    """A sandbox cannot reach the process, and gets what that has written down."""
    try:
        return control.status(record, survey)
    except TailroomError as error:
        is_barred = error.code == "sandbox" or sandbox.is_inside()
        if not (is_barred and control.is_running(record)):
            return {"pid": None, "rooms": []}
    folder = control.folder_for(record)
    served = [each for each in survey()[0] if control.folder_for(each) == folder]
    rooms: list[RoomStatus] = [home.load_cache(paths.room_status(each.file)) for each in served]
    return {
        "pid": home.cached(paths.process_note(), "pid", None),
        "rooms": [*filter(None, rooms)],
    }


def _unserved(record: Record, is_stuck: bool) -> RoomStatus:
    remedy = f"tailroom bridge {quoting.quote(record.file)}" if record.foreground else "tailroom up"
    problem = f"no process serves it; run `{remedy}`{sandbox.where()}"
    if is_stuck:
        problem = "the background process does not answer; the mount of a room's file may hang"
    return {
        "room": record.label,
        "file": record.file,
        "role": record.role,
        "connected": False,
        "route": None,
        "pending": None,
        "problem": problem,
        # Looking beside the file could hang this command too.
        "ended": not is_stuck and access_list.has_ended(record.file),
    }
