"""`tailroom move`, and what `host` does about a file that came from another room."""

import os

from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import chatfile, identity
from tailroom.join.room import relocation
from tailroom.platform import locks
from tailroom.state import home, paths, places, room_record


def move(old: str, new: str, merge: bool = False) -> None:
    record = room_record.load(old)
    if record and record.foreground and control.is_running(record):
        raise TailroomError(f"`tailroom bridge` serves {old}; stop that first")
    if record and not record.foreground and control.is_running():
        control.start()
        control.call(requests.Move(new, merge, file=old))
        return
    # No background process starts while this is held.
    with locks.Lock(paths.takeover_lock()):
        if places.moved_to(old) != new or old == new:
            relocation.check(old, new, merge)
            relocation.relocate(old, new)


def source(room: str) -> str:
    """A chat that has no room may already be gone from its old path."""
    path = home.real_path(room)
    is_known = os.path.isdir(paths.readers(path)) and places.moved_to(path) == path
    return path if is_known else room_record.resolve(room)


def target(old: str, given: str) -> str:
    path = chatfile.new_path(given)
    is_folder = os.path.isdir(path) or given.endswith(os.sep)
    return os.path.join(path, os.path.basename(old)) if is_folder else path


def before_hosting(file: str, is_named: bool) -> None:
    """Moves a room that has lost its file to this copy. Any other copy needs `--room`."""
    if room_record.load(file):
        identity.check(file)
    elif not is_named and (origin := identity.origin(file)):
        if origin.how != "heir" or origin.record.is_guest or origin.record.parent:
            raise TailroomError(f"{origin}, and `--room ID` hosts it as another room", "moved")
        move(origin.record.file, file)


def note_link(given: str, file: str) -> None:
    if (link := os.path.abspath(os.path.expanduser(given))) != file == os.path.realpath(link):
        places.update(file, {"link": link})
