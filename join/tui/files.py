"""Attachments: the paths that a person types or drops, and a file's size and state in words."""

import contextlib
import os
import re
from itertools import islice
from urllib.parse import unquote

from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment
from tailroom.errors import TailroomError
from tailroom.platform import quoting
from tailroom.state import attachment_store, room_record

_MAX_DROP = 16 << 10
_MAX_OFFERED = 200


def typed(argument: str) -> list[str]:
    """Paths, quoted as for a shell. One that exists as it stands needs no quotes."""
    if os.path.exists(whole := os.path.expanduser(argument.strip())):
        return [whole]
    try:
        return [os.path.expanduser(each) for each in quoting.split(argument)]
    except ValueError as error:
        raise TailroomError(f"cannot read those paths: {str(error).lower()}") from None


def dropped(pasted: str) -> list[str]:
    """The files that a paste names, if it is no more than that, as a terminal pastes a drop."""
    with contextlib.suppress(TailroomError):
        paths = [
            unquote(uri[1]) if (uri := re.fullmatch("file://(?:localhost)?(/.*)", each)) else each
            for each in (typed(pasted) if len(pasted) <= _MAX_DROP else ())
        ]
        if all(os.path.isabs(each) and os.path.isfile(each) for each in paths):
            return paths
    return []


def completions(word: str) -> list[str]:
    """The paths that start with a word, escaped. A folder ends in a slash."""
    folder, slash, start = re.sub(r"\\(.)", r"\1", word).rpartition("/")
    try:
        with os.scandir(os.path.expanduser(folder + slash) or ".") as entries:
            shown = (each for each in entries if start or not each.name.startswith("."))
            fitting = (e for e in shown if e.name.startswith(start) and e.name.isprintable())
            found = [each.name + "/" * each.is_dir() for each in islice(fitting, _MAX_OFFERED)]
    except (OSError, ValueError):
        return []
    return [re.sub(r"""([ '"\\])""", r"\\\1", folder + slash + each) for each in sorted(found)]


def size(count: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} byte{'s' * (count != 1)}"


def progress(file: Attachment, arrived: int) -> str:
    return f"{100 * arrived // max(1, file.size)}% fetched"


def state(chat: str, file: Attachment, is_own: bool) -> str:
    store, is_shared = attachment_store.of_chat(chat), room_record.exists(chat)
    is_here = store.has(file.id)
    if is_here and not (is_own and is_shared and not store.is_sent(file.id)):
        return "here"
    if trouble := store.trouble(file.id):
        return str(trouble)
    if is_here:
        return "being sent"
    if arrived := store.arrived(file.id):
        return progress(file, arrived)
    if not is_shared:
        return "not on this machine"
    return "not here yet" if file.size <= attachments.SMALL else "/get fetches it"
