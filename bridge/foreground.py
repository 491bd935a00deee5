"""One file, served by a process of its own: `tailroom bridge`."""

import asyncio
import os
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from tailroom import names
from tailroom.bridge import main
from tailroom.bridge.room.enroll import enroll, new_record
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import chatfile
from tailroom.join.room import membership
from tailroom.protocol import invites
from tailroom.state import pending_deletes, room_record
from tailroom.state.room_record import Record


class SmalltoakServer(NamedTuple):
    url: str
    room: str | None
    cert_file: str | None
    # Told if the server does not answer yet.
    warn: Callable[[str], None]


def prepare(
    file: str, label: str | None, through: invites.RelayKey | SmalltoakServer | None
) -> Record:
    """The file's record, pointed at the relay or server. With neither, it stays as it was."""
    record = room_record.load(file)
    if record and (not record.foreground or control.is_running(record)):
        raise _second_bridge(file)
    if not record and os.path.exists(file):
        chatfile.check_is_text(file)
    label = label or (record.label if record else os.path.splitext(os.path.basename(file))[0])
    if isinstance(through, SmalltoakServer):
        return asyncio.run(_on_smalltoak(record, file, label, through))
    if through:
        return asyncio.run(_on_relay(record, file, label, through))
    return record or Record(file, room_record.free_label(names.safe_label(label)))


def serve(record: Record) -> None:
    if not main.run(record):
        raise _second_bridge(record.file)


def save(record: Record) -> bool:
    """Saves the record. Returns whether the room has left a relay."""
    old = room_record.load(record.file)
    has_left = pending_deletes.note(old, record)
    if old and old.uid != record.uid:
        room_record.delete(record.file)
    record.foreground = True
    record.save()
    return has_left


def _fresh(old: Record | None, file: str, label: str) -> Record:
    record = new_record(file, label)
    if old and old.label.lower() == names.safe_label(label).lower():
        record.label = old.label
    return record


async def _on_relay(old: Record | None, file: str, label: str, key: invites.RelayKey) -> Record:
    record = old if old and old.relay else _fresh(old, file, label)
    owner = record.options.owner = membership.prepare(file, old)
    # A room that is on the relay already starts even while the relay is away.
    if (record.relay_key, record.relay) != (key.secret, msgspec.to_builtins(key.address)):
        await enroll(record, owner, key)
    return record


async def _on_smalltoak(
    old: Record | None, file: str, label: str, server: SmalltoakServer
) -> Record:
    from tailroom.bridge.smalltoak.adapter import client_for

    url = server.url.rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise TailroomError("--smalltoak-url takes an http:// or https:// URL", "usage")
    known = old.options.smalltoak_room if old else ""
    room = server.room or known or label
    # A server may move. Its ids tell whether it is still the same.
    record = old if old and known == room else _fresh(old, file, label)
    cert_file = server.cert_file or os.environ.get("SMALLTOAK_CERT_FILE", "")
    options = record.options
    options.owner, options.smalltoak_url, options.smalltoak_room = names.OWNER, url, room
    options.cert_file = cert_file and os.path.abspath(cert_file)
    client = client_for(record)
    try:
        await client.latest(1)
    except ConnectionError as error:
        server.warn(f"{error}; still trying")
    finally:
        await client.close()
    with open(file, "ab"):
        return record


def _second_bridge(file: str) -> TailroomError:
    return TailroomError(
        f"another bridge already serves {file}, and two on one file would double its lines; "
        "see `tailroom status`",
        "second_bridge",
    )
