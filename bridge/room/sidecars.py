"""Carrying the access list and the end marker between a file's folder and the relay."""

import contextlib
import os

from tailroom.bridge.transport.link import Link
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.state import home, room_record
from tailroom.state.room_record import Record


def stamp(chat: str) -> tuple[object, bool]:
    """Changes whenever a sidecar does."""
    listed = None
    with contextlib.suppress(OSError):
        found = os.stat(access_list.list_path(chat))
        listed = (found.st_ino, found.st_size, found.st_mtime_ns)
    return listed, os.access(access_list.end_path(chat), os.F_OK)


def note_access(chat: str) -> tuple[Record, access_list.AccessList | None]:
    """Remembers who was removed, so that it holds even if the list is rolled back."""
    try:
        listed = access_list.load(chat)
    except (TailroomError, OSError):
        listed = None  # A list that cannot be read changes no seat.

    def note(record: Record) -> None:
        if listed:
            record.note(listed)

    return room_record.update(chat, note), listed


async def create_room(link: Link, record: Record, owner: str, key: str) -> bool:
    """Returns whether the relay had it already."""
    about = {"label": record.label, "suffix": os.path.splitext(record.file)[1], "owner": owner}
    return bool(await link.call("create", token=record.host_token, key=key, **about))


async def send_policy(link: Link, record: Record, listed: access_list.AccessList | None) -> None:
    """Tells the relay who is allowed. A relay that has lost the room gets it again."""
    token = record.host_token
    owner = listed.owner if listed else record.options["owner"]
    denied = [name for name, allowed in listed.verdicts().items() if not allowed] if listed else []
    policy = {
        "owner": owner,
        "allowed": record.admitted,
        "denied": denied,
        "removals": record.removals,
    }
    try:
        await link.call("policy", token=token, **policy)
    except TailroomError as error:
        if error.code != "unknown_room":
            raise
        await create_room(link, record, owner, record.relay_key)
        await link.call("policy", token=token, **policy)


class Ending:
    """The end marker crosses only after the lines that were written before it."""

    def __init__(self, record: Record) -> None:
        self._chat = record.file
        self._is_host = bool(record.host_token)
        # What the file's folder and the relay last agreed on.
        self._agreed = bool(record.options.get("ended"))
        self.on_relay: bool | None = None
        self.is_due = False

    def settle(self) -> bool | None:
        """Applies the relay's word here. Returns what the relay should be told, if anything."""
        here, there = access_list.has_ended(self._chat), self.on_relay
        self.is_due = False
        if there is None:
            return None
        if self._is_host and here != there and (here or self._agreed):
            return here
        if there != self._agreed:
            if there:
                access_list.mark_ended(self._chat)
            else:
                home.remove(access_list.end_path(self._chat))
            room_record.update(self._chat, lambda record: record.options.update(ended=there))
            self._agreed = there
        return None
