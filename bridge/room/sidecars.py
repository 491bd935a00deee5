"""Watches what lies beside a chat: its access list, its end marker and sandboxes' folders.

On a remote mount it looks from a thread, and answers from what it last found.
"""

import os
from typing import Protocol

from tailroom.bridge.room.mirror_runner import MirrorRunner
from tailroom.files import access_list
from tailroom.platform import disk
from tailroom.platform.tasks import Tasks
from tailroom.state import sandbox

# The access list's stamp, and whether the room has ended.
_Found = tuple[object, bool]


class SidecarListener(Protocol):
    tasks: Tasks

    def access_changed(self) -> None: ...

    def ending_changed(self) -> None: ...

    def mount_answered(self) -> None: ...

    def mount_hangs(self) -> None: ...


class Sidecars:
    """Only a host is told of changes, since only its sidecars decide anything."""

    def __init__(self, chat: str, is_host: bool, runner: MirrorRunner, room: SidecarListener):
        self._chat, self._is_host, self._room = chat, is_host, room
        self._runner, self._mount = runner, runner.mount
        self._found: _Found = None, False
        # What the last look at a remote mount found.
        self._stamps: object = None
        self._spare_folders: list[str] = []
        self._is_looking = False

    def start(self) -> None:
        self._found = self._read()

    @property
    def has_ended(self) -> bool:
        return self._found[1] if self._mount.is_remote else access_list.has_ended(self._chat)

    @property
    def spare_folders(self) -> list[str]:
        """Those that sandboxes have made, of which one may be beside the chat."""
        return self._spare_folders if self._mount.is_remote else sandbox.folders(self._chat)

    def file_changed(self, path: str) -> None:
        if path.startswith(self._chat) and path != self._chat:
            self.look()

    def look(self) -> None:
        if not self._mount.is_remote:
            if self._is_host:
                self._compare(self._read())
            return
        # Also while a look is under way, which may be what hangs.
        self._mount.ask()
        if not self._is_looking:
            self._is_looking = True
            self._room.tasks.start(self._look_at_mount())
        elif self._mount.problem:
            self._room.mount_hangs()

    async def _look_at_mount(self) -> None:
        chat, before = self._chat, self._stamps

        def look() -> tuple[object, list[str], _Found]:
            stamps = disk.stamp(os.path.dirname(chat)), disk.stamp(chat)
            return stamps, sandbox.folders(chat), self._read()

        try:
            await self._mount.answers()
            self._stamps, self._spare_folders, found = await self._mount.call(look)
        finally:
            self._is_looking = False
        self._room.mount_answered()
        self._compare(found)
        if self._stamps != before:
            self._runner.rescan()

    def _read(self) -> _Found:
        return disk.stamp(access_list.list_path(self._chat)), access_list.has_ended(self._chat)

    def _compare(self, found: _Found) -> None:
        before, self._found = self._found, found
        if self._is_host and before[0] != found[0]:
            self._room.access_changed()
        if self._is_host and before[1] != found[1]:
            self._room.ending_changed()
