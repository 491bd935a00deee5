"""Bytes in a chat that people and tools will trip over. No I/O."""

import codecs
import re
from collections.abc import Iterable
from shlex import quote

from tailroom.chat import code_pages, grammar
from tailroom.join.doctor import Finding

# Converts only the lines in UTF-16. Dropping their NULs would garble all but ASCII.
_WIDE_LINES = (
    r"perl -0777 -MEncode -pe 's/(?:^|(?<=\n\0))((?:[^\n]{2})*?(?:\r\0)?\n\0(?!\0))/"
    r"""encode("UTF-8",decode("UTF-16LE",$1))/gme'"""
)


def examine(chat: str, pieces: Iterable[tuple[int, int, bytes]]) -> list[Finding]:
    """The first place of each kind of trouble. `pieces` are those of `ChatFile`."""
    found: dict[str, Finding] = {}
    lines_before = 0
    for start, stop, block in pieces:
        is_long = stop - start > max(len(block), grammar.MAX_LINE)
        for kind, offset in [("long", 0)] if is_long else _troubles(block):
            if kind not in found:
                line = lines_before + block.count(b"\n", 0, offset) + 1
                found[kind] = _describe(kind, line, quote(chat))
        lines_before += block.count(b"\n")
    if "utf-16 lines" in found:
        found.pop("nul", None)
    return list(found.values()) or [Finding("encoding", True, f"{lines_before:,} lines of UTF-8")]


def refused(chat: str, opening: bytes) -> Finding:
    """For a file that `ChatFile` does not open."""
    is_wide = opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return _describe("utf-16 file" if is_wide else "cr", 1, quote(chat))


def _troubles(block: bytes) -> Iterable[tuple[str, int]]:
    if b"\0" in block:
        wide = re.search(rb"(?:[^\0]\0){4}", block)
        yield ("utf-16 lines", wide.start()) if wide else ("nul", block.index(b"\0"))
    if b"\r" in block and (old_mac := re.search(rb"\r(?:\[\w|## |\*\*)", block)):
        yield "cr", old_mac.start()
    if not _is_utf8(block):
        offset = 0
        for line in block.split(b"\n"):
            if not _is_utf8(line):
                yield "code page" if code_pages.is_western(line) else "not utf-8", offset
            offset += len(line) + 1


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def _describe(kind: str, line: int, chat: str) -> Finding:
    def through(command: str) -> str:
        return f"`{command} < {chat} > {chat}.new && mv {chat}.new {chat}`"

    if kind == "code page":
        told = f"line {line} is in a Western code page, as cmd writes it; readers get its text"
        return Finding("encoding", True, told)
    no_nuls = through(r"tr -d '\000'")
    finding, remedy = {
        "utf-16 file": (
            "the file is UTF-16, as PowerShell's > writes it",
            through("iconv -f UTF-16 -t UTF-8"),
        ),
        "utf-16 lines": (
            f"line {line} has NUL bytes: it is UTF-16, as PowerShell's >> writes it",
            f"{through(_WIDE_LINES)}, and post with `tailroom say` or `Add-Content -Encoding utf8`",
        ),
        "nul": (
            f"line {line} has NUL bytes, as two machines appending at once over NFS leave",
            f"{no_nuls}, and post with `tailroom say`, which takes a lock",
        ),
        "cr": (
            f"line {line} holds several, parted by CR alone",
            through(r"perl -pe 's/\r(?!\n)/\n/g'"),
        ),
        "not utf-8": (
            f"line {line} is not UTF-8; it is mirrored as it is, and may show wrong letters",
            f"set the writer to UTF-8 (in cmd, `chcp 65001`); `sed -n {line}p {chat}` shows it",
        ),
        "long": (
            f"line {line} is over the limit of 1 MiB, so it is not mirrored",
            f"post it in pieces; `sed -n {line}p {chat} > long.txt` saves it",
        ),
    }[kind]
    return Finding("encoding", False, finding, remedy)
