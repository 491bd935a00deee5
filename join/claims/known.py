"""A chat's claims as this machine knows them, from files alone."""

from __future__ import annotations

import contextlib
import time

from tailroom import claims, names
from tailroom.claims import ClaimTable
from tailroom.errors import TailroomError
from tailroom.files import subroom_list
from tailroom.join.claims import local_store, pending
from tailroom.state import room_record
from tailroom.state.permissions import Permissions


def keeper(chat: str) -> Permissions:
    """Of the room whose claims hold in a chat: a sub-room has its parent's."""
    return Permissions(subroom_list.parent_of(chat, room_record.load(chat)) or chat)


def is_shared(permissions: Permissions) -> bool:
    return bool(permissions.record and permissions.record.uid)


def why_unsure(permissions: Permissions) -> str | None:
    """Why this machine can neither ask for claims nor learn of others', if that is so."""
    if link := permissions.link:
        return link["why"]
    if permissions.state.get("by_folder"):
        return "this machine has the room only by a shared folder, which carries no claims"
    return None


def unaware(permissions: Permissions) -> list[str]:
    """A warning of the members who may go on by a shared folder, where no claim reaches them."""
    # The host tells its key in the room's settings.
    info = permissions.info
    cards = {**info.get("cards", {}), names.fold(permissions.owner): info.get("settings", {})}
    away = [
        member["name"]
        for seat, member in permissions.members.items()
        if cards.get(seat, {}).get("folder_key")
        and member.get("allowed", True)
        and not member.get("online")
    ]
    why = "a shared folder carries no claims, so nothing there stops an edit"
    return [f"not on the relay now: {', '.join(away)}; {why}. Tell them"] if away else []


def table(permissions: Permissions, before: str | None = None) -> ClaimTable:
    """With this machine's unconfirmed requests, or those that came `before` one of their files."""
    if not is_shared(permissions):
        return local_store.load(permissions)
    told = claims.from_rows(permissions.info.get("claims", ()), permissions.state.get("ahead", 0))
    # The host knows of a `deny` before the relay does.
    standing = (each for each in told if permissions.is_guest or permissions.admits(each.holder))
    found = ClaimTable(standing, time.time())
    for path in pending.files(permissions.chat):
        if path == before:
            break
        with contextlib.suppress(TailroomError):
            if request := pending.PendingClaim(path, permissions).as_of_now():
                found.apply(request, confirmed=False)
    return found
