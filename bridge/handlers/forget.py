"""Erasing lines from the relay and from every ledger."""

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.protocol.id_set import unpack


async def forget(daemon: Daemon, request: requests.Forget) -> requests.Forgotten:
    file, number, text = request.file, request.number, request.text
    room = daemon.room(file)
    ids = set() if number is None else await _line_ids(room, number)
    needle = text.encode() if text else None
    subs = [each for each in daemon.rooms.values() if needle and each.record.parent == file]
    counts = {each: await _erase(each, ids, needle) for each in (room, *subs)}
    touched = [each for each, count in counts.items() if count]
    if not touched:
        rule = "" if room.has_owners_rights else "; a guest can forget only its own"
        raise TailroomError(
            f"no message matches, or it is already forgotten{rule}; see `tailroom read --ids`",
            "not_found",
        )
    await daemon.finish_sending(*touched, patience=60)
    done = all(each.is_open and not each.pending() for each in touched)
    return requests.Forgotten(
        lines=sum(counts.values()),
        files=[each.record.file for each in touched],
        relay=done if room.link else None,
        guests=[each.name for each in room.members if each.guest and not each.fileless],
    )


async def _erase(room: ServedRoom, ids: set[bytes], needle: bytes | None) -> int:
    def is_chosen(line_id: bytes, line: bytes) -> bool:
        return line_id in ids or (needle is not None and needle in line)

    room.runner.step()
    await room.runner.idle()
    return room.runner.amend(lambda replica: replica.forget(is_chosen, room.has_owners_rights))


async def _line_ids(room: ServedRoom, number: int) -> set[bytes]:
    try:
        return set(unpack((await room.call(calls.OneMessage(number))).line_ids))
    except TailroomError as error:
        if error.code != "unknown_message":
            raise
        raise TailroomError(str(error), "not_found") from None
