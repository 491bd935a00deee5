"""What `who` gives, on the command line and over MCP."""

from dataclasses import asdict
from typing import Any

from tailroom.join.moderated.reading import floor_of
from tailroom.join.presence.members import members
from tailroom.state.permissions import Permissions


def who(permissions: Permissions) -> dict[str, Any]:
    found = {"file": permissions.chat, "members": list(map(asdict, members(permissions)))}
    floor = floor_of(permissions.chat)
    return found | {"moderated": asdict(floor)} if floor else found


def state_of(member: dict[str, Any]) -> str:
    if not member["allowed"]:
        return "denied"
    states = {
        "online" if member["online"] else "offline": member["role"] == "guest",
        "listening": member["listening"],
        "wakes paused": member["paused"],
        "read-only": member["read_only"],
    }
    return ", ".join(state for state, holds in states.items() if holds)
