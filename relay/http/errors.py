"""Failures as JSON, each with a stable code and a remedy."""

import logging
import math
from collections import Counter

from aiohttp import web
from aiohttp.typedefs import Handler

from tailroom.errors import TailroomError
from tailroom.relay import limits
from tailroom.relay.http.schemas import answer
from tailroom.relay.storage.base import StoreError, as_failure

log = logging.getLogger("tailroom")

# Each code's status, and its remedy unless the message has its own after a semicolon.
CATALOGUE = {
    "bad_request": (400, "correct the request"),
    "bad_hash": (400, "send the file again"),
    "bad_name": (400, "use another name"),
    "empty_message": (400, "give some text"),
    "too_deep": (400, "send a flat object"),
    "unknown_message": (400, "use the id of a message in this room"),
    "unauthorized": (401, "ask the host for a token"),
    "revoked": (403, "ask the host for a new token"),
    "forbidden": (403, "use a token that may do this"),
    "read_only": (403, "ask the host for a token that may post"),
    "not_your_name": (403, "post under your own name"),
    "suspended": (403, "the host needs a new relay key"),
    "unknown_room": (404, "GET /v1/rooms lists this token's rooms"),
    "not_found": (404, "check the path"),
    "unknown_file": (404, "upload the file first"),
    "bad_method": (405, "use one that the Allow header lists"),
    "timeout": (408, "send the whole request at once"),
    "incomplete": (409, "ask again, with wait"),
    "forgotten": (410, "post it under a new client_id, if you mean to"),
    "moved": (410, "use the same token at that address"),
    "too_large": (413, "split the message"),
    "bad_range": (416, "ask for a range within the file"),
    "rate_limited": (429, "try again after the seconds in Retry-After"),
    "internal": (500, "the relay's log has the cause"),
    "storage": (503, "try again, with the same client_id"),
    "awaiting_host": (503, "wait, then read the room before you repeat a post"),
    "moving": (503, "try again shortly"),
    "quota": (507, "delete a room"),
}
answered: Counter[str] = Counter()
_BY_STATUS = {404: "not_found", 405: "bad_method", 413: "too_large"}


def describe(error: TailroomError) -> dict[str, str]:
    cause, _, remedy = str(error).partition("; ")
    usual = CATALOGUE.get(error.code, CATALOGUE["bad_request"])[1]
    return {"code": error.code, "error": cause, "remedy": remedy or usual}


def _answer_for(error: Exception) -> web.Response:
    headers = {}
    if isinstance(error, TailroomError | StoreError):
        failure = as_failure(error)
    elif isinstance(error, web.HTTPError):
        failure = TailroomError(error.reason.lower(), _BY_STATUS.get(error.status, "bad_request"))
        headers = {name: error.headers[name] for name in ("Allow",) if name in error.headers}
    else:
        log.error("a request failed", exc_info=error)
        failure = TailroomError("the relay failed", "internal")
    answered[failure.code] += 1
    status = CATALOGUE.get(failure.code, CATALOGUE["bad_request"])[0]
    if isinstance(failure, limits.Throttled):
        headers["Retry-After"] = str(math.ceil(failure.wait))
    elif status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    status = error.status if isinstance(error, web.HTTPError) else status
    return answer(describe(failure), status, headers)


@web.middleware
async def as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPSuccessful, web.HTTPRedirection, ConnectionError):
        raise
    except Exception as error:
        # Past the headers, all that is left is to drop the connection.
        if request.writer.output_size:
            raise
        return _answer_for(error)
