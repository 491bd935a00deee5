"""Whether a file is a room's own chat: by its folder, by its inode, or by its first messages."""

from __future__ import annotations

import os

from xxhash import xxh3_64_intdigest

from tailroom.chat import messages
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.platform import system
from tailroom.state import home, paths, places, room_record

_MARKS, _FILES = 8, 8
# The bytes that marks are taken from, and those at each end of a file in which they are sought.
_OPENING, _REACH = 8 << 10, 64 << 10


def marks(path: str) -> list[int]:
    return _keys(path, _OPENING, foot=False)[:_MARKS]


def has_marks(path: str, wanted: list[int]) -> bool:
    """Whether the file is an earlier or later version of the chat that they were taken from."""
    found = set(_keys(path, _REACH, foot=True)) if wanted else set()
    return 2 * len(found.intersection(wanted)) > min(len(found), len(set(wanted)))


def _keys(path: str, reach: int, foot: bool) -> list[int]:
    """Of signed messages only, since many chats open with the same title."""
    try:
        with ChatFile(path) as file:
            end = file.line_start(file.size)
            stop = file.line_start(min(end, reach))
            start = max(stop, file.line_start(end - reach)) if foot else end
            texts = (file.read(0, stop), file.read(max(start, end - 2 * reach), end))
            found = [
                message
                for text in texts
                for message in messages.group(messages.parse(text, file.style.grammar))
            ]
    except (TailroomError, OSError):
        return []
    return [
        xxh3_64_intdigest(b"".join(each.raw.encode(errors="replace").split()))
        for each in found
        if each.header
    ]


def is_in_its_folder(chat: str) -> bool:
    """False if the folder that held the chat is gone, or another has taken its path."""
    found = system.identity(os.path.dirname(chat))
    return found == places.load(chat).get("folder", found)


def problem(chat: str) -> TailroomError | None:
    """Why whatever is at a mirrored chat's path must be neither published nor written to."""
    folder = os.path.dirname(chat)
    if is_in_its_folder(chat) or folder == os.path.realpath(paths.mirrors()):
        return None
    found, wanted = system.identity(folder), places.load(chat).get("marks", [])
    # A mount that tells no birth times may number its folders anew each time.
    is_unknown = bool(found) and not found[1] and not wanted
    if is_unknown or (os.path.exists(chat) and has_marks(chat, wanted)):
        return None
    room = record.label if (record := room_record.load(chat)) else chat
    cause = (
        f"{folder} is not the folder that held the room {room}, and its chat is not there, so "
        "nothing in it is published"
        if found
        else f"{folder} is gone"
    )
    return TailroomError(
        f"{cause}; run `tailroom move {room} PATH` to say where the chat is or should be made "
        f"again, or `tailroom leave {room}`",
        "misplaced",
    )


def link_problem(chat: str) -> TailroomError:
    return TailroomError(
        f"{chat} has become a link to another file, which is not published; remove the link to get "
        "the chat back",
        "not_a_file",
    )


def check(chat: str) -> None:
    if error := problem(chat):
        raise error


def note(chat: str) -> None:
    """Remembers the chat as it is now. The caller knows that it is the room's."""
    place = places.load(chat)
    new: places.Place = {"home": place.get("home", home.root())}
    if folder := system.identity(os.path.dirname(chat)):
        new["folder"] = folder
    if (file := system.identity(chat)) and not os.path.islink(chat):
        others = [each for each in place.get("files", []) if each != file]
        new["files"] = [*others, file][-_FILES:]
        new["marks"] = marks(chat) or place.get("marks", [])
    places.update(chat, new)


def search(chat: str) -> str | None:
    """Where a chat is now, if a folder above it was renamed or it came along with this home."""
    place = places.load(chat)
    old_rooms = os.path.join(os.path.realpath(place.get("home", home.root())), "rooms")
    rooms = os.path.realpath(paths.mirrors())
    if os.path.dirname(chat) == old_rooms != rooms:
        return os.path.join(rooms, os.path.basename(chat))
    if not problem(chat):
        return None
    above, below = os.path.split(chat)
    while above != os.path.dirname(above):
        above, name = os.path.split(above)
        for sibling in home.entries(above) if os.access(above, os.R_OK) else ():
            found = os.path.join(above, sibling, below)
            if system.identity(os.path.dirname(found)) == place["folder"]:
                return os.path.realpath(found)
        below = os.path.join(name, below)
    return None


class Origin:
    """The room that an unmirrored file came from.

    `how` is "folder" if the room's folder has moved, and "renamed" if its file has. A copy is
    "heir" if the room has no file left or the home was copied too, and otherwise "copy". A "link"
    is what the link by which the room was hosted leads to now.
    """

    def __init__(self, path: str, record: room_record.Record, how: str) -> None:
        self.path, self.record, self.how = path, record, how

    def __str__(self) -> str:
        from shlex import quote

        room = self.record.label
        what = {
            "copy": f"is a copy of the file of the room {room}, {self.record.file}",
            "link": f"is not the file that was hosted as the room {room}, {self.record.file}",
        }.get(self.how, f"was the file of the room {room}, as {self.record.file}")
        return (
            f"{self.path} {what}, and nothing written in it reaches that room; `tailroom move "
            f"{room} {quote(self.path)}` makes it the room's file"
        )


def origin(path: str, by_text: bool = True) -> Origin | None:
    """For a path with no record. Without `by_text` the file is not read."""
    known = list(places.survey())
    if not known:
        return None
    folder, file = system.identity(os.path.dirname(path)), system.identity(path)
    keys: set[int] | None = None
    found = {}
    for place in known:
        chat, wanted = place["chat"], place.get("marks", [])
        has_name = os.path.basename(chat) == os.path.basename(path)
        if has_name and place["folder"] == folder and folder[1] and problem(chat):
            found["folder"] = chat
        elif file in place.get("files", ()) and file[1]:
            found["renamed"] = chat
        elif os.path.realpath(place.get("link", chat)) == path:
            found["link"] = chat
        elif by_text and wanted:
            keys = set(_keys(path, _REACH, foot=True)) if keys is None else keys
            if not keys.isdisjoint(wanted) and has_marks(path, wanted):
                is_left = place["home"] != home.root() or problem(chat)
                found["heir" if is_left else "copy"] = chat
    for how in ("folder", "renamed", "heir", "link", "copy"):
        if how in found and (record := room_record.load(found[how])):
            return Origin(path, record, how)
    return None
