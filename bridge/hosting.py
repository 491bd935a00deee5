"""Sharing a file: what `host` checks and prepares, before the background process takes over."""

import contextlib
import os
from collections.abc import Callable
from typing import NamedTuple

from tailroom import names
from tailroom.chat import grammar
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import chatfile, git
from tailroom.join import finding
from tailroom.join.room import inviting, joining, membership, moving
from tailroom.mqtt import broker_url
from tailroom.platform import disk
from tailroom.state import paths, room_record

_IN_GIT = (
    "{name} is in a git work tree. If it is tracked, each message is an uncommitted change, a "
    "commit holds what guests said, and whatever a merge brings into the file is published. To "
    "keep the room out of git, add `{name}*` to .gitignore"
)


class HostOptions(NamedTuple):
    """The options of `tailroom host`. What is None stays as it is."""

    file: str
    name: str | None
    invite: list[str]
    listen: tuple[str, int] | None = None
    mqtt: str | None = None
    folder: str | None = None
    relay: str | None = None
    room: str | None = None
    header: list[str] | None = None
    advertise: list[str] | None = None
    no_pin: bool = False
    smalltoak: bool | None = None
    with_mqtt_password: bool = False


class Shared(NamedTuple):
    hosted: requests.Hosted
    is_new_file: bool
    invitations: list[requests.Invitation]


def host(wanted: HostOptions, warn: Callable[[str], object]) -> Shared:
    options, file = joining.folder_option(wanted.folder), _chat_for(wanted.file)
    is_new = not os.path.exists(file)
    for name in filter(None, [wanted.name, *wanted.invite]):
        names.checked(name)
    listener = _listener(wanted)
    moving.before_hosting(file, is_named=bool(wanted.room))
    record = room_record.load(file)
    if wanted.relay and listener:
        raise TailroomError(
            "--listen, --advertise and --mqtt belong to the relay; give them to `tailroom relay`",
            "usage",
        )
    key = _resolved(wanted.relay) if wanted.relay else ""
    if wanted.header is not None:
        options["header"] = "\n".join(wanted.header)
        grammar.of(options["header"])
    if wanted.smalltoak is not None:
        options["smalltoak"] = wanted.smalltoak
    if wanted.smalltoak and not key and (listener or not (record and record.relay)):
        from tailroom import smalltoak

        listener["smalltoak"] = smalltoak.token_digest()
    owner = names.OWNER
    if not (record and record.is_guest):
        owner = membership.prepare(file, record, wanted.name)
    control.start(meanwhile=(lambda: None) if key else _make_certificate)
    label = wanted.room or os.path.splitext(os.path.basename(file))[0]
    hosted = control.call(requests.Host(label, owner, listener, options, key, file=file))
    moving.note_link(wanted.file, file)
    if not record and git.folder_of(file):
        warn(_IN_GIT.format(name=os.path.basename(file)))
    if hosted.warning:
        warn(hosted.warning)
    password = wanted.with_mqtt_password
    asked = [requests.MakeInvitation(name, mqtt_password=password) for name in wanted.invite]
    return Shared(hosted, is_new, inviting.invite_each(hosted.file, asked, warn))


def _make_certificate() -> None:
    """Here, so that the background process never holds the library that this takes."""
    from tailroom.relay.http import certificate

    certificate.ensure(paths.embedded_relay())


def _chat_for(given: str) -> str:
    """A bare word that is a room's id means that room, and not a new file."""
    with contextlib.suppress(TailroomError, OSError):
        found = finding.resolve(given)
        # To Windows, `ab:c.md` may be a file that exists.
        if room_record.exists(found) or not disk.name_problem(given):
            return found
    return chatfile.new_path(given)


def _resolved(key: str) -> str:
    """With what it needs from this environment, which the background process may not have."""
    from tailroom.protocol import invites

    return invites.encode_key(invites.decode_key(key))


def _listener(wanted: HostOptions) -> requests.Listener:
    if wanted.no_pin and not wanted.advertise:
        raise TailroomError("--no-pin needs the tunnel's address in --advertise", "usage")
    changes: requests.Listener = {}
    if wanted.listen:
        changes = {"host": wanted.listen[0], "port": wanted.listen[1], "advertise": []}
    if wanted.advertise:
        from tailroom.protocol import invites

        changes["advertise"] = [invites.advertised(url) for url in wanted.advertise]
    if changes:
        changes["no_pin"] = wanted.no_pin
    if wanted.mqtt:
        changes["mqtt"] = broker_url.checked(wanted.mqtt)
    return changes
