"""Claiming paths, releasing them, and listing who holds which."""

import time

import msgspec
from aiohttp import web

from tailroom import claims
from tailroom.relay.http import requests, schemas
from tailroom.relay.rooms import claiming
from tailroom.relay.rooms.room import Caller


# A misspelt `paths` must not release everything.
class _Release(msgspec.Struct, forbid_unknown_fields=True):
    paths: list[str] = []


class _Claim(_Release):
    seconds: float = claims.USUAL_SECONDS


async def listed(request: web.Request) -> web.Response:
    _, caller = await requests.authorize(request)
    found = [claim.to_json(time.time()) for claim in claiming.held(caller.room)]
    return schemas.answer({"claims": found})


async def claim(request: web.Request) -> web.Response:
    token, caller = await requests.authorize(request)
    sent = await requests.body(request, _Claim)
    return await _change(request, token, caller, sent.paths, claims.lasting(sent.seconds))


async def release(request: web.Request) -> web.Response:
    token, caller = await requests.authorize(request)
    return await _change(request, token, caller, (await requests.body(request, _Release)).paths, 0)


async def _change(
    request: web.Request, token: str, caller: Caller, paths: list[str], seconds: float
) -> web.Response:
    asked = claims.ClaimRequest(caller.names[0], paths, seconds)
    result = await claiming.change(caller, token, asked, requests.origin(request))
    return schemas.answer(result.to_json(time.time()), 200 if result.granted else 409)
