"""The state of every room in this home, whether or not a process serves it."""

from __future__ import annotations

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.state import pending_deletes, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.control.requests import ProcessStatus, RoomStatus

    class HomeStatus(ProcessStatus):
        damaged: list[str]
        retiring: list[str]


def gather() -> HomeStatus:
    known, damaged = room_record.survey()
    background = _ask(None)
    live = {room["file"]: room for room in background["rooms"]}
    for record in known:
        if record.foreground:
            live |= {room["file"]: room for room in _ask(record)["rooms"]}
    rooms = [live.get(record.file) or _unserved(record) for record in known]
    retiring = list(map(pending_deletes.describe, pending_deletes.pending()))
    return {"pid": background["pid"], "rooms": rooms, "damaged": damaged, "retiring": retiring}


def _ask(record: room_record.Record | None) -> ProcessStatus:
    try:
        return control.status(record)
    except TailroomError:
        return {"pid": None, "rooms": []}


def _unserved(record: room_record.Record) -> RoomStatus:
    remedy = f"tailroom bridge {record.file}" if record.foreground else "tailroom up"
    return {
        "room": record.label,
        "file": record.file,
        "role": record.role,
        "connected": False,
        "route": None,
        "pending": None,
        "problem": f"no process serves it; run `{remedy}`",
        "ended": access_list.has_ended(record.file),
    }
