"""Sends the access list beside a file to the relay."""

import contextlib
import os

from tailroom.bridge.transport.link import Link
from tailroom.errors import TailroomError
from tailroom.files import access_list, identity
from tailroom.protocol import calls
from tailroom.state import room_record
from tailroom.state.room_record import Record


def note_access(chat: str) -> tuple[Record, access_list.AccessList | None]:
    """Remembers who was removed, so that it holds even if the list is rolled back."""
    try:
        identity.check(chat)
        listed = access_list.load(chat)
        with contextlib.suppress(OSError):
            access_list.note_edits(chat)
    except (TailroomError, OSError):
        listed = None  # A list that cannot be read changes no seat.

    def note(record: Record) -> None:
        if listed:
            record.note(listed.verdicts())

    return room_record.update(chat, note), listed


async def create_room(link: Link, record: Record, owner: str, key: str) -> bool:
    """Returns whether the relay had it already."""
    suffix = os.path.splitext(record.file)[1]
    return await link.call(calls.Create(record.label, suffix, owner, key, token=record.host_token))


async def send_policy(link: Link, record: Record, listed: access_list.AccessList | None) -> None:
    """Tells the relay who is allowed. A relay that has lost the room gets it again."""
    owner = listed.owner if listed else record.options.owner
    denied = [name for name, allowed in listed.verdicts().items() if not allowed] if listed else []
    policy = calls.Policy(owner, record.admitted, denied, record.removals, token=record.host_token)
    try:
        await link.call(policy)
    except TailroomError as error:
        if error.code != "unknown_room":
            raise
        await create_room(link, record, owner, record.relay_key)
        await link.call(policy)
