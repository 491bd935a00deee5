"""Trading an invite for a seat, and choosing the mirror's file."""

import asyncio
import contextlib
import hmac
import os
import re
import secrets
import time

import msgspec
import tenacity

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.handlers.lifecycle import discard
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room import following
from tailroom.bridge.room.chat_mount import ChatMount
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport import race
from tailroom.bridge.transport.link import call_once
from tailroom.bridge.transport.types import Connection
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError, explain
from tailroom.files import chatfile
from tailroom.mqtt import broker_url
from tailroom.platform import disk
from tailroom.protocol import calls, frames, invites, move_calls, style_settings
from tailroom.state import home, link_status, paths, room_record, room_style
from tailroom.state.room_record import Record

_CATCH_UP = 10.0
_MAX_MOVES = 8


async def join(daemon: Daemon, request: requests.Join) -> requests.Joined:
    ticket = invites.decode(request.invite)
    _adopt(ticket.address, request.environment)
    for _ in range(_MAX_MOVES):
        try:
            return await _join(daemon, request, ticket)
        except TailroomError as error:
            if error.code != "moved":
                raise
        asking = move_calls.Whereabouts([ticket.secret], token=ticket.room)
        ticket.address = following.checked(await call_once(ticket.address, asking), ticket.address)
    raise TailroomError("the room's relays lead in a circle; ask for a new invite", "bad_invite")


async def _join(
    daemon: Daemon, request: requests.Join, ticket: invites.InviteCode
) -> requests.Joined:
    file = request.file
    async with daemon.changing, contextlib.AsyncExitStack() as spare:
        record = _existing(ticket)
        # Before the invite is spent.
        if file:
            await ChatMount(file).promptly(lambda: _check_file(record, file, request.merge))
        if record and record.is_guest:
            await daemon.room(record.file).mount.unless_hung(_hold_back_if_denied(daemon, record))
        token = _credential(ticket)
        seat, connection = await _redeem(ticket, token, "folder" in request.options, spare)
        info = seat.info
        if record is None:
            if file:
                await discard(daemon, file)
            record = _new_record(ticket, info, file)
        if record.is_guest:
            record.relay = msgspec.to_builtins(ticket.address)
        record.seats[names.checked(seat.name)] = token
        record.options.update(request.options)
        record.save()
        link_status.save(record.file, {"info": msgspec.to_builtins(info), "seats": [*record.seats]})
        if record.is_guest:
            room_style.set_for_room(record.file, style_settings.read(info.settings))
        room = await daemon.serve(record)
        if record.is_guest and room.require_link().start_with(connection):
            spare.pop_all()
    # Now, so that the folder works even if this is the last that we see of the relay.
    if record.options.folder or "folder_key" in info.cards.get(names.fold(seat.name), {}):
        from tailroom.bridge.shared_folder import key_exchange

        await key_exchange.announce(room)
    human = any(each.human and each.name == seat.name for each in info.members)
    return requests.Joined(record.label, record.file, seat.name, seat.read_only, human)


async def _hold_back_if_denied(daemon: Daemon, record: Record) -> None:
    """What a guest wrote while it was out must not cross with its new seat."""
    rooms = daemon.family(record.file)
    give_up = time.monotonic() + _CATCH_UP
    for room in rooms:
        while _is_unsettled(room) and time.monotonic() < give_up:
            await asyncio.sleep(0.02)
    if daemon.room(record.file).state.get("seats") == []:
        for room in rooms:
            room.runner.step()
            await room.runner.idle()
            room.runner.amend(_hold_unsent)


def _is_unsettled(room: ServedRoom) -> bool:
    """Whether it has yet to learn that its seat is gone, or to read what was written since."""
    if room.state.get("seats") != []:
        return room.problem == "connecting"
    return not room.runner.mirror or room.runner.mirror.is_behind


def _hold_unsent(replica: Replica) -> None:
    rows = [row for row in replica.ledger.unsent() if not row.run.forget]
    why = "it was written while you were out of the room. It stays in this file"
    replica.acknowledge(rows, dict.fromkeys(range(len(rows)), why))


def _adopt(address: frames.Address, environment: dict[str, str]) -> None:
    """This process may have been started from a shell that had none of it."""
    try:
        address.mqtt = broker_url.with_password(address.mqtt, environment)
    except ValueError:
        raise TailroomError("the invite is damaged; ask for a new one", "bad_invite") from None
    proxies = {key: value for key, value in environment.items() if key.lower().endswith("_proxy")}
    if proxies:
        for key in [key for key in os.environ if key.lower().endswith("_proxy")]:
            del os.environ[key]
        os.environ.update(proxies)


