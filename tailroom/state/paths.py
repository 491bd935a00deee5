"""Where things are in the home. A lookup creates nothing: folders are made on the first write.

A file that has a module in this package, such as a room's record, is named there.
"""

import os
import re

from xxhash import xxh3_64_hexdigest

from tailroom.platform import disk, system
from tailroom.state import home


class _InHome:
    def __init__(self, *parts: str) -> None:
        self._parts = parts

    def __call__(self, *more: str) -> str:
        return home.path(*self._parts, *more)


class _OfChat(_InHome):
    def __call__(self, chat: str, *more: str) -> str:  # type: ignore[override]
        return os.path.join(home.state_folder(chat), *self._parts, *more)


log = _InHome("tailroom.log")
# While this exists, nothing restarts the background process.
down_marker = _InHome("down")
# Holds the background process's `version.build()`, and is locked for as long as it runs.
build = _InHome("process.build")
# Its id and its network, for commands that cannot ask it.
process_note = _InHome("process.json")
takeover_lock = _InHome("takeover.lock")
join_secret = _InHome("secret.json")
hosting_settings = _InHome("hosting.json")
# Folders.
mirrors = _InHome("rooms")
embedded_relay = _InHome("relay")
standalone_relay = _InHome("server")
sessions = _InHome("sessions")
mcp_servers = _InHome("sessions", "servers")
last_hooks = _InHome("sessions", "hooked")

# These take a chat's real path.
of_chat = _OfChat()
readers = _OfChat("readers")
room_status = _OfChat("status.json")
sent_mark = _OfChat("sent")
history = _OfChat("history")
access_lock = _OfChat("access.lock")
host_access_lock = _OfChat("host-access.lock")
decisions = _OfChat("decisions.json")
ending = _OfChat("ending.json")
subroom_list_lock = _OfChat("subs.lock")
subroom_files = _OfChat("sub-files.json")
subroom_files_lock = _OfChat("sub-files.lock")
guard_setting = _OfChat("guard.json")
claim_requests = _OfChat("claims")
claim_answers = _OfChat("claim-answers.json")
smalltoak_store = _OfChat("smalltoak.db")
answered = _OfChat("answered.json")
joined = _OfChat("joined.json")
given_numbers = _OfChat("numbers.json")


def holds_credentials(path: str) -> bool:
    secret = r"(secret|hosting)\.json|files/\w+/room\.json|(retired|relay|server)/.*"
    real_path, root = disk.real_path(path), os.path.join(disk.real_path(home.root()), "")
    inside = real_path.removeprefix(root).replace(os.sep, "/")
    return real_path.startswith(root) and re.fullmatch(secret, inside) is not None


# These take the folder of a process: the home, a chat's own for `tailroom bridge`, or a relay's.
def process_lock(folder: str) -> str:
    return os.path.join(folder, "process.lock")


def control_socket(folder: str) -> str:
    path = os.path.join(folder, "control.sock")
    return system.socket_address(path, xxh3_64_hexdigest(os.fsencode(folder)))


def web_state(folder: str) -> str:
    return os.path.join(folder, "web.json")


def relay_identity(folder: str) -> str:
    return os.path.join(folder, "identity.pem")
