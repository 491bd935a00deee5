"""The loop guard: a cap on how often a name is woken with no person speaking in between."""

from __future__ import annotations

import time

from tailroom import names
from tailroom.control import client as control
from tailroom.files import chatfile
from tailroom.files.chatfile import ChatFile
from tailroom.join.presence import local
from tailroom.platform import locks
from tailroom.state import home, migrations, paths, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from tailroom.chat.messages import Header
    from tailroom.state.permissions import Permissions

    class _StreakJson(TypedDict, total=False):
        wakes: int
        # When the last wake was, and up to where no person has spoken since the first.
        last: float
        checked: int
        refused: bool


DEFAULT_CAP = 50
# A loop never rests this long, so wakes before such a rest do not count.
_REST = 3600
# For a person's message, which a few of the largest logs may follow.
_LOOK_BACK = 4 << 20
# The bytes that a paused name may read again at each look.
_RECHECKED = 16 << 10
_SETTING = migrations.HOME_FILES["guard.json"]
_PAUSED = "Automatic wakes are paused"
_NOTICE = (
    f"{_PAUSED}: agents have kept answering each other with no person in between. Posting still "
    "works, and a person's message resumes them. `tailroom guard` sets the cap."
)


def cap(permissions: Permissions) -> int:
    """Zero is no cap."""
    found = permissions.info.get("settings", {}).get("wake_cap")
    if found is None:
        path = paths.guard_setting(permissions.chat)
        stored: dict[str, object] = home.load_cache(path)
        # A sandbox's cap holds for a local room only, and until one is next set outside.
        for copy in () if _is_shared(permissions) else sandbox.copies(permissions.chat, path):
            spare: dict[str, object] = sandbox.load(copy, _SETTING)
            if spare and spare.get("at") == stored.get("at"):
                stored = spare
                break
        found = stored.get("cap")
    return found if isinstance(found, int) and found >= 0 else DEFAULT_CAP


def _is_shared(permissions: Permissions) -> bool:
    return bool(permissions.record and permissions.record.uid)


def set_cap(permissions: Permissions, wakes: int) -> None:
    if permissions.record and _is_shared(permissions):
        from tailroom.protocol import calls

        sandbox.refuse("setting a shared room's cap")
        control.ask_relay(calls.Settings({"wake_cap": wakes}), permissions.record)
    path = paths.guard_setting(permissions.chat)
    at = home.cached(path, "at", None) if sandbox.is_inside() else time.time()
    sandbox.save(sandbox.writable(permissions.chat, path), {"cap": wakes, "at": at}, _SETTING)


def _streak_path(chat: str, name: str) -> str:
    return local.path(chat, name, "wakes")


def holds_back(permissions: Permissions, name: str) -> bool:
    """Whether a mention of `name` has been refused a wake, and still would be."""
    refused = home.cached(_streak_path(permissions.chat, name), "refused", False)
    return refused and Streak(permissions, name).is_paused


class Streak:
    """One name's automatic wakes since a person last spoke."""

    def __init__(self, permissions: Permissions, name: str) -> None:
        self._permissions = permissions
        self._path = _streak_path(permissions.chat, name)
        stored: _StreakJson = home.load_cache(self._path)
        self.wakes = stored.get("wakes", 0)
        self._last = stored.get("last", 0)
        self._cap = cap(permissions)
        with ChatFile(permissions.chat) as file:
            self._end = file.line_start(file.size)
            checked = stored.get("checked", 0)
            start = file.line_start(
                max(checked if checked <= self._end else 0, self._end - _LOOK_BACK)
            )
            rested = not self.is_paused and time.time() > self._last + _REST
            if rested or any(
                line.opens
                and not line.edited
                and line.header
                and is_person(permissions, line.header)
                for line in file.lines(start, self._end if self.wakes else start, start)
            ):
                self.wakes = 0

    @property
    def is_paused(self) -> bool:
        return 0 < self._cap <= self.wakes

    def allows(self) -> bool:
        """Whether a waiting mention may wake the name now. The first refusal tells the room."""
        if self.is_paused:
            stored: _StreakJson = home.load_cache(self._path)
            if not stored.get("refused"):
                announce(self._permissions)
            if not stored.get("refused") or self._end > stored.get("checked", 0) + _RECHECKED:
                self._save(refused=True)
        return not self.is_paused

    def count(self) -> None:
        self.wakes, self._last = self.wakes + 1, time.time()
        self._save(refused=False)

    def _save(self, refused: bool) -> None:
        state = {"wakes": self.wakes, "last": self._last, "checked": self._end, "refused": refused}
        home.save(self._path, state)


def is_person(permissions: Permissions, header: Header) -> bool:
    seat = names.seat_of(header.author)
    if header.is_person or seat == names.OWNER:
        return True
    if seat != names.fold(permissions.owner) and not permissions.member(seat).get("human"):
        return False
    # An agent can own a room too.
    return not (local.facts(permissions.chat, seat) or local.remote(permissions).get(seat, {})).get(
        "runtime"
    )


def announce(permissions: Permissions) -> None:
    """Writes the notice in this machine's file, unless it stands there since a person spoke."""
    from tailroom.chat import compose

    with locks.Lock(paths.guard_setting(permissions.chat) + ".lock"):
        with ChatFile(permissions.chat) as file:
            now = file.style.clock()
            recent = file.last_messages(min(cap(permissions), 500) + 2)
        for message in reversed(recent):
            if message.author == names.NOTICE_AUTHOR and _PAUSED in message.text:
                return
            if message.header and is_person(permissions, message.header):
                break
        chatfile.append(permissions.chat, compose.notice(_NOTICE, now))
