"""Words that cmd, PowerShell and Git Bash all read alike."""

import re

_PLAIN = r"(?!~)[\w:./+=~-]+"


def quote(word: str) -> str:
    """No quoting that the three share hides `%NAME%` from cmd, or `$` and "`" from the others."""
    if re.fullmatch(_PLAIN, word):
        return word
    # Backslashes are special only before a quote.
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", word) + '"'


def program(path: str) -> str:
    """To PowerShell, a line that starts with a quote is a string. So each part is quoted alone."""
    return "/".join(part and quote(part) for part in re.split(r"[\\/]", path))
