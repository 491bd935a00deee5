"""Carries a room through its shared folder, if it has one."""

from tailroom import records
from tailroom.bridge.daemon import Daemon, feature
from tailroom.bridge.room import Room


@feature
async def folder(daemon: Daemon, room: Room) -> None:
    room.save_state(by_folder=None)
    ruling = (room.record.parent and records.load(room.record.parent)) or room.record
    if room.link and (shared := ruling.options.get("folder")):
        from tailroom.bridge.folder.carrier import Carrier

        await Carrier(daemon, room, shared).run()
