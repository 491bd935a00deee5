"""Ending a room for everyone."""

from tailroom import access, control
from tailroom.standing import Standing


def end(standing: Standing) -> None:
    record = standing.record
    if record and record.is_guest:
        control.ask("end", record)
    else:
        access.mark_ended(standing.chat)
        control.revive(record)
