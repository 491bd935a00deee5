"""The line that stands for an attached file. No I/O.

    📎 `fix [v2].patch` (12,345 bytes, blake3:9f86d081…)

Anyone can type such a line. It only names content, which a room either holds or does not.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from tailroom.chat import grammar, replies
from tailroom.errors import TailroomError

MARK = "📎"
MAX_SIZE = 1 << 30
MAX_COUNT = 32
# Files up to this size are fetched without being asked for.
SMALL = 8 << 20
# Content is known by its hash and its size together.
ID = r"[0-9a-f]{64}-(?:0|[1-9][0-9]{0,9})"

_MAX_NAME = 200
# In a code span, a name can neither mention anyone nor be read as markup.
_LINE = rf"{MARK} `([^`\n]{{1,255}})` \(([0-9][0-9,]{{0,12}}) bytes?, blake3:([0-9a-f]{{64}})\)"
_DEVICE = r"(?i)(con|prn|aux|nul|com[0-9]|lpt[0-9]) *(\.|$)"


class Attachment:
    """`name` is always safe as a file's name, whatever was given."""

    __slots__ = ("blake3", "name", "size")

    def __init__(self, name: str, size: int, blake3: str) -> None:
        self.name, self.size, self.blake3 = safe_name(name), size, blake3

    def __repr__(self) -> str:
        return f"Attachment({self.name!r}, {self.size}, {self.blake3!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attachment) and self.line == other.line

    def __hash__(self) -> int:
        return hash(self.line)

    @property
    def id(self) -> str:
        return f"{self.blake3}-{self.size}"

    @property
    def line(self) -> str:
        unit = "byte" if self.size == 1 else "bytes"
        return f"{MARK} `{self.name}` ({self.size:,} {unit}, blake3:{self.blake3})"


def is_id(text: str) -> bool:
    return re.fullmatch(ID, text) is not None


def size_of(file_id: str) -> int:
    return int(file_id[65:])


def hash_of(file_id: str) -> str:
    return file_id[:64]


def check_size(size: int, what: str = "the file") -> None:
    if size > MAX_SIZE:
        raise TailroomError(
            f"{what} has {size:,} bytes, over the limit of {MAX_SIZE >> 30} GiB for an attachment; "
            "compress it or split it",
            "too_large",
        )


def check_count(count: int) -> None:
    if count > MAX_COUNT:
        raise TailroomError(
            f"a message has at most {MAX_COUNT} attachments; attach an archive", "too_large"
        )


def safe_name(name: str) -> str:
    """One visible file's name on any system, which no program takes for an option.

    A leading dot goes too, since tools obey files such as `.envrc` wherever they lie.
    """
    name = re.sub(r"\s", " ", re.split(r"[/\\]", name)[-1]).strip(" ").rstrip(". ")
    # Joiners are part of Persian words and of emoji.
    name = "".join(each if each.isprintable() or each in "\u200c\u200d" else "_" for each in name)
    name = re.sub(r'[`<>:"|?*]', "_", name) or "file"
    if name[0] in ".-~" or re.match(_DEVICE, name):
        name = f"_{name}"
    if len(name.encode()) > _MAX_NAME:
        ending = "".join(re.findall(r"(?:\.tar)?\.[A-Za-z0-9]{1,12}\Z", name))
        stem = name.encode()[: _MAX_NAME - len(ending)].decode(errors="ignore")
        return safe_name(stem + ending)
    return name


def appended(text: str, attached: Iterable[Attachment]) -> str:
    """A message's text, with a line for each file below it."""
    lines = [each.line for each in dict.fromkeys(attached)]
    return "\n".join([text, *lines] if text.strip() or not lines else lines)


def parse(line: str) -> Attachment | None:
    """Of a line without its header. Only a reply's or a question's mark may follow."""
    found = re.fullmatch(_LINE, replies.split(line.strip())[0]) if MARK in line else None
    return _of(found) if found else None


def named_in(text: bytes) -> list[Attachment]:
    """Every file that raw lines could be taken to attach, however they are divided up."""
    if not grammar.holds(text, MARK.encode()):
        return []
    return list(filter(None, map(_of, re.finditer(_LINE, text.decode(errors="replace")))))


def _of(found: re.Match[str]) -> Attachment | None:
    size = int(found[2].replace(",", ""))
    return Attachment(found[1], size, found[3]) if size <= MAX_SIZE else None
