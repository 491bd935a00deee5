"""The sub-room files that this home made. Only those are ever mirrored.

A peer chooses a sub-room's label, and anything can write the list beside the chat. If either could
name a file that exists, it could have that file published.
"""

import contextlib
import os

from tailroom import names
from tailroom.files import access_list, subroom_list
from tailroom.platform import locks, real_paths
from tailroom.protocol import tokens
from tailroom.state import home, paths, room_record, sandbox
from tailroom.state.room_record import Record


def is_label(text: str) -> bool:
    return text == names.safe_label(text.lower())


def owned(chat: str, parent: Record | None) -> dict[str, str]:
    """Files by label. Those of a local chat are shared with it, but those of another room never."""
    rooms = _load(chat)
    local = {} if parent and parent.is_guest else rooms.get("", {})
    return local | rooms.get(parent.uid if parent else "", {})


def ensure(chat: str, parent: Record | None, label: str) -> str:
    """The sub-room's file, made if need be, with a record that holds the parent's credentials."""
    if parent and parent.uid:
        sandbox.refuse("opening a sub-room of a shared room")
    # One that a sandboxed command makes stays local, even if the chat is hosted later.
    file = _create(chat, label) if sandbox.is_inside() else _own(chat, parent, label)
    if not (parent and parent.is_guest):
        # For other tools, which look for a list beside each file.
        with contextlib.suppress(OSError):
            real_paths.link(
                os.path.basename(access_list.list_path(chat)), access_list.list_path(file)
            )
    return file


def _own(chat: str, parent: Record | None, label: str) -> str:
    with locks.Lock(paths.subroom_files_lock(chat)):
        file = owned(chat, parent).get(label) or _create(chat, label)
        rooms, uid = _load(chat), parent.uid if parent else ""
        if label not in rooms.setdefault(uid, {}):
            rooms.get("", {}).pop(label, None)
            rooms[uid][label] = file
            home.save(paths.subroom_files(chat), {"rooms": rooms}, durable=True)
        if parent and parent.uid:
            _inherit(file, parent, label)
    return file


def every(chat: str) -> list[str]:
    return [file for files in _load(chat).values() for file in files.values()]


def rename(chat: str, new_paths: dict[str, str]) -> None:
    rooms = {
        uid: {label: new_paths[file] for label, file in files.items()}
        for uid, files in _load(chat).items()
    }
    home.save(paths.subroom_files(chat), {"rooms": rooms}, durable=True)


def credentials(record: Record) -> dict[str, object]:
    shared = ("relay", "relay_key", "host_token", "seats", "foreground")
    return {key: getattr(record, key) for key in shared}


def _inherit(file: str, parent: Record, label: str) -> None:
    record = room_record.load(file)
    if record is None:
        own = {
            "file": file,
            "label": room_record.free_label(names.sub_id(parent.label, label)),
            "uid": tokens.sub_room(parent.uid, label),
            "parent": parent.file,
            "options": {"sub_label": label},
        }
        Record.of(own | credentials(parent)).save()
    elif record.parent == parent.file:
        room_record.update(file, lambda stored: vars(stored).update(credentials(parent)))


def _create(chat: str, label: str) -> str:
    base, suffix = os.path.splitext(chat)
    for variant in names.variants(label):
        file = f"{base}{subroom_list.INFIX}{variant}{suffix}"
        if not room_record.load(file) and not access_list.has_ended(file):
            with contextlib.suppress(FileExistsError), open(file, "x", opener=real_paths.open_file):
                break
    return file


def _load(chat: str) -> dict[str, dict[str, str]]:
    return home.cached(paths.subroom_files(chat), "rooms", {})
