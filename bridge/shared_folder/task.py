"""Carries a room through its shared folder, if it has one."""

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.state import room_record


async def sync_through_folder(daemon: Daemon, room: ServedRoom) -> None:
    room.save_state({"by_folder": None})
    top = (room.record.parent and room_record.load(room.record.parent)) or room.record
    if room.link and (shared := top.options.folder):
        from tailroom.bridge.shared_folder.sync_loop import SyncLoop

        await SyncLoop(daemon, room, shared).run()
