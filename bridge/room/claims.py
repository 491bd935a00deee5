"""Taking this machine's claims and releases to the relay, in order, and answering their makers."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from functools import partial

from tailroom import claims, names
from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.chat import claim_lines, compose
from tailroom.claims import REFUSED, RELEASED, ClaimRequest
from tailroom.errors import TailroomError
from tailroom.files import chatfile
from tailroom.join.claims import local_store, pending, wording
from tailroom.platform import real_paths, threads
from tailroom.protocol.claim_calls import ChangeClaims, ClaimReply
from tailroom.state import home, paths
from tailroom.state.permissions import Permissions

# Any other failure may pass, so its request stays.
_FINAL = ("bad_name", "bad_request", "not_your_name", "read_only", "revoked", "too_many")
_OLD_RELAY, _DELETED = "unknown_op", "deleted"
_KEEP_ANSWERS, _CATCH_UP = 30.0, 1.0


async def settle_claims(daemon: Daemon, room: ServedRoom) -> None:
    if not room.link or room.record.parent:
        return
    chat, due, settler = room.record.file, asyncio.Event(), _Settler(room)
    watched: set[str] = set()
    spare: list[str] = []
    could_answer = False

    def can_answer() -> bool:
        return room.is_open or room.is_deleted

    def notice(path: str) -> None:
        if path.endswith(pending.SUFFIX):
            due.set()

    def look() -> None:
        spare[:] = room.sidecars.spare_folders
        for folder in {paths.claim_requests(chat), *spare}:
            daemon.watches.add(folder, notice, may_hang=room.mount.is_remote)
            watched.add(folder)
        room.mount.soon(waiting, compare)

    def waiting() -> list[str]:
        return pending.files(chat, spare)

    def compare(files: Callable[[], list[str]]) -> None:
        # While the relay is away, only a new request makes the link try sooner than it would.
        with contextlib.suppress(OSError):
            if set(files()) - (settler.done if can_answer() else settler.tried):
                due.set()

    def look_if_back() -> None:
        nonlocal could_answer
        before, could_answer = could_answer, can_answer()
        if could_answer and not before:
            look()

    with contextlib.suppress(OSError, TailroomError):
        home.make(paths.claim_requests(chat))
        if room.record.has_seats_to_give:
            await room.mount.in_turn(lambda: _take_over_local_claims(Permissions(chat)))
    room.checks.append(look)
    room.listeners.append(look_if_back)
    look()
    try:
        while await due.wait():
            due.clear()
            with contextlib.suppress(OSError, TailroomError):
                await settler.settle_all()
    finally:
        for folder in watched:
            daemon.watches.remove(folder, notice)


def _take_over_local_claims(permissions: Permissions) -> None:
    """Those from before the chat was hosted."""
    together: dict[tuple[str, float], list[str]] = {}
    for claim in local_store.load(permissions).claims:
        together.setdefault((claim.holder, claim.until), []).append(claim.path)
    for (holder, until), held in together.items():
        pending.hand_in(permissions, ClaimRequest(holder, held, max(1, until - time.time())), 0)
    local_store.remove(permissions.chat)


class _Settler:
    def __init__(self, room: ServedRoom) -> None:
        self._room, self._chat = room, room.record.file
        self._answers: dict[str, pending.ClaimAnswer] = {}
        # The files of the last pass, and those that were answered and could not be removed.
        self.tried: set[str] = set()
        self.done: set[str] = set()

    async def settle_all(self) -> None:
        self.tried = set(
            files := await self._room.mount.in_turn(partial(pending.files, self._chat))
        )
        for path in [each for each in files if each not in self.done]:
            await self._settle(path)
            self.done.add(path)
            with contextlib.suppress(OSError):
                await self._room.mount.call(partial(_remove, path))
                self.done.remove(path)
            await asyncio.sleep(0)

    async def _settle(self, path: str) -> None:
        try:
            waiting = await self._room.mount.call(
                lambda: pending.PendingClaim(path, Permissions(self._chat))
            )
        except TailroomError as error:
            self._answer(path, {"error": str(error)[:500], "code": error.code})
            return
        if not (request := waiting.as_of_now()):
            return
        try:
            reply = await self._ask(request)
        except TailroomError as error:
            if error.code not in (*_FINAL, _OLD_RELAY, _DELETED):
                raise
            lost = (
                "the relay keeps no claims; upgrade it" if error.code == _OLD_RELAY else str(error)
            )
            self._answer(path, {"error": lost, "code": error.code})
        else:
            found = claims.from_rows(reply.rows, reply.now - time.time())
            lost = wording.held(found) if reply.status == REFUSED else ""
            await self._catch_up(reply)
            self._answer(path, {"status": reply.status, "rows": [each.row for each in found]})
        if lost and request.seconds and not waiting.is_awaited:
            about = f"your unconfirmed claim on {claim_lines.listed(request.paths)}"
            notice = compose.notice(
                f"@{request.name} {about} lost: {lost}", self._room.style.clock()
            )
            await threads.in_thread(lambda: chatfile.append(self._chat, notice))

    async def _ask(self, request: ClaimRequest) -> ClaimReply:
        room = self._room
        if room.is_deleted:
            raise TailroomError("the room was deleted from its relay, with its claims", _DELETED)
        tokens = {names.fold(name): token for name, token in room.record.seats.items()}
        token = room.record.host_token or tokens.get(names.seat_of(request.name), "")
        return await room.call(
            ChangeClaims(request.name, request.paths, request.seconds, token=token)
        )

    async def _catch_up(self, reply: ClaimReply) -> None:
        """So that the next command here finds the change, and its line in the chat."""
        room, give_up = self._room, time.monotonic() + _CATCH_UP
        while time.monotonic() < give_up:
            told = set(room.info.claims if room.info else ())
            is_told = told.isdisjoint if reply.status == RELEASED else told.issuperset
            if reply.status == REFUSED or (is_told(reply.rows) and room.progress[0] >= reply.head):
                return
            await asyncio.sleep(0.002)

    def _answer(self, path: str, answer: "pending.ClaimAnswer") -> None:
        answer["at"] = now = time.time()
        recent = {key: old for key, old in self._answers.items() if now < old["at"] + _KEEP_ANSWERS}
        self._answers = recent | {os.path.basename(path): answer}
        home.save(paths.claim_answers(self._chat), {"answers": self._answers})


def _remove(path: str) -> None:
    """The home may be behind a link. A spare folder must not be."""
    folder, name = os.path.split(path)
    is_in_home = folder.startswith(home.root() + os.sep)
    real_paths.remove(os.path.join(os.path.realpath(folder), name) if is_in_home else path)
