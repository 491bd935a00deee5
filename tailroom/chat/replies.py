"""The marks at the end of a reply and of a question. They travel with the text."""

import re

from tailroom import names

# See keys.py.
KEY = r"m[0-9a-f]{14}"
QUESTION = "⟨awaiting an answer⟩"
_MARK = rf"[ \n](?:⟨re #(?:([0-9]{{1,18}})|({KEY}))(?: @{names.AUTHOR})?⟩|{QUESTION})\Z"


def marked(text: str, reply_to: int | str | None, author: str | None = None, by: str = "") -> str:
    """The mark mentions the answered message's `author`, so a reply wakes as a mention does."""
    if reply_to is None:
        return text
    name = names.fold(author or "")
    wakes = re.fullmatch(names.AUTHOR, name) and name not in (names.fold(by), names.NOTICE_AUTHOR)
    return with_mark(text, f"⟨re #{reply_to} @{name}⟩" if wakes else f"⟨re #{reply_to}⟩")


def with_mark(text: str, mark: str) -> str:
    # The last of several lines may close a code fence, which must stay alone.
    separator = "\n" if "\n" in text else " "
    return f"{text}{separator}{mark}" if text.strip() else text


def split(text: str) -> tuple[str, int | str | None]:
    """A message's text without its mark, and the id that it answers."""
    mark = re.search(_MARK, text[-120:]) if text.endswith("⟩") else None
    return (text[: -len(mark[0])], int(mark[1]) if mark[1] else mark[2]) if mark else (text, None)
