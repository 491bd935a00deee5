"""A shared room's claims and releases that its relay has yet to judge, one file each.

A command leaves the file, and the background process writes the answer. So a sandbox needs no
socket, and a request outlasts the relay's absence and a restart.
"""

from __future__ import annotations

import os
import time

from tailroom import claims
from tailroom.claims import ClaimRequest, ClaimResult
from tailroom.errors import TailroomError
from tailroom.state import home, migrations, paths, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from tailroom.state.permissions import Permissions

    class ClaimAnswer(TypedDict, total=False):
        at: float
        status: str
        # Their times are by this machine's clock.
        rows: list[claims.Row]
        error: str
        code: str

    class _RequestJson(TypedDict):
        name: str
        paths: list[str]
        seconds: float
        at: float
        deadline: float


SUFFIX = ".claim"
_MAX_FILE = 4 * claims.MAX_PATH * claims.MAX_HELD


class PendingClaim:
    """A request that was made at `at`, by a command that waits for the answer until `deadline`."""

    def __init__(self, path: str, permissions: Permissions) -> None:
        """Raises unless the file holds a request that may be made from where it lies."""
        stored: _RequestJson = sandbox.load(path, migrations.CLAIM_REQUEST, _MAX_FILE)
        try:
            self.request = ClaimRequest(stored["name"], stored["paths"], stored["seconds"])
            self.at, self.deadline = float(stored["at"]), float(stored["deadline"])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise TailroomError("it is not a claim", "bad_request") from None
        _check_may_ask(permissions, self.request.name, os.path.dirname(path))

    @property
    def is_awaited(self) -> bool:
        return time.time() < self.deadline

    def as_of_now(self) -> ClaimRequest | None:
        """A claim's time runs while it is unconfirmed. None once it is over."""
        request = self.request
        if not request.seconds or self.is_awaited:
            return request
        left = request.seconds - max(0, time.time() - self.at)
        return ClaimRequest(request.name, request.paths, left) if left > 0 else None


def _check_may_ask(permissions: Permissions, name: str, folder: str) -> None:
    """A sandbox may claim under the names that it could post under."""
    permissions.check_may_post(name)
    chat = permissions.chat
    is_in_home = folder == paths.claim_requests(chat)
    if not (is_in_home or sandbox.is_beside(chat, folder) or permissions.has_agent_seat(name)):
        raise TailroomError(
            f"this sandbox cannot claim as {name}; use tailroom's `claim` tool, or {sandbox.ASK}",
            "sandbox",
        )


def hand_in(permissions: Permissions, request: ClaimRequest, deadline: float) -> str:
    """Returns the file's path."""
    chat, name = permissions.chat, f"{time.time_ns()}.{os.urandom(4).hex()}{SUFFIX}"
    path = sandbox.writable(chat, paths.claim_requests(chat, name))
    _check_may_ask(permissions, request.name, os.path.dirname(path))
    stored = vars(request) | {"at": time.time(), "deadline": deadline}
    sandbox.save(path, stored, migrations.CLAIM_REQUEST)
    return path


def files(chat: str, spare_folders: list[str] | None = None) -> list[str]:
    """Oldest first."""
    folder = paths.claim_requests(chat)
    own = [os.path.join(folder, name) for name in home.entries(folder) if name.endswith(SUFFIX)]
    return sorted([*own, *sandbox.entries(chat, SUFFIX, spare_folders)], key=os.path.basename)


def answer_to(chat: str, path: str) -> ClaimResult | None:
    """Raises what the relay did."""
    answers: dict[str, ClaimAnswer] = home.cached(paths.claim_answers(chat), "answers", {})
    answer = answers.get(os.path.basename(path))
    if answer and "error" in answer:
        raise TailroomError(answer["error"], answer["code"])
    return ClaimResult(answer["status"], claims.from_rows(answer["rows"])) if answer else None
