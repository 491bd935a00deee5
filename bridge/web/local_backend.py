"""The web page on a loopback port, for this home's own rooms."""

import asyncio
import secrets
import time
from contextlib import ExitStack
from typing import TypedDict

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.web import file_source
from tailroom.bridge.web.attendance import Attendance
from tailroom.bridge.web.posts import Posts
from tailroom.bridge.web.shown_claims import ShownClaims
from tailroom.bridge.web.standings import Standings
from tailroom.errors import TailroomError
from tailroom.protocol import tokens
from tailroom.protocol.frames import RoomInfo
from tailroom.relay.http.errors import as_json
from tailroom.relay.limits import MAX_BODY
from tailroom.relay.web import page
from tailroom.relay.web.backend import Listing
from tailroom.state import home, places

_LINK_LIFETIME = 600.0
_TAB_LIFETIME = 7 * 86400.0


class _OpenTab(TypedDict):
    expires: float
    # The hash of the token that used its link.
    token: str
    # By chat, the name that it was opened with.
    names: dict[str, str]


@web.middleware
async def _on_loopback(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses a name that another site has pointed at this machine."""
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise TailroomError("this page has no such name; open it at 127.0.0.1", "forbidden")
    return await handler(request)


class LocalBackend:
    def __init__(self, daemon: Daemon, path: str) -> None:
        self._daemon, self._path = daemon, path
        self._port: int = home.cached(path, "port", 0)
        # By the hash of a link's secret.
        self._tabs: dict[str, _OpenTab] = home.cached(path, "tabs", {})
        self._posts = Posts(home.cached(path, "posts", ()), self._save)
        self._standings, self._attendance = Standings(self.wake), Attendance()
        self._waiting: set[asyncio.Event] = set()
        self._runner: web.AppRunner | None = None
        self._starting = asyncio.Lock()
        self._claims = ShownClaims()

    async def resume(self) -> None:
        """Listens again for the tabs that an earlier process left open."""
        if self._live_tabs():
            await self._listen()
        else:
            home.remove(self._path)

    async def link(self, room: ServedRoom, name: str) -> str:
        await self._listen()
        secret, uid = secrets.token_urlsafe(16), room.record.uid
        tab = _OpenTab(expires=time.time() + _LINK_LIFETIME, token="", names={_family(room): name})
        self._tabs[tokens.digest(secret)] = tab
        self._save()
        return f"http://127.0.0.1:{self._port}/#invite=local.{secret}&room={uid}"

    def wake(self) -> None:
        for event in self._waiting:
            event.set()

    async def _listen(self) -> None:
        async with self._starting:
            if self._runner:
                return
            app = web.Application(middlewares=[as_json, _on_loopback], client_max_size=MAX_BODY)
            app.add_routes(page.routes(lambda _: self))
            runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", self._port).start()
            except OSError:
                # Open tabs have been showing their tokens to whatever has the port now.
                self._tabs = {}
                await web.TCPSite(runner, "127.0.0.1", 0).start()
            self._runner, self._port = runner, runner.addresses[0][1]
            self._save()

    def _live_tabs(self) -> dict[str, _OpenTab]:
        return {key: tab for key, tab in self._tabs.items() if tab["expires"] > time.time()}

    def _save(self) -> None:
        self._tabs = self._live_tabs()
        home.save(
            self._path, {"port": self._port, "tabs": self._tabs, "posts": [*self._posts.done]}
        )

    def _tab(self, token: str) -> _OpenTab:
        digest = tokens.digest(token)
        for tab in self._live_tabs().values():
            if tab["token"] == digest:
                # A tab keeps its name in a room that has moved.
                tab["names"] = {
                    chat if chat in self._daemon.rooms else places.moved_to(chat): name
                    for chat, name in tab["names"].items()
                }
                return tab
        raise TailroomError("this tab is signed out; run `tailroom web ROOM`", "unauthorized")

    async def enter(self, token: str, secret: str) -> None:
        tab = self._live_tabs().get(tokens.digest(secret))
        if tab is None or tab["token"] not in ("", tokens.digest(token)):
            raise TailroomError(
                "this link was already used, or has expired; run `tailroom web ROOM` again",
                "unauthorized",
            )
        tab |= {"token": tokens.digest(token), "expires": time.time() + _TAB_LIFETIME}
        self._save()

    async def leave(self, token: str) -> None:
        self._tab(token)["expires"] = 0
        self._save()
        self.wake()

    async def rooms(
        self, token: str, changed: asyncio.Event | None, until: ExitStack
    ) -> list[Listing]:
        tab = self._tab(token)
        if self._daemon.stopping.is_set():
            raise TailroomError("the background process has stopped", "unreachable")
        if changed:
            self._waiting.add(changed)
            until.callback(self._waiting.discard, changed)
        listed = {
            file: listing
            for file, room in self._daemon.rooms.items()
            if (listing := self._listing(room, tab))
        }
        readers = [(file, each.me) for file, each in listed.items() if not each.gone]
        for file, _ in readers:
            room = self._daemon.rooms[file]
            listed[file].claims = self._claims.of(self._daemon.rooms.get(_family(room), room))
        if changed:
            heard = [each for each in readers if self._is_person(listed[each[0]], each[0], tab)]
            self._attendance.hold(heard, until)
        for (file, _), counts in (await self._standings.of(readers)).items():
            listed[file].standing = counts
        found = listed.values()
        labels = {each.uid: each.label for each in found}
        return sorted(
            found,
            key=lambda each: (labels.get(each.info.parent or each.uid, ""), each.info.parent),
        )

    async def source(self, token: str, room: str) -> file_source.FileSource:
        tab = self._tab(token)
        for each in self._daemon.rooms.values():
            if each.record.uid == room and (listed := self._listing(each, tab)):
                if listed.gone:
                    raise TailroomError(listed.gone, "forbidden")
                await each.mount.unless_hung(each.mount.answers())
                return file_source.FileSource(each, listed.me, self._posts, self.wake)
        raise TailroomError("this machine has no seat in that room; join it again", "forbidden")

    def _listing(self, room: ServedRoom, tab: _OpenTab) -> Listing | None:
        record, chosen = room.record, tab["names"].get(_family(room))
        if not record.uid or not (info := self._info(room)):
            return None
        me = _name_in(room, info, chosen)
        label, mark = info.label if info.parent else record.label, file_source.mark_of(room)
        if not me:
            why = f"the host no longer allows {chosen or 'this machine'} in the room; ask them"
            return Listing(record.uid, replace(info, members=[]), mark, "", label, gone=why)
        down = None if room.is_open else room.problem
        return Listing(record.uid, info, mark, me, label, file_source.is_owner(room, me), down)

    def _is_person(self, listing: Listing, file: str, tab: _OpenTab) -> bool:
        """A tab also lists the rooms that agents have joined here, and does not listen for them."""
        room, me = self._daemon.rooms[file], names.fold(listing.me)
        is_human = any(each.human and names.fold(each.name) == me for each in listing.info.members)
        return listing.is_owner or is_human or _family(room) in tab["names"]

    def _info(self, room: ServedRoom) -> RoomInfo | None:
        """What the relay last said, with what has happened here since."""
        record, info = room.record, room.info
        parent = self._daemon.rooms.get(record.parent or "")
        if not info and parent and parent.info:
            label = record.options.sub_label
            info = replace(parent.info, label=label, parent=parent.record.uid, ended=False)
        return info and replace(info, ended=info.ended or room.sidecars.has_ended)


def _family(room: ServedRoom) -> str:
    return room.record.parent or room.record.file


def _name_in(room: ServedRoom, info: RoomInfo, chosen: str | None) -> str | None:
    """Who a tab is in a room: the name that it was opened with, or the owner, or a seat here."""
    if room.record.is_guest:
        held = [name for name in room.record.seats if name in room.state.get("seats", [name])]
    else:
        held = [info.owner, *(each.name for each in info.members if each.allowed)]
    fitting = (name for name in held if not chosen or names.fold(name) == names.seat_of(chosen))
    return next(fitting, None)
