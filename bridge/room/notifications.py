"""Desktop notifications of a person's mentions, in rooms where they were turned on."""

import asyncio
import logging
import subprocess

from tailroom.bridge.daemon import Daemon
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.control import requests
from tailroom.errors import TailroomError, explain
from tailroom.files.chatfile import ChatFile
from tailroom.join.inbox.batch import Interest
from tailroom.join.inbox.follow import Follower
from tailroom.platform import desktop
from tailroom.state import room_record

log = logging.getLogger("tailroom")

# A burst of mentions makes one notification.
_GATHER = 0.5


async def notify(daemon: Daemon, request: requests.Notify) -> None:
    file, name, room = request.file, request.name, daemon.room(request.file)
    was_on = room.record.options.notify
    room.record = room_record.update(file, lambda record: record.options.update({"notify": name}))
    if name and not was_on:
        room.tasks.start(notify_of_mentions(daemon, room))


async def notify_of_mentions(daemon: Daemon, room: ServedRoom) -> None:
    if not room.record.options.notify:
        return
    chat, changed = room.record.file, asyncio.Event()
    room.listeners.append(changed.set)
    try:
        calls = Interest(room.record.options.notify).is_called_in
        with ChatFile(chat) as file:
            follower = Follower(chat, file, file.line_start(file.size), calls)
        while name := room.record.options.notify:
            changed.clear()
            await _show(room, follower, Interest(name))
            await changed.wait()
            await asyncio.sleep(_GATHER)
    except TailroomError as error:
        log.warning("%s: no more notifications: %s", room.record.label, error)
    finally:
        room.listeners.remove(changed.set)


async def _show(room: ServedRoom, follower: Follower, interest: Interest) -> None:
    mentions = [
        line.text
        for line in follower.poll()
        if interest.priority(line) is not None and not interest.is_own(line)
    ]
    if not mentions:
        return
    title = room.record.label + (f": {len(mentions)} mentions" if len(mentions) > 1 else "")
    try:
        command = desktop.command(title, mentions[-1])
        await asyncio.to_thread(subprocess.run, command, check=True, timeout=10)
    except (TailroomError, OSError) as error:
        log.warning("a desktop notification failed: %s", explain(error))
    except subprocess.SubprocessError:
        # The error's own message would put chat text in the log.
        log.warning("a desktop notification failed; run `tailroom down` and `up` on the desktop")


HANDLERS = [requests.Notify.handled_by(notify)]
