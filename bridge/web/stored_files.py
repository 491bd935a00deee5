"""A room's attachments in this home, for the page."""

import os
from functools import partial

from aiohttp import web
from blake3 import blake3

from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.web.threads import in_thread
from tailroom.chat.attachments import Attachment
from tailroom.errors import TailroomError
from tailroom.join.attachments import sending
from tailroom.platform import disk
from tailroom.relay.http import files as transfers
from tailroom.relay.web.calls import FileState
from tailroom.relay.web.source import not_uploaded
from tailroom.state import attachment_store, home
from tailroom.state.attachment_store import UNPOSTED, WANT
from tailroom.state.permissions import Permissions


class StoredFiles:
    def __init__(self, room: ServedRoom, me: str) -> None:
        self._room, self._me = room, me
        self._store = attachment_store.of_chat(room.record.file)

    async def check_fits(self, size: int) -> None:
        def check() -> None:
            permissions = Permissions(self._room.record.file)
            permissions.check_may_post(self._me)
            sending.check_fits(permissions, size)

        await in_thread(check)

    async def receive(self, request: web.Request, name: str) -> Attachment:
        await self.check_fits(size := transfers.length(request))
        await in_thread(self._store.drop_old_unposted)
        draft, digest = self._store.draft(), blake3()

        def add(data: bytes) -> None:
            digest.update(data)
            with open(draft, "r+b") as file:
                file.seek(0, os.SEEK_END)
                file.write(data)

        try:
            await in_thread(partial(home.replace_file, draft, b""))
            async for data in transfers.body(request):
                await in_thread(partial(add, data))
            made = Attachment(name, size, digest.hexdigest())
            await in_thread(partial(disk.rename, draft, self._store.path(made.id, UNPOSTED)))
        finally:
            home.remove(draft)
        return made

    async def keep(self, files: list[Attachment]) -> None:
        for file in files:
            if os.path.exists(upload := self._store.path(file.id, UNPOSTED)):
                await in_thread(partial(self._store.keep, upload, file.id))
            elif not self._store.has(file.id):
                raise not_uploaded(file)

    async def states(self, files: list[str], wanted: list[str]) -> list[FileState]:
        def look() -> list[FileState]:
            for file in (each for each in wanted if not self._store.has(each)):
                home.replace_file(self._store.path(file, WANT), b"")
            return list(map(self._state, files))

        return await in_thread(look)

    def _state(self, file: str) -> FileState:
        store = self._store
        if store.has(file):
            return FileState("here")
        if not self._room.is_open and not self._room.state.get("by_folder"):
            return FileState("missing", why="not on this machine, and the relay is away")
        # Until a request has been heard, the trouble is an earlier try's.
        if not os.path.exists(store.path(file, WANT)) and (trouble := store.trouble(file)):
            return FileState("missing", why=str(trouble))
        arrived = store.arrived(file)
        return FileState("coming" if arrived else "elsewhere", arrived)

    async def send(self, request: web.Request, file: Attachment) -> web.StreamResponse:
        if not self._store.has(file.id):
            raise TailroomError(f"{file.name} is not on this machine", "unknown_file")
        headers = transfers.download_headers(file.name)
        return web.FileResponse(self._store.path(file.id), headers=headers)
