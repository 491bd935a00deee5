"""Claiming and releasing in a room that is a file here."""

from __future__ import annotations

import os
import time

from tailroom.chat.interest import Interest
from tailroom.claims import GRANTED, REFUSED, UNCONFIRMED, ClaimRequest, ClaimResult
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.join import finding
from tailroom.join.claims import known, local_store, pending
from tailroom.join.inbox.inbox import Inbox
from tailroom.join.room import posting
from tailroom.platform import locks
from tailroom.state import home
from tailroom.state.permissions import Permissions

# Seconds of waiting for the relay's answer, and the same when it is known to be away.
_PATIENCE, _PATIENCE_AWAY = 8.0, 1.5
# A command looks for a little longer than it says, so that no answer falls in between.
_GRACE = 0.1


def change(chat: str, request: ClaimRequest) -> ClaimResult:
    permissions = known.keeper(chat)
    astray = finding.check_reaches_its_room(permissions.chat, permissions.record)
    permissions.check_may_post(request.name)
    if known.is_shared(permissions):
        result = _ask_relay(permissions, request)
    else:
        with local_store.changing(permissions) as table:
            if (result := table.apply(request)).line:
                posting.post(permissions, request.name, result.line)
    result.warnings += astray
    return result


def _ask_relay(permissions: Permissions, request: ClaimRequest) -> ClaimResult:
    chat, record = permissions.chat, permissions.record
    if record and record.options.smalltoak_url:
        raise TailroomError("a smalltoak server keeps no claims; host the room", "unsupported")
    # As before any post: a reader with no cursor starts after its own last message.
    Inbox(chat, Interest(request.name)).begin()
    if control.revive(record) or known.why_unsure(permissions) in (None, "connecting"):
        patience = _PATIENCE
    else:
        patience = _PATIENCE_AWAY if control.is_running(record) else 0
    path = pending.hand_in(permissions, request, time.time() + patience)
    locks.wait_until(lambda: not os.path.exists(path), patience + _GRACE, 0.003)
    permissions = Permissions(chat)
    table = known.table(permissions, before=path)
    if (answer := pending.answer_to(chat, path)) is not None:
        if answer.status == GRANTED:
            answer.warnings += known.unaware(permissions)
        return answer
    try:
        result = table.apply(request, confirmed=False)
    except TailroomError:
        home.remove(path)
        raise
    if result.status == REFUSED:
        home.remove(path)
    else:
        result.status = UNCONFIRMED
    result.warnings.append(known.why_unsure(permissions) or "the relay has not answered")
    return result
