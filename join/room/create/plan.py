"""What a new room is to be, and making its files."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.files import access_list, subroom_list
from tailroom.join.agents.local_model.spawn import DEFAULT_NAME
from tailroom.join.room.create import templates
from tailroom.state import home, room_record


@dataclass
class RoomPlan:
    name: str
    folder: str
    owner: str = names.OWNER
    invitees: list[str] = field(default_factory=list)
    template: str = "blank"
    topic: str = ""
    goal: str = ""
    # Options of `tailroom host`, or None for a room that stays on this machine.
    hosting: list[str] | None = None
    model_url: str = ""
    model: str = ""

    @property
    def label(self) -> str:
        return names.safe_label(self.name)

    @property
    def model_name(self) -> str | None:
        return next((each for each in self.invitees if names.fold(each) == DEFAULT_NAME), None)

    @property
    def agents(self) -> list[str]:
        return [name for name in self.invitees if name not in (self.model_name, self.owner)]

    def create(self) -> str:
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


@contextlib.contextmanager
def removed_unless_hosted(chat: str) -> Iterator[None]:
    """A new room that cannot be hosted is removed, so that the next try gets the same name."""
    try:
        yield
    except TailroomError:
        if not room_record.load(chat):
            os.unlink(chat)
            home.remove(access_list.list_path(chat))
        raise


def _has_a_past(chat: str) -> bool:
    """A deleted room's members, ending or relay must not pass to a new one."""
    sidecars = (
        access_list.list_path(chat),
        access_list.end_path(chat),
        subroom_list.list_path(chat),
    )
    return any(map(os.path.lexists, sidecars)) or room_record.load(chat) is not None
