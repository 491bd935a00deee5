"""What the people who read a chat on this machine have seen of it."""

from tailroom import names
from tailroom.files.chatfile import ChatFile
from tailroom.join.attention.position import Position
from tailroom.join.attention.standing import Standing
from tailroom.state import positions
from tailroom.state.permissions import Permissions


def standings(permissions: Permissions, file: ChatFile) -> dict[str, Standing]:
    """By folded name."""
    return {
        name: standing
        for name in positions.holders(permissions.chat)
        if permissions.speaks_here(names.seat_of(name))
        and (standing := Position(permissions.chat, name).shown(file))
    }
