"""Hosting a room, and inviting to it."""

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.handlers.lifecycle import discard
from tailroom.bridge.room import enroll, style_sync
from tailroom.bridge.room.chat_mount import ChatMount
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import identity
from tailroom.mqtt import broker_url
from tailroom.protocol import calls, frames, invites
from tailroom.state import attachment_store, home, host_access, paths, pending_deletes, room_record
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record


async def host(daemon: Daemon, request: requests.Host) -> requests.Hosted:
    file, listener = request.file, request.listener
    async with daemon.changing:
        record = await hosted_record(daemon, file, request.label)
        is_new = room_record.load(file) is None
        if request.key:
            await enroll.enroll(record, request.owner, invites.decode_key(request.key))
        elif listener or not record.relay:
            await daemon.embedded_relay.ensure(listener)
            record.relay, record.relay_key = None, ""
        header = record.options.header
        if isinstance(given := request.options.get("header"), str):
            header = style_sync.changed(header, given)
        record.options.update({**request.options, "header": header})
        record.options.owner = request.owner
        moved = pending_deletes.note(before := room_record.load(file), record)
        record.save()
        daemon.start_deleters()
        room, handovers = await daemon.serve(record), daemon.handovers(record)
        try:
            await room.mount.unless_hung(_settled(room))
            if "smalltoak" in request.options:
                await room.call(calls.Smalltoak(request.options["smalltoak"]))
        except TailroomError:
            if is_new:
                await discard(daemon, file)
            raise
    address = await daemon.address_of(room.record)
    warning = daemon.embedded_relay.warning if listener.get("mqtt") else None
    if moved and before and _has_broker(before) and not address.mqtt:
        warning = "the new relay has no broker, so guests who came by MQTT need another way to it"
    if handovers:
        await daemon.retire(file)
        await daemon.finish_sending(*daemon.family(file), patience=30, with_files=True)
        if problem := next((each.problem for each in handovers if each.problem), None):
            raise TailroomError(problem, "move_unfinished")
    guests_follow = all(each.guests_follow for each in handovers) if handovers else None
    header, *others = room.style.header.split("\n")
    url, alternates = _first_and_others(address)
    found = await room.mount.promptly(lambda: style_sync.names_in(file, room.style))
    return requests.Hosted(
        record.label,
        file,
        moved,
        url,
        alternates,
        warning,
        header or None,
        found,
        others,
        guests_follow,
    )


async def _settled(room: ServedRoom) -> None:
    await room.started.wait()
    if room.runner.problem:
        raise room.runner.problem
    await room.sync_access()
    await room.sync_style()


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
    await ChatMount(file).promptly(lambda: attachment_store.prune(file))
    return enroll.new_record(file, label)


def _has_broker(record: Record) -> bool:
    return bool((record.relay or home.load(paths.hosting_settings()) or {}).get("mqtt"))


def _for_browsers(address: frames.Address) -> frames.Address:
    return frames.Address([url for url in address.urls if url.startswith("http")])


def _first_and_others(address: frames.Address) -> tuple[str | None, list[str]]:
    return next(iter(address.urls), None), address.urls[1:]


async def sync_access(daemon: Daemon, request: requests.SyncAccess) -> None:
    room = daemon.room(request.file)
    await room.sync_access()
    if request.allowing:
        await _allow_anew(room, request.allowing)


async def _allow_anew(room: ServedRoom, name: str) -> None:
    """If another owner's earlier denial has just undone this allow, repeats it on the relay."""
    if names.fold(name) in room.record.vetoes and not _is_admitted(room, name):
        await room.call(calls.Decide(name, True))
        await room.sync_access()


def _is_admitted(room: ServedRoom, name: str) -> bool:
    return names.fold(name) in map(names.fold, room.record.admitted)


async def invite(daemon: Daemon, request: requests.MakeInvitation) -> requests.Invitation:
    room, name, kind = daemon.room(request.file), request.name, request.kind
    if room.record.options.smalltoak_url:
        raise TailroomError("a smalltoak server has no invites; share its token", "forbidden")
    room = daemon.room(room.record.parent or request.file)
    chat = room.record.file
    permissions = await room.mount.promptly(lambda: Permissions(chat))
    permissions.check_is_owner("invite")
    permissions.check_invitable(name, request.owner)
    grant = calls.Invite(
        name, kind, request.lifetime, request.read_only, request.human, request.owner
    )
    grant.check()
    if kind == "web" and not _for_browsers(await daemon.address_of(room.record)).urls:
        raise TailroomError(
            "the relay has no address that a browser can open; give it one with --listen HOST:PORT "
            f"or --advertise URL, or run `tailroom web {room.record.label}` on this machine",
            "usage",
        )
    if room.record.host_token:
        await room.mount.promptly(lambda: identity.check(chat))
        if names.fold(name) != names.fold(permissions.owner):
            await room.mount.promptly(lambda: host_access.decide(chat, name, True, joins=False))
        if request.owner:
            has_owners = {"has_owners": True}
            room_record.update(chat, lambda stored: stored.options.update(has_owners))
        await room.sync_access()
        await _allow_anew(room, name)
    # First, so that a failure here ends no token that is in use.
    api = await room.call(calls.DescribeApi()) if kind == "token" else None
    secret = await room.call(grant)
    address = await daemon.address_of(room.record)
    shown = _for_browsers(address) if kind == "web" else address
    made = requests.Invitation(room.record.label, name, *_first_and_others(shown))
    if api:
        made.uid, made.token = room.record.uid, secret
        made.certificate, made.head = api.certificate, api.head
    elif kind == "web":
        made.uid, made.secret, made.fingerprint = room.record.uid, secret, address.fingerprint
    else:
        address.mqtt = broker_url.for_invite(address.mqtt, request.mqtt_password)
        made.invite = invites.encode(invites.InviteCode(address, room.record.uid, secret))
        made.replaces_seat = any(each.seated and each.name == name for each in room.members)
    return made
