"""Starting the background process, and asking it things over its Unix socket."""

from __future__ import annotations

import json
import os
import time

from tailroom import version
from tailroom.errors import TailroomError
from tailroom.platform import disk, locks
from tailroom.state import home, paths, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tailroom.control.requests import ProcessStatus, RoomRequest
    from tailroom.protocol.calls import RelayCall
    from tailroom.protocol.rpc import Reply, Request
    from tailroom.state.room_record import Record

_START_WAIT = 30.0
# For what a process that is not stuck answers at once.
_PROMPT = 15.0
_NO_ANSWER = "the background process is not running, or does not answer; run `tailroom up`"


def folder_for(record: Record | None) -> str:
    """Where the process that serves a room keeps its lock and socket."""
    if record and record.foreground:
        return paths.of_chat(record.parent or record.file)
    return home.root()


def is_running(record: Record | None = None) -> bool:
    return locks.is_locked(paths.process_lock(folder_for(record)))


def is_current() -> bool:
    """Whether the background process runs, and is no older than this command.

    One that has no network, where this command has, does not count.
    """
    if not locks.is_locked(paths.build()):
        return False
    note: dict[str, object] = home.load_cache(paths.process_note())
    if note.get("cut_off"):
        from tailroom.platform import network

        if note["network"] != network.identity() and not network.is_cut_off():
            return False
    return tuple(map(int, disk.read(paths.build()).split())) >= version.build()


def is_sandboxed() -> bool:
    """Whether a background process that this command started would be of no use."""
    from tailroom.platform import network

    if sandbox.is_inside() or network.refuses_sockets():
        return True
    # A machine that is offline is no sandbox: its process has always run there.
    usual = home.cached(paths.process_note(), "network", network.identity())
    is_elsewhere = usual != network.identity() and not os.path.exists(paths.down_marker())
    return is_elsewhere and network.is_cut_off()


def spawn() -> int:
    from tailroom.platform import spawning

    return spawning.spawn_module(
        "tailroom.bridge", log=paths.log(), env={"TAILROOM_HOME": home.root()}
    )


def revive(record: Record | None) -> bool:
    """Restarts a background process that died or is outdated, without waiting for it."""
    if not record or record.foreground or is_current() or os.path.exists(paths.down_marker()):
        return False
    if is_sandboxed():
        return False
    spawn()
    return True


def start(meanwhile: Callable[[], object] = lambda: None) -> None:
    """Returns once the background process answers. One that is outdated is replaced."""
    from tailroom.platform import spawning

    if is_sandboxed():
        if not is_running():
            raise sandbox.refusal("starting the background process")
        ping()
        meanwhile()
        return
    home.remove(paths.down_marker())
    child = None if is_current() else spawn()
    meanwhile()
    give_up = time.monotonic() + _START_WAIT
    while time.monotonic() < give_up:
        if is_current() and answers():
            return
        if child is None and not is_current():
            child = spawn()
        elif child and (failure := spawning.exit_status(child)) is not None:
            if failure:
                break
            child = None  # It gave way to another, which may itself be on its way out.
        time.sleep(0.01)
    raise TailroomError(f"the background process did not start; see {paths.log()}", "not_running")


def answers() -> bool:
    try:
        return bool(ping())
    except TailroomError:
        return False


def stop() -> None:
    """Returns once the background process is gone. Nothing restarts it until `start`."""
    from tailroom.platform import network

    if is_running() and network.refuses_sockets():
        raise sandbox.refusal("stopping the background process")
    home.replace_file(paths.down_marker(), b"")
    give_up = time.monotonic() + 30
    asked = False
    while is_running():
        if time.monotonic() > give_up:
            raise TailroomError(
                "the background process does not stop; if the mount of a room's file hangs, it "
                f"stops once that answers, and otherwise see {paths.log()}"
            )
        try:
            asked = asked or ask_to_stop()
        except TailroomError:
            asked = False  # It is still starting, or already stopping.
        time.sleep(0.01)


# These three do without the request types, which take longer to import than `status` to run.
def ping() -> int:
    return int(exchange(home.root(), "ping", {}))


def ask_to_stop() -> bool:
    return exchange(home.root(), "down", {}, timeout=_PROMPT) is None


def status(record: Record | None, meanwhile: Callable[[], object] = lambda: None) -> ProcessStatus:
    found: ProcessStatus = exchange(
        folder_for(record), "status", {}, _NO_ANSWER, _PROMPT, meanwhile
    )
    if not record and not is_current() and not is_sandboxed():
        start()
        return status(None)
    return found


def call(request: Request[Reply], record: Record | None = None) -> Reply:
    """With `record`, the request is about that room, and goes to the process that serves it."""
    args = request.args() | ({"file": record.file} if record else {})
    return request.parse_reply(exchange(folder_for(record), request.op(), args))


def ask(request: RoomRequest[Reply], record: Record) -> Reply:
    """Like `call`, but first restarts a background process that died or is outdated."""
    return request.parse_reply(ask_plainly(request.op(), request.args(), record))


def ask_plainly(op: str, args: dict[str, object], record: Record) -> Any:
    """Like `ask`, without the request types, whose import takes longer than most commands."""
    if not record.foreground and not os.path.exists(paths.down_marker()):
        start()
    return exchange(folder_for(record), op, args | {"file": record.file})


def ask_relay(call: RelayCall[Reply], record: Record) -> Reply:
    """Makes a call on the room's relay, through the process that holds the link."""
    from tailroom.control.requests import AskRelay

    return call.parse_reply(ask(AskRelay(call.op(), call.args()), record))


def exchange(
    folder: str,
    op: str,
    args: dict[str, object],
    no_answer: str = _NO_ANSWER,
    timeout: float = 120,
    meanwhile: Callable[[], object] = lambda: None,
) -> Any:
    """One request to the process that holds a folder, and its reply, both as plain JSON."""
    from tailroom.platform import unix_socket

    try:
        request = json.dumps({"op": op, "args": args}).encode() + b"\n"
        reply = json.loads(
            unix_socket.ask(paths.control_socket(folder), request, timeout, meanwhile)
        )
    except PermissionError:
        raise sandbox.refusal("asking the background process") from None
    except (OSError, ValueError):
        raise TailroomError(no_answer, "not_running") from None
    if "error" in reply:
        raise TailroomError(reply["error"], reply["code"])
    return reply["result"]
