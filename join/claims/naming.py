"""From a path as someone gives it to its name in every clone of the project."""

from __future__ import annotations

import os

from tailroom.errors import TailroomError
from tailroom.files import git


def locate(given: str, cwd: str, chat: str | None) -> tuple[str, str] | None:
    """The project's top folder, and the path from there. The file need not exist.

    Outside git, the top is the chat's folder if that holds the path, or else `cwd`.
    """
    cwd = os.path.realpath(cwd)
    typed = os.path.join(cwd, os.path.expanduser(given))
    # The second is for a link that leads out of the project.
    spellings = (os.path.realpath(typed), os.path.normpath(typed))
    for path in spellings:
        if top := _repository(path):
            return top, os.path.relpath(path, top).replace(os.sep, "/")
    for top in (os.path.dirname(chat), cwd) if chat else (cwd,):
        for path in spellings:
            if os.path.join(path, "").startswith(os.path.join(top, "")):
                return top, os.path.relpath(path, top).replace(os.sep, "/")
    return None


def named(given: list[str], chat: str | None) -> tuple[list[str], list[str]]:
    """The names of paths that were given in the current folder, and warnings for their giver."""
    paths, tops = [], {}
    for each in given:
        if not each or "\0" in each:
            raise TailroomError(f"{each!r} is not a path; give a file or a folder", "bad_request")
        if not (found := locate(each, os.getcwd(), chat)):
            raise TailroomError(
                f"{each} is in no git repository, nor below the current folder; run this in the "
                "project's top folder",
                "bad_request",
            )
        paths.append(found[1])
        tops[found[0]] = _repository(found[0])
    return paths, [
        f"this is no git repository, so paths count from {top}; others must count from the same "
        "folder of their copy"
        for top, repository in tops.items()
        if not repository
    ]


def _repository(path: str) -> str | None:
    """The top of the work tree. A submodule is part of the one around it, and a worktree is not."""
    top = None
    while True:
        if own := git.folder_at(path):
            top = path
            if own == os.path.join(path, ".git") or os.path.exists(os.path.join(own, "commondir")):
                return top
        if path == (path := os.path.dirname(path)):
            return top
