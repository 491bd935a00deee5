"""`bridge`."""

import asyncio
import os
import sys
from argparse import ArgumentParser, Namespace

import msgspec

from tailroom import names
from tailroom.cli import output
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.join.agents.instructions import MOVED
from tailroom.protocol import invites
from tailroom.state import home, pending_deletes, room_record
from tailroom.state.room_record import Record


def bridge_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="the room's id (default: the file's name)"
    )
    parser.add_argument("file", metavar="FILE", help="the chat; with no relay it is only healed")
    through = parser.add_mutually_exclusive_group()
    through.add_argument(
        "--relay", metavar="KEY", help="host the file on this relay (-: $TAILROOM_RELAY_KEY)"
    )
    through.add_argument(
        "--smalltoak-url", metavar="URL", help="mirror through this server, with SMALLTOAK_TOKEN"
    )
    parser.add_argument("--cert-file", metavar="FILE", help="a PEM certificate to trust")


def bridge(args: Namespace) -> None:
    file = home.real_path(args.file)
    if args.cert_file and not args.smalltoak_url:
        # aiohttp reads the trust store as it is imported.
        with open(args.cert_file):
            os.environ["SSL_CERT_FILE"] = args.cert_file
    from tailroom.bridge import main

    record = room_record.load(file)
    if record and (not record.foreground or control.is_running(record)):
        raise _second_bridge(file)
    label = args.id or (record.label if record else os.path.splitext(os.path.basename(file))[0])
    if args.relay:
        record = asyncio.run(_on_relay(record, file, label, invites.decode_key(args.relay)))
    elif args.smalltoak_url:
        record = asyncio.run(_on_smalltoak(record, file, label, args))
    elif record is None:
        record = Record({"file": file, "label": room_record.free_label(names.safe_label(label))})
    moved = f" {MOVED}" if _keep(record) and record.relay else ""
    print(f"{_doing(record)}{moved} Ctrl-C stops.", file=sys.stderr, flush=True)
    if not main.run(record):
        raise _second_bridge(file)


def _keep(record: Record) -> bool:
    """Saves the record. Returns whether the room has left a relay."""
    old = room_record.load(record.file)
    has_left = pending_deletes.note(old, record)
    if old and old.uid != record.uid:
        room_record.delete(record.file)
    record.foreground = True
    record.save()
    return has_left


def _doing(record: Record) -> str:
    if url := record.options.smalltoak_url:
        return f"Mirroring {record.file} through {url}."
    if record.relay:
        return f"Hosting {record.file}. To invite: tailroom invite {record.label} NAME."
    return f"Healing {record.file}."


def _fresh(old: Record | None, file: str, label: str) -> Record:
    from tailroom.bridge.room.enroll import new_record

    record = new_record(file, label)
    if old and old.label.lower() == names.safe_label(label).lower():
        record.label = old.label
    return record


async def _on_relay(old: Record | None, file: str, label: str, key: invites.RelayKey) -> Record:
    from tailroom.bridge.room.enroll import enrol

    record = old if old and old.relay else _fresh(old, file, label)
    with open(file, "ab"):
        owner = record.options.owner = access_list.change(file, {}, None, record.admitted).owner
    # A room that is on the relay already starts even while the relay is away.
    if (record.relay_key, record.relay) != (key.secret, msgspec.to_builtins(key.address)):
        await enrol(record, owner, key)
    return record


async def _on_smalltoak(old: Record | None, file: str, label: str, args: Namespace) -> Record:
    from tailroom.bridge.smalltoak.adapter import client_for

    url = args.smalltoak_url.rstrip("/")
    if not url.startswith(("http://", "https://")):
        raise TailroomError("--smalltoak-url takes an http:// or https:// URL", "usage")
    known = old.options.smalltoak_room if old else ""
    room = args.id or known or label
    # A server may move. Its ids tell whether it is still the same.
    record = old if old and known == room else _fresh(old, file, label)
    cert_file = args.cert_file or os.environ.get("SMALLTOAK_CERT_FILE", "")
    options = record.options
    options.owner, options.smalltoak_url, options.smalltoak_room = names.OWNER, url, room
    options.cert_file = cert_file and os.path.abspath(cert_file)
    client = client_for(record)
    try:
        await client.latest(1)
    except ConnectionError as error:
        output.warn(f"{error}; still trying")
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
