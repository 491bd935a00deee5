"""Signs that a sync tool manages a chat's folder."""

import os
import re

_MARKERS = {".stfolder": "Syncthing", ".dropbox": "Dropbox", ".dropbox.cache": "Dropbox"}


def managing(chat: str) -> str | None:
    """The name of the tool that syncs the file, if one does."""
    folder = os.path.dirname(chat)
    while True:
        for marker, tool in _MARKERS.items():
            path = os.path.join(folder, marker)
            # ~/.dropbox is a folder of settings. The marker is a file.
            if os.path.isfile(path) if marker == ".dropbox" else os.path.exists(path):
                return tool
        folder, below = os.path.dirname(folder), folder
        if folder == below:
            return None


def is_conflict_copy(chat: str, other: str) -> bool:
    stem, suffix = os.path.splitext(chat)
    mark = other[len(stem) : len(other) - len(suffix)]
    pattern = r"\.sync-conflict-\d{8}-\d{6}(-\w+)?| \([^/]*conflicted copy[^/]*\)"
    return other.startswith(stem) and other.endswith(suffix) and bool(re.fullmatch(pattern, mark))


def conflict_copies(chat: str) -> list[str]:
    folder = os.path.dirname(chat)
    paths = (os.path.join(folder, name) for name in os.listdir(folder) if "conflict" in name)
    return sorted(path for path in paths if is_conflict_copy(chat, path))
