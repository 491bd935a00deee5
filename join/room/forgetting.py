"""Where a secret may still be, once it has been forgotten."""

import os

from tailroom.control.requests import Forgotten
from tailroom.files import sync_tools
from tailroom.state import paths, sandbox
from tailroom.state.room_record import Record


def remaining_copies(record: Record, result: Forgotten) -> list[str]:
    remain = [f"{file}, until you delete the lines there" for file in result.files]
    for file in result.files:
        in_home = paths.history(file)
        for history in filter(os.path.isdir, [in_home, *sandbox.copies(file, in_home)]):
            remain.append(f"{history}, until you delete it; `tailroom log` makes it again")
    if record.is_guest:
        remain.append("the host's file")
    remain += [f"{name}'s file" for name in result.guests if name not in record.seats]
    if tool := sync_tools.managing(record.file):
        remain.append(f"what {tool} has copied, its old versions too")
    if record.options.folder:
        remain.append(f"spools in {record.options.folder}, until they are compacted")
    if result.relay is False:
        remain.append("the relay, until it is next reached")
    return [*remain, "backups, git history, and what agents have already read"]
