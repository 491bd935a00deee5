"""Which name an agent's session has in which rooms. `join` writes it, and the hooks read it."""

from __future__ import annotations

import os
import time

from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.join.agents.runtimes import base
from tailroom.platform import locks, processes
from tailroom.state import home, paths, places, room_record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class _TurnJson(TypedDict, total=False):
        busy_since: float
        continued: int

    class _LastHookJson(TypedDict, total=False):
        facts: list[str]
        started: float | None


_FORGET_AFTER = 90 * 86400


class Session:
    def __init__(self, key: str) -> None:
        self.key = key
        self.file = self.path("json")

    @staticmethod
    def named(session_id: str) -> Session:
        return Session(xxh3_64_hexdigest(session_id.encode(errors="replace")))

    def path(self, kind: str) -> str:
        return paths.sessions(f"{self.key}.{kind}")

    def seats(self) -> dict[str, str]:
        """The name in each chat, the latest joined last."""
        if not os.path.exists(self.file):
            return {}
        seats: object = home.cached(self.file, "seats", None)
        if not isinstance(seats, dict) or not all(isinstance(n, str) for n in seats.values()):
            raise TailroomError(f"{self.file} is damaged; join the room again", "damaged")
        # A mirrored file that is missing will be back. Any other was deleted on purpose.
        return {
            chat: name
            for chat, name in zip(map(places.moved_to, seats), seats.values(), strict=True)
            if os.path.exists(chat) or room_record.load(chat)
        }

    def bind(self, seats: dict[str, str], runtime: str) -> None:
        from tailroom.join.presence import local

        _delete_old(home.make(paths.sessions()))
        home.save(self.file, {"seats": seats})
        for chat, name in seats.items():
            local.note(chat, name, runtime=runtime)

    def seats_or_empty(self) -> dict[str, str]:
        """Takes a damaged file for an empty one."""
        try:
            return self.seats()
        except TailroomError:
            return {}

    def claim_parent(self, runtime: base.Runtime | None) -> locks.Lock:
        """Lets hooks find this session by its runtime's process, for as long as the lock is held.

        That is for an MCP server that was given no session id (`runtime` is None), or one that
        goes stale when the conversation is cleared.
        """
        folder = paths.mcp_servers()
        _delete_of_dead_processes(folder, pid_at=2)
        kind = runtime.name if runtime else "unnamed"
        claim = f"{kind}.{processes.runtime_pid()}.{os.getpid()}.{self.key}"
        return locks.Lock(os.path.join(folder, claim))


class Turn:
    """Whether a session is in a turn, as its hooks last saw."""

    def __init__(self, session: Session) -> None:
        self.file = session.path("turn")
        self._stored: _TurnJson = home.load_cache(self.file)
        self.busy_since: float = self._stored.get("busy_since", 0)
        # Turn ends in a row at which some hook kept the runtime going.
        self.continued: int = self._stored.get("continued", 0)

    def is_under_way(self, at_most: float) -> bool:
        return bool(self.busy_since) and time.time() < self.busy_since + at_most

    def begin(self) -> None:
        home.save(self.file, {"busy_since": time.time(), "continued": self.continued})

    def end(self) -> None:
        if (ended := {"continued": self.continued}) != self._stored:
            home.save(self.file, ended)


class Subagents:
    """Counts a session's running subagents, from the calls of `runtime.subagent_tool`.

    One whose end was missed counts until the next prompt.
    """

    def __init__(self, session: Session, runtime: base.Runtime) -> None:
        self._file, self._runtime = session.path("subagents"), runtime

    @property
    def are_running(self) -> bool:
        try:
            with open(self._file, encoding="utf-8") as file:
                marks = file.read()
        except FileNotFoundError:
            return False
        return marks.count("+") > marks.count("-")

    def note(self, event: base.Json, has_ended: bool) -> None:
        tool = self._runtime.subagent_tool
        if tool and tool == self._runtime.tool_call(event)[0]:
            home.make(paths.sessions())
            # Appended, since their hooks run side by side.
            with open(self._file, "a", encoding="utf-8") as file:
                file.write("-" if has_ended else "+")

    def forget(self) -> None:
        home.remove(self._file)


