"""No longer mirroring a room."""

import os

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.state import paths, pending_deletes, room_record


def leave(record: room_record.Record) -> bool:
    """Returns whether the relay was told. The file stays."""
    if record.foreground and control.is_running(record):
        raise TailroomError(f"`tailroom bridge` serves {record.file}; stop that first")
    if record.parent:
        raise TailroomError(
            "a sub-room follows its parent; `tailroom close` it, or leave the parent"
        )
    is_down = os.path.exists(paths.down_marker())
    if not (record.foreground or is_down):
        return control.ask(requests.StopMirroring(), record)
    was_hosted = pending_deletes.note(record)
    for each in room_record.family(record.file):
        room_record.delete(each.file)
    if not was_hosted or is_down:
        return False
    control.start()
    return control.call(requests.Retire(file=record.file))
