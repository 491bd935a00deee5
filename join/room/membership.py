"""Allowing and denying names."""

import os
import re

from tailroom import names
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list, chatfile, subroom_list
from tailroom.join.claims import local_store
from tailroom.join.presence import listening, reports
from tailroom.platform import environment
from tailroom.state import room_record, sandbox
from tailroom.state.permissions import Permissions


def prepare(chat: str, record: room_record.Record | None, owner: str | None = None) -> str:
    """Makes the file and the access list of a chat that is to be hosted. Returns its owner."""
    sandbox.refuse("hosting")
    if not record and os.path.exists(chat):
        chatfile.check_is_text(chat)
    with open(chat, "ab"):
        known = record.admitted if record and record.host_token else _taking_part(chat)
    return access_list.change(chat, {}, owner, known).owner


def _taking_part(chat: str) -> list[str]:
    """Without a list everyone is in, so a first list must not shut these out."""
    readers = reports.readers(chat) | listening.listeners(chat)
    found = chatfile.speakers(chat) | set(map(names.seat_of, readers))
    reserved = {names.OWNER, names.NOTICE_AUTHOR, names.EVERYONE}
    return sorted(name for name in found - reserved if re.fullmatch(names.NAME, name))


def set_allowed(chat: str, name: str, allowed: bool, owner: str | None = None) -> str | None:
    """Changes the access list. Returns a warning if that is not enough."""
    environment.refuse_gate(environment.ALLOW_GATE)
    names.checked(name)
    record = room_record.load(chat)
    if record and record.is_guest:
        raise TailroomError("only the room's host can allow or deny; ask there", "forbidden")
    if parent := subroom_list.parent_of(chat, record):
        return set_allowed(parent, name, allowed, owner)
    if record and record.host_token:
        sandbox.refuse("changing who is in a hosted room")
    known = record.admitted if record else []
    if not allowed:
        listed = access_list.load(chat)
        if names.fold(name) == names.fold(listed.owner if listed else names.OWNER):
            raise TailroomError(f"{name} is the room's owner; `tailroom end` ends it", "forbidden")
        known = known or ([] if listed else _taking_part(chat))
        everyone = [*listed.agents, listed.owner] if listed else [*known, name]
        everyone += Permissions(chat).visitors
        if names.fold(name) not in map(names.fold, everyone):
            raise TailroomError(
                f"nobody here is called {name} (members: {', '.join(everyone)})", "unknown_name"
            )
    changed = access_list.change(chat, {name: allowed}, owner and names.checked(owner), known)
    if not record or not record.host_token:
        local_store.end_denied(Permissions(chat))
        return None
    room_record.update(chat, lambda stored: stored.note(changed.verdicts()))
    lost_seat = allowed and _has_lost_seat(chat, name)
    try:
        control.ask(requests.SyncAccess(), record)
    except TailroomError as error:
        return f"the relay will learn of this when it is next reached: {error}"
    if lost_seat:
        return f"{name}'s old seat does not come back; run `tailroom invite {record.label} {name}`"
    return None


def _has_lost_seat(chat: str, name: str) -> bool:
    member = Permissions(chat).member(name)
    return bool(member.get("guest")) and not member.get("seated")
