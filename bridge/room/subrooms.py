"""Keeps a room's sub-rooms the same here and on the relay, in both directions."""

import asyncio
import logging
from functools import partial

import msgspec

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import requests
from tailroom.errors import TailroomError, explain
from tailroom.files import identity, subroom_list
from tailroom.join.subrooms import files
from tailroom.protocol import calls
from tailroom.state import room_record

log = logging.getLogger("tailroom")


class _Announced(msgspec.Struct):
    topic: str
    by: str
    opened: str
    closed: str = ""


async def follow_subs(daemon: Daemon, room: ServedRoom) -> None:
    record = room.record
    if record.parent or not record.uid:
        return
    changed, known = asyncio.Event(), _facts(room)

    def notice() -> None:
        if _facts(room) != known:
            changed.set()

    room.listeners.append(notice)
    while True:
        try:
            await _mirror(daemon, room)
            if room.is_open:
                await _announce(daemon, room)
        except (TailroomError, OSError) as error:
            log.warning("%s: sub-rooms: %s", record.label, explain(error))
            if room.mount.problem:
                changed.set()
        await changed.wait()
        changed.clear()
        known = _facts(room)


async def sync_subs(daemon: Daemon, request: requests.SyncSubs) -> None:
    room = daemon.room(request.file)
    await _mirror(daemon, room)
    await _announce(daemon, room)


def _facts(room: ServedRoom) -> tuple[bool, object]:
    return bool(room.state.get("down")), room.info and room.info.settings.get("subs")


def _announced(room: ServedRoom) -> dict[str, _Announced]:
    try:
        found = msgspec.convert(_facts(room)[1] or {}, dict[str, _Announced])
    except msgspec.ValidationError as error:
        raise TailroomError(f"the relay's list makes no sense: {error}", "bad_frame") from None
    return {
        label: found[label]
        for label in list(found)[: subroom_list.MAX_LISTED]
        if files.is_label(label)
    }


async def _mirror(daemon: Daemon, room: ServedRoom) -> None:
    """Gives each sub-room a file, serves it with the parent's present seats, and lists it."""
    chat, mount, here = room.record.file, room.mount, {}
    if await mount.in_turn(partial(identity.problem, chat)):
        return
    announced = _announced(room)
    for label in {**files.owned(chat, room.record), **announced}:
        async with daemon.changing:
            if daemon.rooms.get(chat) is not room:
                return
            here[label] = file = await mount.promptly(
                partial(files.ensure, chat, room.record, label)
            )
            record, served = room_record.load(file), daemon.rooms.get(file)
            current = served and files.credentials(served.record) == files.credentials(room.record)
            if record and record.parent == chat and not current:
                await daemon.serve(record)
    entries = await mount.in_turn(partial(subroom_list.load, chat)) if announced else []
    listed = {entry["id"]: entry for entry in entries}
    for label, sub in announced.items():
        entry = listed.get(label) or {
            "id": label,
            "topic": sub.topic[: subroom_list.MAX_TOPIC],
            "participants": sorted(names.fold(each.name) for each in room.members if each.allowed),
            "openedAt": sub.opened,
            "openedBy": sub.by,
            "status": "active",
        }
        entry = entry | {"file": here[label]}
        if sub.closed:
            entry = {"closedAt": sub.closed} | entry | {"status": "closed"}
        if entry != listed.get(label):
            await mount.in_turn(partial(subroom_list.note, chat, entry))


async def _announce(daemon: Daemon, room: ServedRoom) -> None:
    """Tells the relay what it lacks: news from while it was out of reach, or what it has lost."""
    record = room.record
    owned = files.owned(record.file, record)

    def read() -> "list[subroom_list.Subroom]":
        listed = subroom_list.load(record.file) if not identity.problem(record.file) else []
        return [each for each in listed if each["id"] in owned]

    entries, announced = await room.mount.in_turn(read) if owned else [], _announced(room)
    for entry in entries:
        known, closed = announced.get(entry["id"]), "closedAt" in entry
        is_full = len(announced) >= subroom_list.MAX_LISTED
        if (closed and not known.closed) if known else not (closed and is_full):
            if closed and (sub := daemon.rooms.get(owned[entry["id"]])):
                await daemon.finish_sending(sub)
            by = str(entry.get("openedBy", ""))
            token = record.seats.get(by, "") if record.is_guest else ""
            topic = str(entry["topic"])
            await room.call(calls.AnnounceSub(entry["id"], topic, by, closed, token=token))
