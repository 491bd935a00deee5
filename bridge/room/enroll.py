"""Putting a room on a relay that is not this home's own."""

import os

import msgspec

from tailroom import names
from tailroom.bridge.room.access_sync import creation
from tailroom.bridge.transport.link import call_once
from tailroom.protocol import tokens
from tailroom.protocol.invites import RelayKey
from tailroom.state import pending_deletes, room_record
from tailroom.state.room_record import Record


def new_record(file: str, label: str) -> Record:
    token = tokens.new_host()
    label = room_record.free_label(names.safe_label(label))
    return Record(file, label, tokens.room_of(token), token)


async def enroll(record: Record, owner: str, key: RelayKey) -> None:
    """Points the record at the relay, once that has accepted the key."""
    address = msgspec.to_builtins(key.address)
    was_there = await call_once(key.address, creation(record, owner, key.secret))
    record.relay, record.relay_key = address, key.secret
    # A relay that has the room already is the old one under another address, unless the room is
    # moving back. Saving now keeps the caller from deleting the room there as an old copy.
    if was_there and not os.path.exists(pending_deletes.path(record)):
        record.save()
