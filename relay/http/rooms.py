"""The caller's rooms, and their members."""

import msgspec
from aiohttp import web

from tailroom.relay.http import requests, schemas
from tailroom.relay.http.requests import REGISTRY
from tailroom.relay.rooms.room import LiveRoom


def _described(room: LiveRoom) -> dict[str, object]:
    return {
        "room": room.config.label,
        "uid": room.uid,
        "parent": room.config.parent or None,
        "owner": room.authority.config.owner,
        "ended": room.config.ended,
        "head": room.log.head.seq,
    }


async def rooms(request: web.Request) -> web.Response:
    found = {
        f"{room.config.label}.{room.uid}": room
        for _, caller in await requests.holders(request)
        for room in await request.app[REGISTRY].family(caller.room)
    }
    after, limit = request.query.get("after", ""), requests.limit(request)
    later = sorted(key for key in found if key > after)
    page = later[:limit]
    return schemas.answer(
        {
            "rooms": [_described(found[key]) for key in page],
            "has_more": len(later) > limit,
            "next_after": page[-1] if page else after,
        }
    )


async def room(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    return schemas.answer(
        _described(caller.room) | {"seat": caller.names[0], "since": caller.since}
    )


async def members(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    listed = [msgspec.structs.asdict(member) for member in caller.room.info.members]
    for member in listed:
        del member["joined"]
    return schemas.answer({"members": listed})
