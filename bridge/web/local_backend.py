"""The web page on a loopback port, for this home's own rooms. It reaches each through its link."""

import asyncio
import secrets
import time
from contextlib import ExitStack
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec.structs import replace

from tailroom import names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.errors import TailroomError
from tailroom.join.room.membership import set_allowed
from tailroom.protocol import calls, tokens
from tailroom.protocol.rpc import Reply
from tailroom.relay.http.errors import as_json
from tailroom.relay.limits import MAX_BODY
from tailroom.relay.web import page
from tailroom.relay.web.backend import Listing
from tailroom.state import home

_LINK_LIFETIME = 600.0
_TAB_LIFETIME = 7 * 86400.0


@web.middleware
async def _on_loopback(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuses a name that another site has pointed at this machine."""
    if request.host.partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise TailroomError("this page has no such name; open it at 127.0.0.1", "forbidden")
    return await handler(request)


class LocalBackend:
    def __init__(self, daemon: Daemon, path: str) -> None:
        self._daemon, self._path = daemon, path
        stored = home.load_cache(path)
        self._port: int = stored.get("port", 0)
        # By the hash of a link's secret: `expires`, the hash of the `token` that used it, and
        # the name that it has in one room.
        self._tabs: dict[str, dict[str, Any]] = stored.get("tabs", {})
        self._waiting: set[asyncio.Event] = set()
        self._runner: web.AppRunner | None = None
        self._starting = asyncio.Lock()

    async def resume(self) -> None:
        """Listens again for the tabs that an earlier process left open."""
        if self._live_tabs():
            await self._listen()
        else:
            home.remove(self._path)

    async def link(self, room: ServedRoom, name: str) -> str:
        await self._listen()
        secret, uid = secrets.token_urlsafe(16), room.record.uid
        tab = {"expires": time.time() + _LINK_LIFETIME, "token": "", "names": {_family(room): name}}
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

    def _live_tabs(self) -> dict[str, dict[str, Any]]:
        return {key: tab for key, tab in self._tabs.items() if tab["expires"] > time.time()}

    def _save(self) -> None:
        self._tabs = self._live_tabs()
        home.save(self._path, {"port": self._port, "tabs": self._tabs})

    def _tab(self, token: str) -> dict[str, Any]:
        digest = tokens.digest(token)
        for tab in self._live_tabs().values():
            if tab["token"] == digest:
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
        found = []
        for room in self._daemon.rooms.values():
            if room.info and (me := _name_in(room, tab)):
                record, info = room.record, room.info
                label = info.label if info.parent else record.label
                is_owner = bool(record.host_token) and names.fold(me) == names.fold(info.owner)
                down = None if room.is_open else room.problem
                found.append(Listing(record.uid, info, room.progress[1], me, label, is_owner, down))
        labels = {each.uid: each.label for each in found}
        return sorted(
            found,
            key=lambda each: (labels.get(each.info.parent or each.uid, ""), each.info.parent),
        )

    def _authorize(self, token: str, uid: str) -> tuple[ServedRoom, str]:
        tab = self._tab(token)
        for room in self._daemon.rooms.values():
            if room.record.uid == uid and (me := _name_in(room, tab)):
                return room, me
        raise TailroomError("this machine has no seat in that room; join it again", "forbidden")

    async def call(self, token: str, call: calls.Call[Reply]) -> Reply:
        found, me = self._authorize(token, call.room)
        call = replace(call, token=found.record.host_token or _seats(found)[me])
        if isinstance(call, calls.Post):
            call.name = me
        return await found.call(call)

    async def allow(self, token: str, room: str, name: str, allowed: bool) -> None:
        found, me = self._authorize(token, room)
        if not found.info or names.fold(me) != names.fold(found.info.owner):
            raise TailroomError("only the room's owner can allow or deny; ask them", "forbidden")
        # It calls back into this process, to tell the relay.
        if warning := await asyncio.to_thread(set_allowed, found.record.file, name, allowed):
            raise TailroomError(f"the access list has changed; {warning}")


def _family(room: ServedRoom) -> str:
    return room.record.parent or room.record.file


def _seats(room: ServedRoom) -> dict[str, str]:
    """The seats that still hold."""
    valid = room.state.get("seats", ())
    return {name: token for name, token in room.record.seats.items() if name in valid}


def _name_in(room: ServedRoom, tab: dict[str, Any]) -> str | None:
    """Who a tab is in a room: the name that it was opened with, or the owner, or a seat here."""
    chosen: str | None = tab["names"].get(_family(room))
    if room.record.is_guest:
        held = list(_seats(room))
    else:
        info = room.info
        held = [info.owner, *(each.name for each in info.members if each.allowed)] if info else []
    fitting = (name for name in held if not chosen or names.fold(name) == names.seat_of(chosen))
    return next(fitting, None)
