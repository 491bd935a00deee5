"""A room's attachments on this relay, for a browser that holds a seat in it."""

from functools import partial

from aiohttp import web

from tailroom.chat.attachments import Attachment
from tailroom.relay.http import files as transfers
from tailroom.relay.rooms.registry import Registry
from tailroom.relay.rooms.room import Caller
from tailroom.relay.web.calls import FileState
from tailroom.relay.web.source import not_uploaded

_ABSENT = FileState("missing", why="not on the relay: its sender has yet to send it")


class RelayFiles:
    def __init__(self, registry: Registry, token: str, caller: Caller) -> None:
        self._held, self._caller, self._room = registry.files, caller, caller.room
        self._admit = partial(registry.admit, token, caller.room.uid)

    async def check_fits(self, size: int) -> None:
        self._caller.require_writer()
        await self._held.check_quota(self._room, size)

    async def receive(self, request: web.Request, name: str) -> Attachment:
        return await transfers.receive(request, self._admit, name)

    async def keep(self, files: list[Attachment]) -> None:
        for file in files:
            if not await self._held.has_whole(self._room, file.id):
                raise not_uploaded(file)

    async def states(self, files: list[str], wanted: list[str]) -> list[FileState]:
        found = {
            file: FileState("here" if held.is_whole else "coming", held.size)
            for file, held in (await self._held.holdings(self._room, files)).items()
        }
        return [found.get(file, _ABSENT) for file in files]

    async def send(self, request: web.Request, file: Attachment) -> web.StreamResponse:
        return await transfers.send(request, self._admit, file.id, file.name)
