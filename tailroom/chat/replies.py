"""The mark by which a message names the one that it answers. It travels with the text."""

import re


def marked(text: str, reply_to: int | None) -> str:
    if reply_to is None or not text.strip():
        return text
    # The last of several lines may close a code fence, which must stay alone.
    separator = "\n" if "\n" in text else " "
    return f"{text}{separator}⟨re #{reply_to}⟩"


def split(text: str) -> tuple[str, int | None]:
    """A message's text without its mark, and the id in the mark."""
    mark = re.search(r"[ \n]⟨re #(\d{1,18})⟩\Z", text[-25:]) if text.endswith("⟩") else None
    return (text[: -len(mark[0])], int(mark[1])) if mark else (text, None)
