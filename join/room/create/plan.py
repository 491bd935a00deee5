"""What a new room is to be, and making its files."""

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.files import access_list, subroom_list
from tailroom.join.agents.local_model import spawn
from tailroom.join.room.create import templates
from tailroom.state import home, room_record

_T = TypeVar("_T")


@dataclass
class RoomPlan:
    name: str
    folder: str
    owner: str = names.OWNER
    invitees: list[str] = field(default_factory=list)
    template: str = "blank"
    topic: str = ""
    goal: str = ""
    # Whether it is hosted, and these options of `tailroom host`, each of which implies that.
    host: bool = False
    listen: tuple[str, int] | None = None
    mqtt: str | None = None
    shared_folder: str | None = None
    relay: str | None = None
    model_url: str = ""
    model: str = ""

    def __post_init__(self) -> None:
        self.name = self.name or self.topic or time.strftime("room-%Y-%m-%d")
        self.folder, self.owner = self.folder or home.chats_folder(), self.owner or names.OWNER
        self.invitees = [name for each in self.invitees for name in each.split(",")]
        self.template = self.template or "blank"
        self.host = any([self.host, self.listen, self.mqtt, self.shared_folder, self.relay])

    @property
    def label(self) -> str:
        return names.safe_label(self.name)

    @property
    def model_name(self) -> str | None:
        return next(
            (each for each in self.invitees if names.fold(each) == spawn.DEFAULT_NAME), None
        )

    @property
    def agents(self) -> list[str]:
        return [name for name in self.invitees if name not in (self.model_name, self.owner)]

    def create(self, host: Callable[[str], _T]) -> tuple[str, _T | None, int | None]:
        """The chat's path, what `host` gave if it was due, and the pid of any local model."""
        chat = self._write()
        try:
            hosted = host(chat) if self.host else None
        except TailroomError:
            # It is removed, so that the next try gets the same name.
            if not room_record.load(chat):
                os.unlink(chat)
                home.remove(access_list.list_path(chat))
            raise
        name = self.model_name
        return chat, hosted, spawn.start(chat, name, self.model_url, self.model) if name else None

    def _write(self) -> str:
        """Writes the chat and its access list, and returns its path. No file is overwritten."""
        members = [names.checked(each) for each in (self.owner, *self.invitees)]
        text = templates.opening(self.template, self.label, self.topic, self.goal, members)
        folder = home.real_path(self.folder)
        os.makedirs(folder, exist_ok=True)
        for stem in names.variants(self.label):
            chat = os.path.join(folder, stem + templates.suffix(self.template))
            if not _has_a_past(chat):
                with contextlib.suppress(FileExistsError), open(chat, "xb") as file:
                    file.write(text.encode(errors="replace"))
                    break
        # The person at this machine may step in, even when an agent made the room.
        access_list.change(chat, dict.fromkeys([*members, names.OWNER], True), self.owner)
        return chat


def _has_a_past(chat: str) -> bool:
    """A deleted room's members, ending or relay must not pass to a new one."""
    sidecars = (
        access_list.list_path(chat),
        access_list.end_path(chat),
        subroom_list.list_path(chat),
    )
    return any(map(os.path.lexists, sidecars)) or room_record.load(chat) is not None
