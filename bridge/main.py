"""Starts the process that serves rooms, with all that it answers and runs."""

import contextlib
import gc
import logging

from tailroom.bridge import takeover
from tailroom.bridge.attachments.task import carry_attachments
from tailroom.bridge.daemon import Daemon, RoomTask
from tailroom.bridge.handlers import forget, host, join, lifecycle, message_ids, move
from tailroom.bridge.room import (
    claims,
    following,
    notifications,
    positions,
    presence,
    receipts,
    sandboxes,
    subrooms,
)
from tailroom.bridge.smalltoak.share import share_with_smalltoak
from tailroom.bridge.transport.status import report_routes
from tailroom.bridge.web import answered
from tailroom.bridge.web import handlers as web
from tailroom.control import client as control
from tailroom.control import requests
from tailroom.platform import event_loop, locks
from tailroom.protocol.rpc import Dispatcher
from tailroom.state import paths, room_record
from tailroom.state.room_record import Record

log = logging.getLogger("tailroom")

REQUESTS = Dispatcher(
    requests.ProcessId.handled_by(lifecycle.ping),
    requests.Down.handled_by(lifecycle.down),
    requests.Status.handled_by(lifecycle.status),
    requests.Progress.handled_by(lifecycle.progress),
    requests.AskRelay.handled_by(lifecycle.relay),
    requests.StopMirroring.handled_by(lifecycle.leave),
    requests.Retire.handled_by(lifecycle.retire),
    requests.EndAsGuest.handled_by(lifecycle.end),
    requests.Host.handled_by(host.host),
    requests.SyncAccess.handled_by(host.sync_access),
    requests.MakeInvitation.handled_by(host.invite),
    requests.Join.handled_by(join.join),
    requests.Forget.handled_by(forget.forget),
    requests.MessageIds.handled_by(message_ids.message_ids),
    requests.Move.handled_by(move.move),
    requests.Notify.handled_by(notifications.notify),
    requests.SyncSubs.handled_by(subrooms.sync_subs),
    requests.Web.handled_by(web.web),
)
ROOM_TASKS: list[RoomTask] = [
    claims.settle_claims,
    following.follow_moves,
    move.follow_folder,
    web.refresh_pages,
    answered.note_answered,
    carry_attachments,
    notifications.notify_of_mentions,
    positions.keep_positions,
    presence.share_presence,
    receipts.mark_sent,
    report_routes,
    sandboxes.take_messages,
    sandboxes.write_status,
    share_with_smalltoak,
    subrooms.follow_subs,
]


def run(only: Record | None = None, is_spawned: bool = False) -> bool:
    """Serves the home's rooms, or `only` one, until stopped. False if another process does."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    folder = control.folder_for(only)

    async def serve() -> None:
        found, damaged = ([only], []) if only else room_record.survey()
        for problem in damaged:
            log.error("%s", problem)
        served = [record for record in found if only or not record.foreground]
        await Daemon(folder, ROOM_TASKS).run(served, REQUESTS)

    # Bursts make many short-lived objects, and no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    with contextlib.ExitStack() as held:
        if only and (lock := locks.try_lock(paths.process_lock(folder))):
            held.enter_context(lock)
        elif only or not takeover.claim_home(held, is_spawned):
            return False
        event_loop.serve(serve())
    return True