def _existing(ticket: invites.InviteCode) -> Record | None:
    """This home's mirror of the room. One on another relay is another room."""
    relay = room_record.relay_identity(msgspec.to_builtins(ticket.address))
    for record in room_record.survey()[0]:
        same_relay = room_record.relay_identity(record.relay) == relay
        if record.uid == ticket.room and (record.host_token or same_relay):
            return record
    return None


def _check_file(record: Record | None, file: str, merge: bool) -> None:
    if record and record.file == file:
        return
    if record:
        raise TailroomError(
            f"this room is already mirrored here, in {record.file}; join without --file",
            "already_mirrored",
        )
    other = room_record.load(file)
    if other and (
        other.host_token or not merge or (other.foreground and control.is_running(other))
    ):
        raise TailroomError(
            f"{file} already belongs to the room {other.label}; choose another --file, or "
            f"`tailroom leave {other.label}` and join with --merge",
            "already_mirrored",
        )
    try:
        os.makedirs(os.path.dirname(file), exist_ok=True)
        has_text = os.path.exists(file) and os.path.getsize(file) > 0
        if os.path.isdir(file) or not os.access(
            file if has_text else os.path.dirname(file), os.W_OK
        ):
            raise PermissionError("it is a folder, or cannot be written")
    except OSError as error:
        raise TailroomError(f"cannot use {file}: {explain(error)}", "bad_file") from None
    if has_text and merge:
        chatfile.check_is_text(file)
    elif has_text:
        raise TailroomError(
            f"{file} already holds text, which joining would publish; add --merge if you mean "
            "that, or choose another --file",
            "file_not_empty",
        )


def _credential(ticket: invites.InviteCode) -> str:
    """The same for each try at one invite from this home, so that a lost reply can be retried."""
    path = paths.join_secret()
    if not (secret := home.cached(path, "secret", "")):
        home.save(path, {"secret": (secret := secrets.token_hex(32))}, durable=True)
    about = msgspec.json.encode([ticket.address.fingerprint, ticket.room, ticket.secret])
    return f"{ticket.room}.{hmac.new(secret.encode(), about, 'sha256').hexdigest()[:40]}"


async def _redeem(
    ticket: invites.InviteCode, token: str, with_folder: bool, spare: contextlib.AsyncExitStack
) -> tuple[calls.Redeemed, Connection]:
    """The connection stays open until `spare` is closed."""
    call = calls.Redeem(ticket.secret, token=token)
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(ConnectionResetError),
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    try:
        reply, connection = await retrying.wraps(_ask)(ticket.address, call, spare)
    except OSError as error:
        raise TailroomError(
            f"the host's relay cannot be reached ({explain(error)}); check that the host is up, "
            "and that this machine can reach one of those addresses. The invite is still good"
            + (". A folder can carry a room only after a join" if with_folder else ""),
            "unreachable",
        ) from None
    if isinstance(reply, frames.Reply) and reply.code:
        raise TailroomError(reply.reason, reply.code)
    return call.parse_reply(getattr(reply, "result", None)), connection


async def _ask(
    address: frames.Address, call: calls.Redeem, spare: contextlib.AsyncExitStack
) -> tuple[frames.Frame, Connection]:
    connection = await race.dial(address)
    spare.push_async_callback(connection.channel.close)
    await connection.channel.send(frames.Call(0, call.op(), call.args()))
    async with asyncio.timeout(20):
        return await connection.channel.receive(), connection


def _new_record(ticket: invites.InviteCode, info: frames.RoomInfo, file: str) -> Record:
    label = room_record.free_label(names.safe_label(info.label))
    return Record(file or mirror_path(label, info.suffix), label, ticket.room)


def mirror_path(label: str, suffix: str) -> str:
    """An unused file in the rooms folder. Both arguments may come from a peer."""
    suffix = suffix if re.fullmatch(r"\.(md|txt|markdown)", suffix) else ".md"
    folder = disk.real_path(home.make(paths.mirrors()))
    stems = (
        each for each in names.variants(names.safe_label(label)) if disk.file_name(each) == each
    )
    choices = (os.path.join(folder, each + suffix) for each in stems)
    return next(path for path in choices if not (os.path.lexists(path) or room_record.load(path)))
