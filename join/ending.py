"""Ending a room for everyone."""

from tailroom import access, chatfile, control
from tailroom.errors import TailroomError
from tailroom.join.moderated.floor import Floor
from tailroom.join.moderated.reading import floor_of
from tailroom.join.reading.batch import CLOSED
from tailroom.standing import Standing


def end(standing: Standing, force: bool = False) -> None:
    record = standing.record
    floor = floor_of(standing.chat)
    # The relay refuses other guests below, and then nothing may have been written.
    may_end = not standing.is_guest or any(
        standing.may_end(name) and not standing.is_read_only(name)
        for name in standing.state.get("seats", ())
    )
    if floor and not floor.closed and may_end:
        if not force:
            _check_settled(floor)
        chatfile.append(standing.chat, f"{CLOSED}\n".encode())
    if record and record.is_guest:
        control.ask("end", record)
    else:
        access.mark_ended(standing.chat)
        control.revive(record)


def _check_settled(floor: Floor) -> None:
    if floor.resolution is None and floor.last_speaker:
        raise TailroomError(
            "this room has no resolution, so nobody could ack it; have the moderator post "
            "`resolved: ...`, or end it anyway with --force",
            "unsettled",
        )
    if floor.missing_acks:
        raise TailroomError(
            f"the resolution lacks an ack from {', '.join(floor.missing_acks)}; wait for it, "
            "or end the room anyway with --force",
            "unsettled",
        )
