"""Bytes in a chat that people and tools will trip over. No I/O."""

import codecs
import re
from collections.abc import Iterable
from shlex import quote

from tailroom.chat import grammar
from tailroom.join.doctor import Finding


def examine(chat: str, blocks: Iterable[bytes]) -> list[Finding]:
    """The first place of each kind of trouble. `blocks` are the file's text, in whole lines."""
    found: dict[str, Finding] = {}
    lines_before = 0
    for block in blocks:
        for kind, offset in _troubles(block, first=not lines_before):
            line = lines_before + block.count(b"\n", 0, offset) + 1
            found.setdefault(kind, _describe(kind, line, quote(chat)))
        lines_before += block.count(b"\n")
    if "utf-16 file" in found:
        return [found["utf-16 file"]]
    return list(found.values()) or [Finding("encoding", True, f"{lines_before:,} lines of UTF-8")]


def _troubles(block: bytes, first: bool) -> Iterable[tuple[str, int]]:
    if first and block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield "utf-16 file", 0
    if b"\0" in block:
        wide = re.search(rb"(?:[^\0]\0){4}", block)
        yield ("utf-16 lines", wide.start()) if wide else ("nul", block.index(b"\0"))
    if b"\r" in block and (old_mac := re.search(rb"\r(?:\[\w|## |\*\*)", block)):
        yield "cr", old_mac.start()
    try:
        block.decode()
    except UnicodeDecodeError as error:
        yield "not utf-8", error.start
    if (
        len(block) > grammar.MAX_LINE
        and len(longest := max(block.split(b"\n"), key=len)) > grammar.MAX_LINE
    ):
        yield "long", block.index(longest)


def _describe(kind: str, line: int, chat: str) -> Finding:
    def through(command: str) -> str:
        return f"`{command} < {chat} > {chat}.new && mv {chat}.new {chat}`"

    no_nuls = through(r"tr -d '\000'")
    finding, remedy = {
        "utf-16 file": (
            "the file is UTF-16, as PowerShell's > writes it",
            through("iconv -f UTF-16 -t UTF-8"),
        ),
        "utf-16 lines": (
            f"line {line} has NUL bytes: it is UTF-16, as PowerShell's >> writes it",
            f"{no_nuls}, and post with `tailroom say` or `Add-Content -Encoding utf8`",
        ),
        "nul": (
            f"line {line} has NUL bytes, as two machines appending at once over NFS leave",
            f"{no_nuls}, and post with `tailroom say`, which takes a lock",
        ),
        "cr": (f"line {line} holds several messages, parted by CR alone", through(r"tr '\r' '\n'")),
        "not utf-8": (
            f"line {line} is not UTF-8; it is mirrored as it is, and shown with �",
            f"set the writer to UTF-8, and see the line with `sed -n {line}p {chat}`",
        ),
        "long": (
            f"line {line} is over the limit of 1 MiB, so it is not mirrored",
            f"post it in pieces; `sed -n {line}p {chat} > long.txt` saves it",
        ),
    }[kind]
    return Finding("encoding", False, finding, remedy)
