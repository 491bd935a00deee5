"""What became of a message: who has been given it, and its answer."""

import asyncio
import contextlib

from aiohttp import web

from tailroom import names
from tailroom.chat import questions
from tailroom.relay.http import requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms import history, receipts
from tailroom.relay.rooms.room import LiveRoom

_STEP = 200


async def of_room(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    found = await receipts.given(request.app[REGISTRY].store, caller.room)
    return schemas.answer({"given": found})


async def of_message(request: web.Request) -> web.Response:
    room = (await requests.authorize(request))[1].room
    message = await requests.message(request, room)
    [given] = await receipts.given_to(request.app[REGISTRY].store, room, [message.id])
    given.discard(names.fold(message.author or ""))
    return schemas.answer(
        {"given_to": sorted(given), "delivery": receipts.states(room.info, message)}
    )


def _may_end(room: LiveRoom, author: str | None) -> bool:
    agents = {names.fold(each.name) for each in room.info.members if each.guest and not each.human}
    return names.seat_of(author or "") not in agents


async def answer(request: web.Request) -> web.Response:
    token, caller = await requests.authorize(request)
    room, deadline = caller.room, asyncio.get_running_loop().time() + requests.wait(request)
    asked = await requests.message(request, room)
    question = questions.Pending(history.parsed(room, asked), asked.id, room.info.owner)
    position = asked.id
    with contextlib.suppress(TimeoutError), room.attend(caller, follow_presence=False) as wake:
        while True:
            wake.clear()
            page = await history.after(room, position, _STEP)
            room.admit(token)
            for each in page.messages:
                message = history.parsed(room, each, bool(each.edits))
                if questions.is_ending(message) and _may_end(room, each.author):
                    return schemas.answer({"answer": None, "ended": True})
                is_later = not each.continues or each.continues > asked.id
                if is_later and question.is_answered_by(message, each.continues or each.id):
                    whole = await history.one(room, each.id)
                    return schemas.answer({"answer": schemas.message(room, whole)})
            position = page.position
            if page.has_more:
                await asyncio.sleep(0)
            elif room.config.ended:
                break
            else:
                async with asyncio.timeout_at(deadline):
                    await wake.wait()
    return schemas.answer({"answer": None, "ended": room.config.ended})
