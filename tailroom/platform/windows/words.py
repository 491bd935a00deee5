"""Words that cmd, PowerShell and Git Bash all read alike, and names that a file can have."""

import re

_PLAIN = r"(?!~)[\w:./+=~-]+"
_DEVICE = r"(?i)^(con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[0-9¹²³])(?= *(?:\.|\Z))"


def quote(word: str) -> str:
    """No quoting that the three share hides `%NAME%` from cmd, or `$` and "`" from the others."""
    if re.fullmatch(_PLAIN, word):
        return word
    # Backslashes are special only before a quote.
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'


def program(path: str) -> str:
    """To PowerShell, a line that starts with a quote is a string. So each part is quoted alone."""
    return "/".join(part and quote(part) for part in re.split(r"[\\/]", path))


def name_problem(name: str) -> str | None:
    """Why no file can have that name."""
    if device := re.match(_DEVICE, name):
        return f"Windows keeps the name {device[1]} for a device"
    # After a colon comes the name of a hidden stream of another file.
    if found := re.search(r'[<>:"|?*]', name):
        return f"Windows allows no {found[0]} in a file's name"
    return None


def file_name(name: str) -> str:
    """No member's name and no room's has a `+`, so the new one is not taken."""
    return re.sub(_DEVICE, r"\1+", name)