class LastHook:
    """The latest hook that a runtime's process ran: for which session, and its idle route."""

    def __init__(self, session_id: str, idle_route: str) -> None:
        self.session_id, self.idle_route = session_id, idle_route

    def save(self, runtime: base.Runtime) -> None:
        facts = [self.session_id, self.idle_route]
        # The parent is usually the runtime, and on macOS it is slow to make sure.
        if home.cached(self._path(runtime, processes.parent_pid()), "facts", [""]) == facts:
            return
        pid = processes.runtime_pid()
        stored: _LastHookJson = {"facts": facts, "started": processes.start_time(pid)}
        before: _LastHookJson = home.load_cache(self._path(runtime, pid))
        if before != stored:
            _delete_of_dead_processes(paths.last_hooks(), pid_at=1)
            home.save(self._path(runtime, pid), stored)

    @staticmethod
    def load(runtime: base.Runtime, pid: int) -> LastHook | None:
        stored: _LastHookJson = home.load_cache(LastHook._path(runtime, pid))
        # Process ids are reused.
        if stored and stored.get("started") == processes.start_time(pid):
            return LastHook(*stored["facts"])
        return None

    @staticmethod
    def above(runtime: base.Runtime) -> LastHook | None:
        """That of the nearest ancestor: a wrapper such as `uvx` may stand in between."""
        return next(filter(None, (LastHook.load(runtime, p) for p in processes.ancestors())), None)

    @staticmethod
    def _path(runtime: base.Runtime, pid: int) -> str:
        return paths.last_hooks(f"{runtime.name}.{pid}")


def find(session_id: str, runtime: base.Runtime, runtime_pid: int = 0) -> Session:
    """The session that a hook or a shell command runs in."""
    session = Session.named(session_id)
    folder = paths.mcp_servers()
    if os.path.exists(session.file) or not os.path.isdir(folder):
        return session
    mine = (
        f"unnamed.{runtime_pid or processes.runtime_pid()}.",
        f"{runtime.name}.{runtime.exported_pid()}.",
    )
    claims = [
        entry
        for entry in os.listdir(folder)
        if entry.startswith(mine) and locks.is_locked(os.path.join(folder, entry))
    ]
    # One process with several sessions: waking the wrong one would take another's messages.
    return Session(claims[0].rpartition(".")[2]) if len(claims) == 1 else session


def shell_runtime() -> base.Runtime | None:
    """The runtime whose agent ran this command, if an agent did."""
    present = [each for each in base.every() if os.environ.get(each.shell_variable)]

    # A runtime started from another's shell inherits the other's variables.
    def distance(runtime: base.Runtime) -> int:
        pid = processes.runtime_pid()
        if runtime.exported_pid() == str(pid) or LastHook.load(runtime, pid):
            return 0
        return 2 if runtime.exported_pid() or LastHook.above(runtime) else 1

    return min(present, key=distance, default=None)


def bind_shell(chat: str, name: str) -> None:
    """Binds the session whose agent ran this command, if an agent did."""
    if not (runtime := shell_runtime()):
        return
    if runtime.shell_has_session_id:
        session = find(os.environ[runtime.shell_variable], runtime)
    elif last := LastHook.above(runtime):
        session = find(last.session_id, runtime)
    else:
        return
    session.bind(session.seats_or_empty() | {chat: name}, runtime.name)


def _delete_of_dead_processes(folder: str, pid_at: int) -> None:
    """`pid_at` counts the dotted parts of a file's name."""
    for entry in home.entries(folder):
        pid = "".join(entry.split(".")[pid_at : pid_at + 1])
        if pid.isdecimal() and not processes.is_alive(int(pid)):
            home.remove(os.path.join(folder, entry))


def _delete_old(folder: str) -> None:
    touched: dict[str, float] = {}
    entries = [
        entry for entry in os.scandir(folder) if entry.is_file() and not entry.name.endswith("tmp")
    ]
    for entry in entries:
        key = entry.name.partition(".")[0]
        touched[key] = max(touched.get(key, 0), entry.stat().st_mtime)
    for entry in entries:
        if touched[entry.name.partition(".")[0]] < time.time() - _FORGET_AFTER:
            home.remove(entry.path)
