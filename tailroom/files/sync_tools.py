"""Signs that a sync tool manages a chat's folder."""

import os
import re

from tailroom.files import identity

_MARKERS = {".stfolder": "Syncthing", ".dropbox": "Dropbox", ".dropbox.cache": "Dropbox"}
_SURE = re.compile(r"\.sync-conflict-\d{8}-\d{6}(-\w+)?| \([^/]*conflicted copy[^/]*\)")
# Dropbox's in any language: some words and a date in brackets, and a number if there are several.
_TRANSLATED = re.compile(r" \(([^/]+?) ?\d{4}-\d\d-\d\d[^/]*\)")
_CONFLICT = re.compile(r"[ck]onfli|конфл|競合|冲突|衝突|충돌", re.IGNORECASE)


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


def has_conflict_name(chat: str, other: str) -> bool:
    mark = _mark(chat, other)
    if _SURE.fullmatch(mark):
        return True
    if not (found := _TRANSLATED.fullmatch(mark)):
        return False
    # Not "(backup 2027-01-04)". The shortest has two words besides the user's name.
    is_phrase = len(found[1].split()) > 2 or not found[1].isascii()
    return bool(_CONFLICT.search(mark)) or (is_phrase and managing(chat) == "Dropbox")


def conflict_copies(chat: str) -> list[str]:
    """A name that is not known for certain must also hold this chat's messages."""
    folder, stem = os.path.split(os.path.splitext(chat)[0])
    paths = (os.path.join(folder, name) for name in os.listdir(folder) if name.startswith(stem))
    return sorted(
        path
        for path in paths
        if has_conflict_name(chat, path)
        and (_SURE.fullmatch(_mark(chat, path)) or _is_version(path, identity.marks(chat)))
    )


def _is_version(path: str, marks: list[int]) -> bool:
    """A short chat and its copy may share no more than their first message."""
    return identity.has_marks(path, marks[:1]) or identity.has_marks(path, marks)


def _mark(chat: str, other: str) -> str:
    stem, suffix = os.path.splitext(chat)
    is_like = other.startswith(stem) and other.endswith(suffix)
    return other[len(stem) : len(other) - len(suffix)] if is_like else ""
