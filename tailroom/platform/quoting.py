"""Commands that are printed or installed, for the shells of this system."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

SCRIPT_SHELL = "powershell" if sys.platform == "win32" else "bash"
# After a command, to hide its failure. Windows PowerShell would refuse the whole line.
OR_SUCCEED = "" if sys.platform == "win32" else " || true"

if sys.platform == "win32":
    from tailroom.platform.windows import files


def quote(word: str) -> str:
    """As one argument of a command that is printed, for the shells of this system."""
    if sys.platform == "win32":
        from tailroom.platform.windows import words

        return words.quote(word)
    import shlex

    return shlex.quote(word)


def quote_path(path: str) -> str:
    """A full path, in quotes even if it needs none, so that it stands out in a sentence."""
    return quote(path) if sys.platform == "win32" else "'" + path.replace("'", "'\\''") + "'"


def quote_program(path: str) -> str:
    if sys.platform == "win32":
        from tailroom.platform.windows import words

        return words.program(files.without_spaces(path))
    return quote(path)


def join(command: Iterable[str]) -> str:
    program, *arguments = command
    return " ".join([quote_program(program), *map(quote, arguments)])


def split(line: str) -> list[str]:
    """The words of a line that was quoted as by `quote`. Raises ValueError if one is left open."""
    import shlex

    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape, words.quotes = "", '"'
    return list(words)


def privacy_command(path: str) -> str:
    """What a user runs to make a file or folder private."""
    if sys.platform == "win32":
        rights = f"{os.getlogin()}:{'(OI)(CI)' * os.path.isdir(path)}F"
        return join(["icacls", path, "/inheritance:r", "/grant:r", rights])
    return f"chmod {700 if os.path.isdir(path) else 600} {quote(path)}"
