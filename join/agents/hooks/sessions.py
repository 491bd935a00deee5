"""Which name an agent's session has in which rooms. `join` writes it, and the hooks read it."""

from __future__ import annotations

import os
import time

from xxhash import xxh3_64_hexdigest

from tailroom.errors import TailroomError
from tailroom.join.presence import local
from tailroom.platform import processes, system
from tailroom.state import home, room_record

_FORGET_AFTER = 90 * 86400
_SHELL_IDS = {"codex": "CODEX_THREAD_ID", "pi": "PI_SESSION_ID", "claude": "CLAUDE_CODE_SESSION_ID"}


class Session:
    def __init__(self, key: str) -> None:
        self.key = key
        self.file = self.path("json")

    @staticmethod
    def named(identity: str) -> Session:
        return Session(xxh3_64_hexdigest(identity.encode(errors="replace")))

    def path(self, kind: str) -> str:
        return home.path("sessions", f"{self.key}.{kind}")

    def seats(self) -> dict[str, str]:
        """The name in each chat, the latest joined last."""
        if not os.path.exists(self.file):
            return {}
        seats = home.load_cache(self.file).get("seats")
        if not isinstance(seats, dict) or not all(isinstance(n, str) for n in seats.values()):
            raise TailroomError(f"{self.file} is damaged; join the room again", "damaged")
        # A mirrored file that is missing will be back. Any other was deleted on purpose.
        return {
            chat: name
            for chat, name in seats.items()
            if os.path.exists(chat) or room_record.load(chat)
        }

    def bind(self, seats: dict[str, str], runtime: str) -> None:
        _sweep(home.folder("sessions"))
        home.save(self.file, {"seats": seats})
        for chat, name in seats.items():
            local.note(chat, name, runtime=runtime)

    def seats_if_sound(self) -> dict[str, str]:
        try:
            return self.seats()
        except TailroomError:
            return {}

    def claim_parent(self, kind: str) -> system.Lock:
        """Lets hooks find this session by its runtime's process, for as long as the lock is held.

        `kind` is "claude", whose session id changes at /clear, or "unnamed" where there is no id.
        """
        folder = home.folder("sessions", "servers")
        for entry in os.listdir(folder):
            if not processes.is_alive(int(entry.split(".")[2])):
                home.remove(os.path.join(folder, entry))
        claim = f"{kind}.{processes.runtime_pid()}.{os.getpid()}.{self.key}"
        return system.Lock(os.path.join(folder, claim))


def find(identity: str, is_claude: bool) -> Session:
    """The session that a hook or a shell command runs in."""
    session = Session.named(identity)
    folder = home.path("sessions", "servers")
    if os.path.exists(session.file) or not os.path.isdir(folder):
        return session
    mine: tuple[str, ...] = (f"unnamed.{processes.runtime_pid()}.",)
    if is_claude:
        mine += (f"claude.{os.environ.get('CLAUDE_PID')}.",)
    claims = [
        entry
        for entry in os.listdir(folder)
        if entry.startswith(mine) and system.is_locked(os.path.join(folder, entry))
    ]
    # One process with several sessions: waking the wrong one would take another's messages.
    return Session(claims[0].rpartition(".")[2]) if len(claims) == 1 else session


def bind_shell(chat: str, name: str) -> None:
    """Binds the session whose agent ran this command, if an agent did."""
    present = [runtime for runtime, variable in _SHELL_IDS.items() if os.environ.get(variable)]
    if not present:
        return
    # A runtime started from another's shell inherits the other's variables.
    is_nearest = "claude" in present and os.environ.get("CLAUDE_PID") == str(
        processes.runtime_pid()
    )
    runtime = "claude" if is_nearest else present[0]
    session = find(os.environ[_SHELL_IDS[runtime]], runtime == "claude")
    session.bind(session.seats_if_sound() | {chat: name}, runtime)


def _sweep(folder: str) -> None:
    touched: dict[str, float] = {}
    entries = [entry for entry in os.scandir(folder) if not entry.name.endswith(("servers", "tmp"))]
    for entry in entries:
        key = entry.name.partition(".")[0]
        touched[key] = max(touched.get(key, 0), entry.stat().st_mtime)
    for entry in entries:
        if touched[entry.name.partition(".")[0]] < time.time() - _FORGET_AFTER:
            home.remove(entry.path)
