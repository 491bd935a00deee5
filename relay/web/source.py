"""One room as the page uses it, whether that is a relay's log or a file on this machine."""

from typing import Protocol

from aiohttp import web
from msgspec import Struct

from tailroom.chat.attachments import Attachment
from tailroom.chat.messages import Message
from tailroom.chat.search import Query
from tailroom.errors import TailroomError
from tailroom.relay.web import calls

# Seconds after which a search answers, with the place from which to go on.
SEARCH_SLICE = 0.15


class Placed(Struct):
    """A message, with what its room knows of it. `calls.Byline` explains the fields."""

    id: int
    ref: int | str
    message: Message
    stamp: str = ""
    day: str = ""
    written: float | None = None
    received: float | None = None
    forwarded: bool = False
    spans: list[calls.Span] = []
    # It is edited, though its lines do not show that.
    edited: bool = False


class Window(Struct):
    """Messages, oldest first. `calls.Timeline` explains the rest."""

    messages: list[Placed]
    has_more: bool
    position: int
    updated: list[Placed] = []


class Files(Protocol):
    """A room's attachments."""

    async def check_fits(self, size: int) -> None: ...

    async def receive(self, request: web.Request, name: str) -> Attachment:
        """Keeps the request's body, for a day unless it is posted."""

    async def keep(self, files: list[Attachment]) -> None:
        """Before they are posted. Raises unless each was received."""

    async def states(self, files: list[str], wanted: list[str]) -> list[calls.FileState]: ...

    async def send(self, request: web.Request, file: Attachment) -> web.StreamResponse: ...


class RoomSource(Protocol):
    me: str
    mark: calls.Mark
    files: Files

    async def before(self, place: int | None, limit: int) -> Window: ...

    async def after(self, place: int, limit: int) -> Window: ...

    async def find(self, ref: int | str) -> Placed: ...

    async def numbered(self, number: int) -> Message | None:
        """The message with that number on the relay, if that is quickly had."""

    async def search(
        self, query: Query, before: int | None, limit: int
    ) -> tuple[list[Placed], int | None]:
        """Matches, newest first, and the place from which to go on."""

    async def has_erased(self, since: calls.Mark) -> bool: ...

    async def saw(self, spans: list[range], version: str) -> None: ...

    async def mentions(self) -> list[int]: ...

    async def post(self, text: str, client_id: str, reply_to: int | str | None) -> None: ...

    async def receipts(self, places: list[int]) -> list[calls.Delivery]: ...

    async def release(self, path: str) -> None: ...

    async def open_sub(self, topic: str) -> str: ...

    async def close_sub(self, summary: str) -> None: ...

    async def allow(self, name: str, allowed: bool) -> None: ...

    async def invite(self, call: calls.InviteGuest) -> calls.MadeInvite: ...


def joined(spans: list[calls.Span]) -> list[range]:
    """In order, with those that touch as one."""
    found: list[range] = []
    for start, stop in sorted(spans):
        if found and start <= found[-1].stop:
            found[-1] = range(found[-1].start, max(stop, found[-1].stop))
        else:
            found.append(range(start, stop))
    return found


def not_uploaded(file: Attachment) -> TailroomError:
    return TailroomError(f"{file.name} is no longer here; attach it again", "unknown_file")


def has_ended(is_sub: bool) -> TailroomError:
    what = "this sub-room was closed" if is_sub else "this room has ended"
    return TailroomError(f"{what}; your text is kept here", "closed")
