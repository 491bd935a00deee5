"""Getting a chat's attachments on this machine. It works through files, and so in a sandbox too."""

from __future__ import annotations

import contextlib
import os
import time

from tailroom.chat import attachments
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.state import attachment_store, home, room_record, sandbox
from tailroom.state.permissions import Permissions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tailroom.chat.attachments import Attachment

    # Gets a file, and how many of its bytes have come.
    Progress = Callable[[Attachment, int], object]

# Seconds without a new byte after which a wake goes ahead, and `get` gives up.
_WAKE_STALL, _STALL, _FOLDER_STALL = 3.0, 20.0, 90.0
_ASK_EVERY = 1.0


def failure(file: Attachment, why: object, code: str) -> TailroomError:
    return TailroomError(f"cannot get {file.name}: {why}", code)


class ChatFiles:
    def __init__(self, chat: str) -> None:
        self._chat, self._store = chat, attachment_store.of_chat(chat)
        self._record = room_record.load(chat)
        self._is_shared = bool(self._record and self._record.uid)

    def arrived(
        self, files: list[Attachment], patience: float, is_urged: Callable[[], bool] = lambda: False
    ) -> dict[Attachment, str]:
        """The paths of those that are here, once the small ones that are on their way have come."""
        found = {each: path for each in files if (path := self._here(each))}
        coming = [each for each in files if each not in found and each.size <= attachments.SMALL]
        if coming and self._is_shared:
            with contextlib.suppress(OSError, TailroomError):
                if not Permissions(self._chat).link:
                    self._await_small(coming, time.monotonic() + patience, is_urged)
            found |= {each: path for each in coming if (path := self._here(each))}
        return found

    def _await_small(
        self, coming: list[Attachment], give_up: float, is_urged: Callable[[], bool]
    ) -> None:
        store, size, stalled, pause = self._store, -1, 0.0, 0.0005
        while coming := [e for e in coming if not (store.named(e) or store.trouble(e.id))]:
            now = time.monotonic()
            for each in coming if size < 0 else ():
                self._ask_for(each)
            if size != (size := len(coming) + sum(store.arrived(each.id) for each in coming)):
                stalled = now + _WAKE_STALL
            if now >= min(give_up, stalled) or is_urged():
                return
            time.sleep(pause := min(1.2 * pause, 0.02))

    def fetch(self, file: Attachment, on_progress: Progress) -> str:
        if self._store.has(file.id) and not self._store.is_sound(file.id):
            if sandbox.is_inside():
                raise failure(file, f"its copy here was changed; {sandbox.ASK}", "sandbox")
            home.remove(self._store.path(file.id))
        if path := self._here(file):
            return path
        if not self._is_shared:
            raise failure(file, "it was not attached on this machine", "unknown_file")
        return self._await(file, on_progress)

    def _await(self, file: Attachment, on_progress: Progress) -> str:
        store, size, pause = self._store, -1, 0.001
        asked_at, grew_at, request = float("-inf"), 0.0, ""
        while not (path := store.named(file)):
            now = time.monotonic()
            if size != (size := max(size, store.arrived(file.id))):
                grew_at = now
                on_progress(file, size)
            if not request or now > max(asked_at, grew_at) + _ASK_EVERY:
                self._check_may_come(file, now - grew_at)
                asked_at, request = now, self._ask_for(file)
            # Until the request is gone, the trouble is an earlier try's.
            trouble = None if os.path.exists(request) else store.trouble(file.id)
            if trouble and trouble.code != "delayed":
                raise failure(file, trouble, trouble.code)
            time.sleep(pause := min(1.1 * pause, 0.01))
        on_progress(file, file.size)
        return path

    def _check_may_come(self, file: Attachment, stalled: float) -> None:
        permissions = Permissions(self._chat)
        why = (permissions.link or {}).get("why")
        if permissions.is_guest and permissions.state.get("seats") == []:
            raise failure(file, why or "this machine's seat was revoked", "revoked")
        if not (control.revive(self._record) or control.is_running(self._record)):
            raise failure(file, why, "not_running")
        has_folder = permissions.state.get("by_folder") or (
            self._record and self._record.options.folder
        )
        if stalled > (_FOLDER_STALL if has_folder else _STALL):
            cause = why or self._store.trouble(file.id) or "nothing comes"
            raise failure(file, f"{cause}. It resumes by itself; run this again later", "delayed")

    def _ask_for(self, file: Attachment) -> str:
        path = sandbox.writable(self._chat, self._store.path(file.id, attachment_store.WANT))
        home.replace_file(path, b"")
        return path

    def _here(self, file: Attachment) -> str | None:
        """With no process to do so, this command takes the bytes that a sandbox has left."""
        if path := self._store.named(file):
            return path
        if self._is_shared and control.is_running(self._record):
            return None
        with contextlib.suppress(OSError, TailroomError):
            if spares := [
                each for each in attachment_store.spares(self._chat) if each.has(file.id)
            ]:
                own = attachment_store.writable(self._chat)
                if own.has(file.id) or own.take_from(spares, file.id):
                    return own.named(file)
        return None
