"""Allowing and denying names."""

import os
import re
import time

from tailroom import names
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list, chatfile, subroom_list
from tailroom.join.claims import local_store
from tailroom.join.inbox import cursor
from tailroom.join.presence import listening
from tailroom.platform import environment
from tailroom.protocol import calls
from tailroom.protocol.access import OWNERS_SEATS
from tailroom.state import host_access, room_record, sandbox
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record


def prepare(chat: str, record: Record | None, owner: str | None = None) -> str:
    """Makes the file and the access list of a chat that is to be hosted. Returns its owner."""
    sandbox.refuse("hosting")
    if not record and os.path.exists(chat):
        chatfile.check_is_text(chat)
    with open(chat, "ab"):
        known = record.admitted if record and record.host_token else _taking_part(chat)
    return access_list.change(chat, {}, owner, known).owner


def _taking_part(chat: str) -> list[str]:
    """Without a list everyone is in, so a first list must not shut these out."""
    readers = cursor.readers(chat) | listening.listeners(chat)
    found = chatfile.speakers(chat) | set(map(names.seat_of, readers))
    reserved = {names.OWNER, names.NOTICE_AUTHOR, names.EVERYONE}
    return sorted(name for name in found - reserved if re.fullmatch(names.NAME, name))


def set_allowed(chat: str, name: str, allowed: bool, owner: str | None = None) -> str | None:
    """Changes the access list. Returns a warning if that is not enough."""
    environment.refuse_gate(environment.ALLOW_GATE)
    names.checked(name)
    record = room_record.load(chat)
    if parent := subroom_list.parent_of(chat, record):
        return set_allowed(parent, name, allowed, owner)
    owner = owner and names.checked(owner)
    if not record or not record.uid:
        known = record.admitted if record else []
        if not allowed:
            known = known or ([] if access_list.load(chat) else _taking_part(chat))
            _check_deniable(chat, name, known)
        access_list.change(chat, {name: allowed}, owner, known)
        local_store.end_denied(Permissions(chat))
        return None
    Permissions(chat).check_is_owner("allow or deny")
    sandbox.refuse("changing who is in a hosted room")
    lost_seat = allowed and _has_lost_seat(chat, name)
    if record.is_guest:
        _decide_on_relay(record, name, allowed, owner)
    else:
        record = _decide_here(record, name, allowed, owner)
        try:
            control.ask(requests.SyncAccess(name if allowed else ""), record)
        except TailroomError as error:
            return f"the relay will learn of this when it is next reached: {error}"
    if lost_seat:
        return f"{name}'s old seat does not come back; run `tailroom invite {record.label} {name}`"
    return None


def denial_text(chat: str, name: str) -> str:
    if names.fold(name) == names.fold(Permissions(chat).owner):
        return f"Every machine of {name} is out, but for the one that hosts the room."
    return f"{name} is out."


def _decide_on_relay(record: Record, name: str, allowed: bool, owner: str | None) -> None:
    if owner:
        raise TailroomError("only the room's host can rename its owner; ask there", "forbidden")
    control.ask_relay(calls.Decide(name, allowed), record)


def _decide_here(record: Record, name: str, allowed: bool, owner: str | None) -> Record:
    chat = record.file
    if not allowed and record.options.has_owners:
        if names.fold(name) == names.fold(Permissions(chat).owner):
            return host_access.update(chat, lambda stored: stored.remove(OWNERS_SEATS, time.time()))
        if names.fold(name) not in map(names.fold, record.admitted):
            # Another owner may have let the name in, unknown to this machine.
            try:
                control.ask(requests.SyncAccess(), record)
            except TailroomError:
                return host_access.decide(chat, name, False)
    if not allowed:
        _check_deniable(chat, name, record.admitted)
    return host_access.decide(chat, name, allowed, owner)


def _check_deniable(chat: str, name: str, known: list[str]) -> None:
    listed = access_list.load(chat)
    if names.fold(name) == names.fold(listed.owner if listed else names.OWNER):
        raise TailroomError(f"{name} is the room's owner; `tailroom end` ends it", "forbidden")
    everyone = [*listed.agents, listed.owner] if listed else [*known, name]
    everyone += Permissions(chat).visitors
    if names.fold(name) not in map(names.fold, everyone):
        raise TailroomError(
            f"nobody here is called {name} (members: {', '.join(everyone)})", "unknown_name"
        )


def _has_lost_seat(chat: str, name: str) -> bool:
    member = Permissions(chat).member(name)
    return bool(member.get("guest")) and not member.get("seated")
