"""What the background process last knew of a room's link, for commands to read without it."""

from __future__ import annotations

import os

from tailroom.state import home

CONNECTING = "connecting"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Required, TypedDict

    # The JSON of frames.Member and frames.RoomInfo, which hooks read without importing msgspec.
    class MemberJson(TypedDict, total=False):
        name: Required[str]
        guest: bool
        allowed: bool
        seated: bool
        online: bool
        read_only: bool
        human: bool
        fileless: bool
        owner: bool

    class InfoJson(TypedDict, total=False):
        owner: str
        members: list[MemberJson]
        settings: dict[str, object]
        cards: dict[str, dict[str, object]]
        claims: list[tuple[str, str, float]]

    class Outage(TypedDict):
        why: str
        since: str

    class LinkStatus(TypedDict, total=False):
        info: InfoJson
        # The names of this machine's seats that still hold.
        seats: list[str]
        # The seconds by which the relay's clock is ahead of this machine's.
        ahead: int
        # Set while the relay is out of reach, and while a shared folder carries the room instead.
        down: Outage | None
        by_folder: bool | None


def path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), "link.json")


def load(chat: str) -> LinkStatus:
    return home.load_cache(path(chat))


def save(chat: str, status: LinkStatus) -> None:
    home.save(path(chat), {key: value for key, value in status.items() if value is not None})
