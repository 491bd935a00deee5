"""Merges the access list beside a file with the relay's."""

import os

from tailroom.bridge.transport.link import Link
from tailroom.errors import TailroomError
from tailroom.protocol import calls
from tailroom.protocol.access import Access
from tailroom.state import host_access
from tailroom.state.room_record import Record


def creation(record: Record, owner: str, key: str) -> calls.Create:
    suffix = os.path.splitext(record.file)[1]
    return calls.Create(record.label, suffix, owner, key, token=record.host_token)


async def exchange(link: Link, record: Record, owner: str) -> Access:
    """Gives both sides merged. A relay that has lost the room gets it again."""
    policy = calls.Policy(owner, host_access.of_record(record), token=record.host_token)
    try:
        return await link.call(policy)
    except TailroomError as error:
        if error.code != "unknown_room":
            raise
        await link.call(creation(record, owner, record.relay_key))
        return await link.call(policy)
