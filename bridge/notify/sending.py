"""One try at giving a destination its unsent mentions. Each call blocks until that is over."""

import subprocess
import time

from tailroom.chat.printable import printable, to_json
from tailroom.errors import TailroomError
from tailroom.join.agents.hooks.loop_guard import Streak
from tailroom.platform import desktop, locks, processes, shell
from tailroom.state.notify_files import COMMAND, URL, Destination, Mention, Unsent
from tailroom.state.permissions import Permissions
from tailroom.state.room_record import Record

PAUSED = "paused"
# Seconds. The command may be an agent's whole turn.
MAX_RUN = 30 * 60
_LISTED, _BODY, _SHORTEST = 50, 3000, 100


def label(destination: Destination) -> str:
    """With no secret in it."""
    if destination.kind == URL:
        return f"{destination.value.partition(':')[0]}://…"
    return "the command" if destination.kind == COMMAND else "the desktop"


def prepare(destination: Destination) -> None:
    """Loads what sending takes, and raises if it can never work."""
    if destination.kind == URL:
        # Apprise takes a quarter of a second and 35 MB, so only those who use it load it.
        from tailroom.bridge.notify import services

        services.named_by(destination.value)
    elif destination.kind != COMMAND:
        desktop.command("", "")
    elif not destination.value.strip():
        raise TailroomError("--exec: give a command", "usage")


def send(record: Record, destination: Destination) -> None:
    unsent = Unsent(record.file, destination)
    with unsent.turn():
        if destination.kind == COMMAND:
            _run(record, destination, unsent)
        elif mentions := unsent.load():
            _show(destination, *_summary(record.label, mentions))
            _strike(unsent, mentions)


def _strike(unsent: Unsent, sent: list[Mention]) -> None:
    with unsent.changing() as mentions:
        mentions[:] = [each for each in mentions if each not in sent]


def _summary(room: str, mentions: list[Mention]) -> tuple[str, str]:
    listed = mentions[-_LISTED:]
    share = max(_SHORTEST, _BODY // len(listed))
    # On one line each, so that no text can pass for another's message.
    said = (f"{each['author'] or 'unsigned'}: {' '.join(each['text'].split())}" for each in listed)
    lines = [each if len(each) <= share else each[: share - 1] + "…" for each in said]
    title = room + (f": {len(mentions)} mentions" if len(mentions) > 1 else "")
    return title, printable("\n".join(lines))


def _show(destination: Destination, title: str, body: str) -> None:
    if destination.kind == URL:
        from tailroom.bridge.notify import services

        return services.send(destination.value, title, body)
    try:
        subprocess.run(desktop.command(title, body), check=True, timeout=10, capture_output=True)
    except subprocess.SubprocessError:
        # The error's own message would put chat text in the log.
        raise TailroomError("it failed; run `tailroom down` and `up` on the desktop") from None


def _run(record: Record, destination: Destination, unsent: Unsent) -> None:
    _outwait(*unsent.last_run())
    if not (mentions := unsent.load()):
        return
    streak = Streak(Permissions(record.file), destination.name)
    if not streak.allows():
        raise TailroomError("the loop guard holds it back until a person speaks", PAUSED)
    listed = [{key: value for key, value in each.items() if key != "offset"} for each in mentions]
    about = {"room": record.label, "file": record.file, "name": destination.name}
    given = to_json(about | listed[-1] | {"messages": listed}).encode(errors="replace") + b"\n"
    streak.count()
    child = shell.start(destination.value, destination.folder, given)
    unsent.note_run(child.pid, processes.start_time(child.pid) or 0, time.time() + MAX_RUN)
    # It goes on if this process stops, and must not then be given the same again.
    _strike(unsent, mentions)
    try:
        problem = f"it exited with {code}" if (code := child.wait(MAX_RUN)) else ""
    except subprocess.TimeoutExpired:
        shell.end(child.pid)
        child.wait()
        problem = f"it was ended after {MAX_RUN // 60} minutes"
    if problem:
        with unsent.changing() as later:
            later[:0] = mentions
        raise TailroomError(problem)


def _outwait(pid: int, start: float, deadline: float) -> None:
    """A command that an earlier background process started may still be running."""
    if not locks.wait_until(
        lambda: processes.start_time(pid) != start, deadline - time.time(), pause=0.2
    ):
        shell.end(pid)
