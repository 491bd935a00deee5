"""Carries a room through its shared folder, if it has one."""

from tailroom.bridge.attachments.local_files import LocalFiles
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.state import room_record


def shared_folder(room: ServedRoom) -> str:
    top = (room.record.parent and room_record.load(room.record.parent)) or room.record
    return top.options.folder if room.link else ""


async def sync_through_folder(daemon: Daemon, room: ServedRoom, files: LocalFiles) -> None:
    room.save_state({"by_folder": None})
    if shared := shared_folder(room):
        from tailroom.bridge.shared_folder.sync_loop import SyncLoop

        await SyncLoop(daemon, room, shared, files).run()
