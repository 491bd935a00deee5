"""What tells a mirrored chat from another file at its path, and finds it under another path."""

from __future__ import annotations

import os

from tailroom.platform import disk, locks
from tailroom.state import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypedDict

    class Place(TypedDict, total=False):
        chat: str
        # As `disk.identity` gives them: its folder, any `.git`, and the last files at its path.
        folder: list[int]
        repository: list[int]
        files: list[list[int]]
        # The keys of its first messages.
        marks: list[int]
        # The home that it was first served from, and the link by which it was hosted.
        home: str
        link: str

    class _Forward(TypedDict, total=False):
        to: str
        # The identity of a file that the room has left behind.
        left: list[int]


_PLACE, _FORWARD = "place.json", "moved.json"


def load(chat: str) -> Place:
    return _load(home.state_folder(chat))


def _load(folder: str) -> Place:
    return home.load_cache(os.path.join(folder, _PLACE))


def update(chat: str, changes: Place) -> None:
    folder = home.state_folder(chat)
    with locks.Lock(os.path.join(folder, "place.lock")):
        if (new := (old := load(chat)) | changes | {"chat": chat}) != old:
            end_forwarding(chat)
            home.save(os.path.join(folder, _PLACE), new)


def forget(chat: str) -> None:
    home.remove(os.path.join(home.state_folder(chat), _PLACE))


def survey() -> Iterator[Place]:
    for name in home.entries(home.path("files")):
        if os.path.isdir(folder := home.path("files", name)) and "folder" in (
            place := _load(folder)
        ):
            yield place


def moved_to(chat: str) -> str:
    """Where the chat is now: `chat` itself, unless its room has moved and no new file is there."""
    seen = set()
    while chat not in seen:
        seen.add(chat)
        note: _Forward = home.load_cache(os.path.join(home.state_folder(chat), _FORWARD))
        if note and disk.identity(chat) in ([], note.get("left")):
            chat = note.get("to", chat)
    return chat


def end_forwarding(chat: str) -> None:
    """Another chat has come to a path that a room has left."""
    home.remove(os.path.join(home.state_folder(chat), _FORWARD))


def move_state(old: str, new: str) -> None:
    """Files all that this home knows of a chat under its new path, in one rename."""
    import shutil

    source, target = home.make(home.state_folder(old)), home.state_folder(new)
    # A reader may have come to the new path first.
    shutil.rmtree(target, ignore_errors=True)
    end_forwarding(old)
    disk.rename(source, target)
    home.save(os.path.join(source, _FORWARD), {"to": new, "left": disk.identity(old)})
