"""Allowing and denying names."""

from tailroom import names
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list, chatfile, subroom_list
from tailroom.platform import environment
from tailroom.state import room_record
from tailroom.state.permissions import Permissions


def set_allowed(chat: str, name: str, allowed: bool, owner: str | None = None) -> str | None:
    """Changes the access list. Returns a warning if that is not enough."""
    environment.refuse_gate(environment.ALLOW_GATE)
    names.checked(name)
    record = room_record.load(chat)
    if record and record.is_guest:
        raise TailroomError("only the room's host can allow or deny; ask there", "forbidden")
    if parent := subroom_list.parent_of(chat, record):
        return set_allowed(parent, name, allowed, owner)
    known = record.admitted if record else []
    if not allowed:
        listed = access_list.load(chat)
        if names.fold(name) == names.fold(listed.owner if listed else names.OWNER):
            raise TailroomError(f"{name} is the room's owner; `tailroom end` ends it", "forbidden")
        # Without a list everyone is in, so those who have spoken stay in.
        known = known or ([] if listed else sorted(chatfile.speakers(chat)))
        everyone = [*listed.agents, listed.owner] if listed else [*known, name]
        everyone += Permissions(chat).visitors
        if names.fold(name) not in map(names.fold, everyone):
            raise TailroomError(
                f"nobody here is called {name} (members: {', '.join(everyone)})", "unknown_name"
            )
    changed = access_list.change(chat, {name: allowed}, owner and names.checked(owner), known)
    if not record or not record.host_token:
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
