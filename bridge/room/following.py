"""After a room's move: a guest goes to its new relay, and the host looks after the old ones."""

import asyncio

import msgspec
import tenacity

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room import handover, old_relay
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.mqtt import broker_url
from tailroom.protocol import frames
from tailroom.state import pending_deletes, room_record
from tailroom.state.room_record import Record


async def follow_moves(daemon: Daemon, room: ServedRoom) -> None:
    if room.record.parent:
        return
    if room.record.is_guest:
        # Not a task of the room's, since it ends them all.
        room.on_moved = lambda address: daemon.tasks.start(_go(daemon, room, address))
    elif room.record.has_seats_to_give:
        await _tend_former_relays(daemon, room)


def checked(told: frames.Address, known: frames.Address) -> frames.Address:
    """The address that a relay told, without local sockets, and no password for a new broker."""
    schemes: tuple[str, ...] = ("https://", "http://")
    if any(url.startswith("unix:") for url in known.urls):
        schemes += ("unix:",)
    urls = [url for url in told.urls if url.startswith(schemes)]
    try:
        is_same_broker = broker_url.for_invite(known.mqtt, False) == told.mqtt
        broker_url.for_invite(told.mqtt, False)
    except ValueError:
        raise TailroomError("the room's new address is not valid", "bad_frame") from None
    if not (urls or told.mqtt):
        raise TailroomError(
            "the room has moved to a relay that this machine cannot reach", "unreachable"
        )
    return frames.Address(urls, told.fingerprint, known.mqtt if is_same_broker else told.mqtt)


async def _go(daemon: Daemon, room: ServedRoom, told: frames.Address) -> None:
    async with daemon.changing:
        if daemon.rooms.get(room.record.file) is not room:
            return
        try:
            relay = msgspec.to_builtins(checked(told, old_relay.address_in(room.record)))
            _check_is_free(room.record, relay)
            record = room_record.update(
                room.record.file, lambda stored: setattr(stored, "relay", relay)
            )
        except (TailroomError, OSError) as error:
            room.cannot_follow = error
        else:
            await daemon.serve(record)


def _check_is_free(record: Record, relay: "room_record.RelayAddress") -> None:
    place = record.uid, room_record.relay_identity(relay)
    for other in room_record.survey()[0]:
        if (other.uid, room_record.relay_identity(other.relay)) == place:
            raise TailroomError(
                f"the room has moved, and {other.file} mirrors it there; `tailroom leave "
                f"{record.label}`",
                "already_mirrored",
            )


async def _tend_former_relays(daemon: Daemon, room: ServedRoom) -> None:
    changed, known = asyncio.Event(), _rights(room)

    def notice() -> None:
        if room.record.options.former_relays and _rights(room) != known:
            changed.set()

    room.listeners.append(notice)
    while True:
        known = _rights(room)
        changed.clear()
        async with asyncio.TaskGroup() as group:
            relays = [relay for relay, _ in handover.former(room.record)]
            tellings = [group.create_task(_tell(daemon, room, relay)) for relay in relays]
            await changed.wait()
            for each in tellings:
                each.cancel()


def _rights(room: ServedRoom) -> object:
    record = room.record
    seated = [each.name for each in room.members if each.seated]
    return seated, record.removals, record.vetoes, record.options.former_relays


def _lacks_seats_of(daemon: Daemon, now: Record, relay: "room_record.RelayAddress | None") -> bool:
    """Whether the seats that the room had on that relay are in a copy yet to be carried over."""
    carried = [each.old for each in daemon.handovers(now) if each.guests_follow]
    return any(
        room_record.is_same_relay(earlier, relay)
        for old in pending_deletes.of_file(now.file)
        if not any(pending_deletes.is_same_copy(old, each) for each in carried)
        for earlier in (old.relay, *(each for each, _ in handover.former(old)))
    )


@tenacity.retry(
    retry=tenacity.retry_if_exception_type((OSError, TailroomError)),
    wait=tenacity.wait_exponential(0.1, max=60),
)
async def _tell(daemon: Daemon, room: ServedRoom, relay: "room_record.RelayAddress | None") -> None:
    """This also keeps the relay in this home running, for guests who have yet to wake."""
    old = Record.of(room.record.to_json() | {"relay": relay})
    async with old_relay.reach(old, daemon.dial_for(old)) as reached:
        if _lacks_seats_of(daemon, room.record, relay):
            raise ConnectionError("it would take the seats that are on their way for revoked")
        await room.sync_access()
        await handover.forward(reached, room, await daemon.address_of(room.record))
