"""The caller's rooms, and their members."""

from typing import Any

import msgspec
from aiohttp import web

from tailroom.relay.api import requests, shapes
from tailroom.relay.endpoints import HUB, routes
from tailroom.relay.room import Room


def _described(room: Room) -> dict[str, Any]:
    return {
        "room": room.charter.label,
        "uid": room.uid,
        "parent": room.charter.parent or None,
        "owner": room.authority.charter.owner,
        "ended": room.charter.ended,
        "head": room.log.head.seq,
    }


@routes.get("/v1/rooms")
async def rooms(request: web.Request) -> web.Response:
    found = {
        f"{room.charter.label}.{room.uid}": room
        for _, caller in await requests.holders(request)
        for room in await request.app[HUB].family(caller.room)
    }
    after, limit = request.query.get("after", ""), requests.limit(request)
    later = sorted(key for key in found if key > after)
    page = later[:limit]
    return shapes.answer(
        {
            "rooms": [_described(found[key]) for key in page],
            "has_more": len(later) > limit,
            "next_after": page[-1] if page else after,
        }
    )


@routes.get("/v1/rooms/{room}")
async def room(request: web.Request) -> web.Response:
    _, caller = await requests.entrant(request)
    return shapes.answer(_described(caller.room) | {"seat": caller.names[0]})


@routes.get("/v1/rooms/{room}/members")
async def members(request: web.Request) -> web.Response:
    _, caller = await requests.entrant(request)
    listed = [msgspec.structs.asdict(member) for member in caller.room.info.members]
    return shapes.answer({"members": listed})
