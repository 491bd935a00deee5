"""Whether a file is a room's own chat: by its folder, by its inode, or by its first messages."""

from __future__ import annotations

import os

from xxhash import xxh3_64_intdigest

from tailroom.chat import grammar, messages
from tailroom.errors import TailroomError
from tailroom.files.chatfile import ChatFile
from tailroom.platform import disk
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


def is_mostly_in(path: str, chat: str) -> bool:
    """Whether the chat has most of the file's lines. Unlike marks, that needs no headers."""
    from tailroom.chat import diff

    own, chats = ({*diff.keys(b"".join(_ends(each)[0]))} - {diff.BLANK} for each in (path, chat))
    return 2 * len(own & chats) > len(own)


def _keys(path: str, reach: int, foot: bool) -> list[int]:
    """Of signed messages only, since many chats open with the same title."""
    texts, room = _ends(path, reach, foot)
    return [
        xxh3_64_intdigest(b"".join(each.raw.encode(errors="replace").split()))
        for text in texts
        for each in messages.group(messages.parse(text, room))
        if each.header
    ]


def _ends(path: str, reach: int = _REACH, foot: bool = True) -> tuple[list[bytes], grammar.Grammar]:
    try:
        with ChatFile(path) as file:
            end = file.line_start(file.size)
            stop = file.line_start(min(end, reach))
            start = max(stop, file.line_start(end - reach)) if foot else end
            texts = [file.read(0, stop), file.read(max(start, end - 2 * reach), end)]
            return texts, file.style.grammar
    except (TailroomError, OSError):
        return [], grammar.of()


def is_in_its_folder(chat: str) -> bool:
    """False if the folder that held the chat is gone, or another has taken its path."""
    found = disk.identity(os.path.dirname(chat))
    return found == places.load(chat).get("folder", found)


def problem(chat: str) -> TailroomError | None:
    """Why whatever is at a mirrored chat's path must be neither published nor written to."""
    folder = os.path.dirname(chat)
    if is_in_its_folder(chat) or folder == disk.real_path(paths.mirrors()):
        return None
    found, place = disk.identity(folder), places.load(chat)
    wanted = place.get("marks", [])
    # Git removes a folder and makes it again, as branches come and go.
    if found and place.get("repository") and place["repository"] == _repository(chat):
        return None
    # A mount that tells no birth times may number its folders anew each time.
    is_unknown = bool(found) and not found[1] and not wanted
    if is_unknown or (os.path.exists(chat) and has_marks(chat, wanted)):
        return None
    room = record.label if (record := room_record.load(chat)) else chat
    cause = (
        f"{folder} is not the folder that held the room {room}, and lacks its first signed "
        "messages, so nothing in it is published"
        if found
        else f"{folder} is gone"
    )
    if place.get("repository") and place["repository"] == _repository(chat):
        cause += ", and if git has removed it, `mkdir` brings the chat back"
    return TailroomError(
        f"{cause}; run `tailroom move {room} PATH` to say where the chat is or should be made "
        f"again, or `tailroom leave {room}`, or mount it again if it is a share",
        "misplaced",
    )


def keep_folder(chat: str) -> None:
    """Git removes a folder with its last file, as for a branch without it. It sees no empty one."""
    above = folder = os.path.dirname(chat)
    while not os.path.lexists(above):
        above = os.path.dirname(above)
    if above == folder or places.load(chat).get("repository") != (_repository(chat) or None):
        return
    from tailroom.files import git

    doing = git.activity(chat, when := os.stat(above).st_mtime)
    if doing.may_return and not doing.is_locked and not search(chat):
        os.makedirs(folder, exist_ok=True)
        # That is how a bridge knows who took the chat.
        os.utime(folder, (when, when))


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
    if folder := disk.identity(os.path.dirname(chat)):
        new["folder"], new["repository"] = folder, _repository(chat)
    if (file := disk.identity(chat)) and not os.path.islink(chat):
        others = [each for each in place.get("files", []) if each != file]
        new["files"] = [*others, file][-_FILES:]
        new["marks"] = marks(chat) or place.get("marks", [])
    places.update(chat, new)


