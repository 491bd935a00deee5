"""Carries a room through its shared folder, if it has one."""

from tailroom.bridge.daemon import Daemon, feature
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.state import room_record


@feature
async def folder(daemon: Daemon, room: ServedRoom) -> None:
    room.save_state(by_folder=None)
    ruling = (room.record.parent and room_record.load(room.record.parent)) or room.record
    if room.link and (shared := ruling.options.get("folder")):
        from tailroom.bridge.shared_folder.sync_loop import Carrier

        await Carrier(daemon, room, shared).run()
