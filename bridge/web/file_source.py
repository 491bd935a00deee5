"""A room as this machine's file has it, so that the page works with the relay away."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from typing import TypeVar

from xxhash import xxh3_64_intdigest

from tailroom import names
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.web import answered, file_receipts, invites, ledger_facts
from tailroom.bridge.web.file_pages import FilePages
from tailroom.bridge.web.posts import Posts
from tailroom.bridge.web.stored_files import StoredFiles
from tailroom.bridge.web.threads import in_thread
from tailroom.chat import keys, messages
from tailroom.chat.search import Query
from tailroom.claims import ClaimRequest
from tailroom.control import requests
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.files.chatfile import ChatFile
from tailroom.join.api.file_room import FileRoom
from tailroom.join.attention.position import Position
from tailroom.join.claims import changing
from tailroom.join.room.membership import set_allowed
from tailroom.join.subrooms import manage
from tailroom.relay.web import calls
from tailroom.relay.web.source import Files, Placed, Window, has_ended
from tailroom.state import forgotten, reconcile_note, room_record

_T = TypeVar("_T")
# Seconds for which a page waits to hear from the relay what a reply answers.
_QUOTE_PATIENCE = 1.0


def mark_of(room: ServedRoom) -> calls.Mark:
    chat, (inode, size, _) = room.record.file, room.runner.stamp or (0, 0, 0)
    changes = inode, reconcile_note.load(chat)[0], len(forgotten.keys(chat))
    return size, str(xxh3_64_intdigest(repr(changes).encode()) >> 1)


class FileSource:
    def __init__(self, room: ServedRoom, me: str, posts: Posts, moved: Callable[[], None]) -> None:
        """`moved` is called after the read position or a claim has changed."""
        self._moved = moved
        self._room, self._chat, self.me, self._posts = room, room.record.file, me, posts
        # Taken between the mirror's steps, when the write log covers all that it has appended.
        self.mark = mark_of(room)
        self.files: Files = StoredFiles(room, me)

    async def before(self, place: int | None, limit: int) -> Window:
        window = await self._read(lambda pages: pages.before(place, limit))
        await self._mark_edited(window.messages)
        return window

    async def after(self, place: int, limit: int) -> Window:
        window = await self._read(lambda pages: pages.after(place, limit))
        await self._mark_edited(window.messages + window.updated)
        return window

    async def find(self, ref: int | str) -> Placed:
        key = ref if isinstance(ref, str) else await self._key_of(ref)
        return await self._read(lambda pages: pages.find(key))

    async def numbered(self, number: int) -> messages.Message | None:
        with contextlib.suppress(TailroomError, TimeoutError):
            async with asyncio.timeout(_QUOTE_PATIENCE):
                if self._room.is_open:
                    return await answered.from_relay(self._room, number)
        with contextlib.suppress(TailroomError):
            if key := answered.known(self._chat).get(str(number)):
                return (await self.find(key)).message
        return None

    async def search(
        self, query: Query, before: int | None, limit: int
    ) -> tuple[list[Placed], int | None]:
        hits, rest = await self._read(lambda pages: pages.search(query, before, limit))
        await self._mark_edited(hits)
        return hits, rest

    async def has_erased(self, since: calls.Mark) -> bool:
        if since[0] > self.mark[0] or since[1] != self.mark[1]:
            return True
        return await self._read(lambda pages: pages.has_edit(since[0]))

    async def saw(self, spans: list[range], version: str) -> None:
        # Otherwise the file was rewritten, and the page will read it again.
        if version == self.mark[1]:
            position = Position(self._chat, self.me)
            await self._read(lambda pages: position.saw(*pages.edges(spans)))
            self._moved()

    async def mentions(self) -> list[int]:
        look = Position(self._chat, self.me).look
        return await self._read(lambda pages: pages.places([each.offset for each in look().needs]))

    async def post(self, text: str, client_id: str, reply_to: int | str | None) -> None:
        def append() -> None:
            if access_list.has_ended(self._chat):
                raise has_ended(bool(self._room.record.parent))
            FileRoom(self._chat, self.me).say(text, reply_to)

        await self._posts.once(self._chat, client_id, lambda: in_thread(append))

    async def receipts(self, places: list[int]) -> list[calls.Delivery]:
        found = await self._read(lambda pages: pages.at(places))
        starts = [each.lines[0].start for each in found.values()]
        unsent = await ledger_facts.queued(self._room, starts)
        queued = [start in unsent for start in starts]
        told = await in_thread(
            lambda: file_receipts.of(self._chat, self.me, [*found.values()], queued)
        )
        by_place = dict(zip(found, told, strict=True))
        return [by_place.get(place, calls.Delivery()) for place in places]

    async def release(self, path: str) -> None:
        await in_thread(lambda: changing.change(self._chat, ClaimRequest(self.me, [path], 0)))
        self._moved()

    async def open_sub(self, topic: str) -> str:
        sub, _ = await in_thread(lambda: manage.open_sub(self._chat, self.me, topic))
        return room_record.mirrored(sub["file"]).uid

    async def close_sub(self, summary: str) -> None:
        await in_thread(lambda: manage.close_sub(self._chat, self.me, None, summary))

    async def allow(self, name: str, allowed: bool) -> None:
        self._require_owner("allow or deny")
        if warning := await in_thread(lambda: set_allowed(self._chat, name, allowed)):
            raise TailroomError(f"the access list has changed; {warning}")

    async def invite(self, call: calls.InviteGuest) -> calls.MadeInvite:
        self._require_owner("invite")
        wanted = requests.MakeInvitation(call.name, call.kind, read_only=call.read_only)
        return calls.MadeInvite(*await in_thread(lambda: invites.for_page(self._chat, wanted)))

    def _require_owner(self, doing: str) -> None:
        if not is_owner(self._room, self.me):
            raise TailroomError(f"only the room's owner can {doing}; ask them", "forbidden")

    async def _key_of(self, number: int) -> str:
        if self._room.is_open:
            return keys.of(await answered.from_relay(self._room, number))
        if key := answered.known(self._chat).get(str(number)):
            return key
        raise TailroomError("only the relay knows which message that is; try when it is back")

    async def _mark_edited(self, found: list[Placed]) -> None:
        edited = await ledger_facts.edited(self._room, [each.id - 1 for each in found])
        for each in found:
            each.edited = each.id - 1 in edited

    async def _read(self, read: Callable[[FilePages], _T]) -> _T:
        def work() -> _T:
            # A file that is being replaced is soon back, and the page tries again after this code.
            if not os.path.exists(self._chat):
                raise TailroomError(f"{self._chat} is missing", "storage")
            with ChatFile(self._chat) as file:
                return read(FilePages(file, self.mark[0]))

        return await in_thread(work)


def is_owner(room: ServedRoom, name: str) -> bool:
    if room.record.is_guest:
        return names.fold(name) in (names.fold(each.name) for each in room.members if each.owner)
    return names.fold(name) == names.fold(room.info.owner if room.info else "")