def _repository(chat: str) -> list[int]:
    from tailroom.files import git

    return disk.identity(folder) if (folder := git.folder_of(chat)) else []


def search(chat: str) -> str | None:
    """Where a chat is now, if a folder above it was renamed or it came along with this home."""
    place = places.load(chat)
    old_rooms = os.path.join(disk.real_path(place.get("home", home.root())), "rooms")
    rooms = disk.real_path(paths.mirrors())
    if os.path.dirname(chat) == old_rooms != rooms:
        return os.path.join(rooms, os.path.basename(chat))
    if not problem(chat):
        return None
    from tailroom.platform import mounts

    (above, below), mounted = os.path.split(chat), dict(mounts.listed())
    while above != os.path.dirname(above):
        above, name = os.path.split(above)
        for sibling in home.entries(above) if os.access(above, os.R_OK) else ():
            found = os.path.join(above, sibling, below)
            # No rename leads into another mount, and that may hang.
            if (
                os.path.join(above, sibling) not in mounted
                and disk.identity(os.path.dirname(found)) == place["folder"]
            ):
                return os.path.realpath(found)
        below = os.path.join(name, below)
    return None


class Origin:
    """The room that an unmirrored file came from.

    `how` is "renamed" if it is the very file. A copy is "heir" if the room's folder is gone or the
    home was copied too, and otherwise "copy". A "link" is what a hosted link leads to now.
    """

    def __init__(self, path: str, record: room_record.Record, how: str) -> None:
        self.path, self.record, self.how = path, record, how

    def __str__(self) -> str:
        from tailroom.platform import quoting

        room = self.record.label
        what = {
            "copy": f"is a copy of the file of the room {room}, {self.record.file}",
            "link": f"is not the file that was hosted as the room {room}, {self.record.file}",
        }.get(self.how, f"was the file of the room {room}, as {self.record.file}")
        return (
            f"{self.path} {what}, and nothing written in it reaches that room; `tailroom move "
            f"{room} {quoting.quote(self.path)}` makes it the room's file"
        )


def in_moved_folder(path: str) -> room_record.Record | None:
    """The room whose folder has moved, if that has put its file at this path. Cheap if none."""
    folder, name = os.path.split(path)
    for place in places.survey():
        is_like = os.path.basename(place["chat"]) == name and os.path.isdir(folder)
        if is_like and os.stat(folder).st_ino == place["folder"][0]:
            is_sure = place["folder"][1] or has_marks(path, place.get("marks", []))
            if is_sure and disk.identity(folder) == place["folder"] and problem(place["chat"]):
                return room_record.load(place["chat"])
    return None


def origin(path: str) -> Origin | None:
    """For a path with no record."""
    if record := in_moved_folder(path):
        return Origin(path, record, "renamed")
    known = list(places.survey())
    if not known:
        return None
    from tailroom.platform import mounts

    file, table = disk.identity(path), mounts.listed()
    is_local = not mounts.is_remote(path, table)
    keys: set[int] | None = None
    found = {}
    for place in known:
        chat, wanted = place["chat"], place.get("marks", [])
        if file in place.get("files", ()) and file[1]:
            found["renamed"] = chat
        elif is_local and "link" not in place and mounts.is_remote(chat, table):
            continue  # It may hang.
        elif os.path.realpath(place.get("link", chat)) == path:
            found["link"] = chat
        elif wanted:
            keys = set(_keys(path, _REACH, foot=True)) if keys is None else keys
            if not keys.isdisjoint(wanted) and has_marks(path, wanted):
                is_left = place["home"] != home.root() or problem(chat)
                found["heir" if is_left else "copy"] = chat
    for how in ("renamed", "heir", "link", "copy"):
        if how in found and (record := room_record.load(found[how])):
            return Origin(path, record, how)
    return None
