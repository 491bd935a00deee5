"""Hosting a room, and inviting to it."""

from typing import Any

import msgspec

from tailroom import names
from tailroom.bridge.daemon import Daemon, operation
from tailroom.bridge.handlers.lifecycle import discard
from tailroom.bridge.room import enroll
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.mqtt import broker_url
from tailroom.protocol import frames, invites
from tailroom.state import pending_deletes, room_record
from tailroom.state.room_record import Record


@operation
async def host(
    daemon: Daemon,
    file: str,
    label: str,
    owner: str,
    listener: dict[str, Any],
    options: dict[str, Any],
    key: str = "",
) -> dict[str, Any]:
    """`listener` holds changes to the relay's settings, and `options` to the record's.

    With a relay `key` the room moves to that relay, and with a `listener` back to this home's.
    """
    async with daemon.changing:
        record = await hosted_record(daemon, file, label)
        is_new = room_record.load(file) is None
        if key:
            await enroll.enrol(record, owner, invites.decode_key(key))
        elif listener or not record.relay:
            await daemon.hosting.ensure(listener)
            record.relay, record.relay_key = None, ""
        record.options |= {"owner": owner, **options}
        moved = pending_deletes.note(room_record.load(file), record)
        record.save()
        room = await daemon.serve(record)
        daemon.start_retirements()
        try:
            if room.runner.problem:
                raise room.runner.problem
            await room.sync_access()
            if "smalltoak" in options:
                await room.call("smalltoak", shared=options["smalltoak"])
        except TailroomError:
            if is_new:
                await discard(daemon, file)
            raise
    if moved:
        await daemon.retire(file)
    address = await address_of(daemon, room)
    warning = daemon.hosting.warning if listener.get("mqtt") else None
    hosted = {"room": record.label, "file": file, "moved": moved, "warning": warning}
    return hosted | urls_of(address)


async def hosted_record(daemon: Daemon, file: str, label: str) -> Record:
    """The file's record as a host's, made if need be and not yet saved."""
    record = room_record.load(file)
    if record and record.is_guest:
        raise TailroomError(
            f"{file} is a mirror of another host's room; `tailroom leave {record.label}` first",
            "already_mirrored",
        )
    if record and record.foreground and control.is_running(record):
        raise TailroomError(
            f"`tailroom bridge` already serves {file}; stop it first", "second_bridge"
        )
    if record and record.has_seats_to_give:
        record.foreground = False
        return record
    await discard(daemon, file)
    return enroll.new_record(file, label)


async def address_of(daemon: Daemon, room: ServedRoom) -> frames.Address:
    """Where guests reach the room's relay."""
    if room.record.relay:
        return msgspec.convert(room.record.relay, frames.Address)
    return (await daemon.hosting.ensure()).address


def _for_browsers(address: frames.Address) -> frames.Address:
    return frames.Address([url for url in address.urls if url.startswith("http")])


def urls_of(address: frames.Address) -> dict[str, Any]:
    return {"url": next(iter(address.urls), None), "alternates": address.urls[1:]}


@operation
async def sync_access(daemon: Daemon, file: str) -> None:
    await daemon.room(file).sync_access()


@operation
async def invite(
    daemon: Daemon,
    file: str,
    name: str,
    lifetime: float = 86400,
    read_only: bool = False,
    human: bool = False,
    kind: str = "mirror",
    mqtt_password: bool = False,
) -> dict[str, Any]:
    room = daemon.room(file)
    if not room.record.host_token:
        raise TailroomError("only the room's host can invite; ask there", "forbidden")
    if not room.record.has_seats_to_give:
        raise TailroomError("a smalltoak server has no invites; share its token", "forbidden")
    room = daemon.room(room.record.parent or file)
    listed = access_list.load(room.record.file)
    if names.fold(names.checked(name)) == names.fold(listed.owner if listed else ""):
        raise TailroomError(f"{name} is the room's owner; invite another name", "name_taken")
    if kind == "web" and not _for_browsers(await address_of(daemon, room)).urls:
        raise TailroomError(
            "the relay has no address that a browser can open; give it one with --listen HOST:PORT "
            f"or --advertise URL, or run `tailroom web {room.record.label}` on this machine",
            "usage",
        )
    access_list.change(room.record.file, {name: True}, known=room.record.admitted)
    await room.sync_access()
    removals = room.record.removals.get(names.fold(name), 0)
    grant = {
        "name": name,
        "removals": removals,
        "read_only": read_only,
        "human": human,
        "kind": kind,
    }
    secret = await room.call("invite", grant=grant, lifetime=lifetime)
    address = await address_of(daemon, room)
    seated = any(each.seated and each.name == name for each in room.members)
    common = {"room": room.record.label, "name": name, **urls_of(address)}
    if kind == "token":
        return {**common, "token": secret}
    if kind == "web":
        return {
            **common,
            **urls_of(_for_browsers(address)),
            "uid": room.record.uid,
            "secret": secret,
            "fingerprint": address.fingerprint,
        }
    address.mqtt = broker_url.for_invite(address.mqtt, mqtt_password)
    word = invites.encode(invites.Invite(address, room.record.uid, secret))
    return {**common, "invite": word, "replaces_seat": seated}
