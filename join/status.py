"""The state of every room in this home, whether or not a process serves it."""

from __future__ import annotations

from tailroom import access, control, records, retired
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def gather() -> dict[str, Any]:
    known, damaged = records.survey()
    background = _ask(None)
    live = {room["file"]: room for room in background["rooms"]}
    for record in known:
        if record.foreground:
            live |= {room["file"]: room for room in _ask(record)["rooms"]}
    rooms = [live.get(record.file) or _unserved(record) for record in known]
    retiring = list(map(retired.describe, retired.pending()))
    return {"pid": background["pid"], "rooms": rooms, "damaged": damaged, "retiring": retiring}


def _ask(record: records.Record | None) -> Any:
    try:
        return control.call("status", record)
    except TailroomError:
        return {"pid": None, "rooms": []}


def _unserved(record: records.Record) -> dict[str, Any]:
    remedy = f"tailroom bridge {record.file}" if record.foreground else "tailroom up"
    return {
        "room": record.label,
        "file": record.file,
        "role": record.role,
        "connected": False,
        "route": None,
        "pending": None,
        "problem": f"no process serves it; run `{remedy}`",
        "ended": access.has_ended(record.file),
    }
