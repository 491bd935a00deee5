"""Each room's claims, for the page. On a remote mount they are those of the look before."""

import contextlib
from collections.abc import Callable
from functools import partial
from types import MethodType

from tailroom.bridge.room.served_room import ServedRoom
from tailroom.claims import Claim
from tailroom.errors import TailroomError
from tailroom.join.claims import known, pending


class ShownClaims:
    def __init__(self) -> None:
        self._found: dict[str, list[Claim]] = {}

    def of(self, room: ServedRoom) -> list[Claim]:
        # Unlike two partials, two such methods are equal, so only one waits for the mount.
        room.mount.soon(MethodType(_read, room), partial(self._keep, room.record.file))
        return self._found.get(room.record.file, [])

    def _keep(self, chat: str, claims: Callable[[], list[Claim]]) -> None:
        self._found[chat] = claims()


def _read(room: ServedRoom) -> list[Claim]:
    chat = room.record.file
    with contextlib.suppress(TailroomError, OSError):
        if (room.info and room.info.claims) or pending.files(chat, room.sidecars.spare_folders):
            return known.table(known.keeper(chat)).claims
    return []
