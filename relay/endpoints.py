"""Every HTTP endpoint of a relay."""

from aiohttp import web

from tailroom.relay.http import claims, events, files, health, messages, receipts, rooms
from tailroom.relay.link import long_poll, websocket
from tailroom.relay.smalltoak import endpoints as smalltoak
from tailroom.relay.web import relay_backend
from tailroom.smalltoak import PATH as SMALLTOAK

_ROOM = "/v1/rooms/{room}"

ROUTES = [
    *websocket.ROUTES,
    *long_poll.ROUTES,
    web.get("/v1/rooms", rooms.rooms),
    web.get(_ROOM, rooms.room),
    web.get(_ROOM + "/members", rooms.members),
    web.post(_ROOM + "/messages", messages.post),
    web.get(_ROOM + "/messages", messages.read),
    web.get(_ROOM + "/messages/{id}", messages.one),
    web.get(_ROOM + "/cursor", messages.cursor),
    web.put(_ROOM + "/cursor", messages.advance),
    web.post(_ROOM + "/cursor", messages.advance),
    web.get(_ROOM + "/receipts", receipts.of_room),
    web.get(_ROOM + "/messages/{id}/receipts", receipts.of_message),
    web.get(_ROOM + "/messages/{id}/answer", receipts.answer),
    web.post(_ROOM + "/attachments", files.upload),
    web.put(_ROOM + "/attachments", files.upload),
    web.put(_ROOM + "/attachments/{file}", files.upload_part),
    web.get(_ROOM + "/attachments/{file}", files.download),
    web.get(_ROOM + "/claims", claims.listed),
    web.post(_ROOM + "/claims", claims.claim),
    web.post(_ROOM + "/claims/release", claims.release),
    web.get(_ROOM + "/events", events.room_events, allow_head=False),
    web.get("/v1/events", events.all_events, allow_head=False),
    web.get("/healthz", health.health),
    web.get("/metrics", health.metrics),
    web.post(SMALLTOAK, smalltoak.post),
    web.get(SMALLTOAK, smalltoak.read, allow_head=False),
    *relay_backend.ROUTES,
]
