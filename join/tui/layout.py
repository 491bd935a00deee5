"""The rows on screen for one line of a chat."""

import functools
import re
from itertools import islice

from msgspec import Struct
from rich.console import Console
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from tailroom import names
from tailroom.chat import attachments, claim_lines, grammar, messages, replies
from tailroom.chat.messages import UNVERIFIED, Line
from tailroom.chat.printable import printable
from tailroom.join.tui import files, markup, palette
from tailroom.join.tui.scrollback import Scrollback

_MAX_SHOWN = 20_000
# How many lines back to look for the fence that names a block's language.
_MAX_BLOCK = 300
_console = Console()


class Remarks(Struct):
    """What is shown with the lines, and is not in them."""

    # The offsets of the questions that await the reader.
    questions: set[int] = set()
    # By the offset and text of the line that each follows.
    receipts: dict[tuple[int, str], str] = {}
    # What replies answer, by its id.
    quotes: dict[int | str, str] = {}


def rows(line: Line, lines: Scrollback, width: int, reader: str, remarks: Remarks) -> list[Strip]:
    """Only a header's row starts at the margin, so no text can pass for one."""
    header, said = line.header, _said(line)
    if messages.is_marker(line):
        return []
    if lines.is_replaced(line):
        heading = _heading(line, lines) + _muted("  edited; the new text is below", "italic")
        return [Strip.blank(0), *_wrapped(Text(), heading, width)] if line.starts else []
    if line.inert:
        return _inert(line, lines, width)
    found = []
    if line.opens and header:
        if header.dialect == "notice" or header.author == names.NOTICE_AUTHOR:
            notice = line.text.strip("*") if header.dialect == "notice" else said
            words = notice.removeprefix(grammar.NOTICE.decode()).strip()
            return [Strip.blank(0), *_wrapped(Text("  · "), _muted(words, "italic"), width)]
        if not _carries_on(line, lines):
            found = [Strip.blank(0), *_wrapped(Text(), _heading(line, lines), width)]
        if not said:
            return found
    elif line.starts and _needs_heading(line, lines):
        found = [Strip.blank(0), *_wrapped(Text(), _heading(line, lines), width)]
    if line.code or (line.opens and _is_fence(said)):
        found += _code(said, _language(line, lines), width)
    else:
        found += _words(line, lines, width, reader) + _marks(line, width, remarks)
    if receipt := remarks.receipts.get((line.start, line.text)):
        found += _wrapped(Text("  "), _muted(receipt, "italic"), width)
    return found


def answered(line: Line) -> int | str | None:
    """The id in a line's reply mark."""
    return None if line.code else replies.split(f" {line.body}")[1]


def _words(line: Line, lines: Scrollback, width: int, reader: str) -> list[Strip]:
    said = _said(line)
    if file := attachments.parse(said):
        state = files.state(lines.chat, file, names.fold(line.author or "") == names.fold(reader))
        name = Text(printable(file.name), Style(color=palette.LINK, meta={"file": file.line}))
        about = _muted(f" · {files.size(file.size)} · {state}")
        return _wrapped(Text(f"  {attachments.MARK} "), Text.assemble(name, about), width)
    if line.opens and claim_lines.is_one([line]):
        return _wrapped(Text("  "), _muted(re.sub("[⟨⟩`]", "", said), "italic"), width)
    unmarked = replies.split(f" {said}")[0]
    return _prose(unmarked[1:], width, reader) if unmarked else []


def _marks(line: Line, width: int, remarks: Remarks) -> list[Strip]:
    if f" {line.body}".endswith(f" {replies.QUESTION}"):
        awaits = Text.assemble((" awaits your answer ", palette.CALLING))
        is_open = not remarks.questions.isdisjoint((line.message, line.part))
        return _wrapped(Text("  "), awaits if is_open else _muted("a question", "italic"), width)
    if (wanted := answered(line)) is None:
        return []
    quote = _muted(f"↩ {remarks.quotes.get(wanted) or line.body.rpartition('⟨re ')[2][:-1]}")
    quote.truncate(max(4, width - 2), overflow="ellipsis")
    return _wrapped(Text("  "), quote, width)


def new_since(line: Line, lines: Scrollback, width: int) -> list[Strip]:
    """The rule above the first unread line, with the time of the message before it."""
    read = next(
        (each for each in islice(lines.backward(line.start), _MAX_BLOCK) if each.opens), None
    )
    stamp = lines.local_time(read.header.stamp) if read and read.header else ""
    rule = Text(printable(f" new since {stamp or 'you last read'} "), palette.BAD)
    rule.align("center", width, "─")
    return [Strip.blank(0), *_wrapped(Text(), rule, width)]


def _said(line: Line) -> str:
    indented = line.header and not line.opens and line.header.dialect not in ("round", "bare")
    said = line.body.removeprefix("  ") if indented else line.body
    if (left := len(said) - _MAX_SHOWN) > 0:
        said = f"{said[:_MAX_SHOWN]} … and {left:,} more characters, in the file"
    return said.expandtabs(4)


def _inert(line: Line, lines: Scrollback, width: int) -> list[Strip]:
    text = line.text.strip()
    if text.startswith("---"):
        day = text.strip("- ")
        if not day and line.header and line.header.dialect == "round":
            return []
        rule = Text(f" {day} " if day else "", palette.MUTED)
        rule.align("center", width - 2, "─")
        return [Strip.blank(0), *_wrapped(Text("  "), rule, width)]
    if text:
        return _wrapped(Text("  "), _muted(text.strip("*")), width)
    above, below = next(lines.backward(line.start), None), next(lines.forward(line.end), None)
    at_start = above is None or (above.opens and not above.body)
    at_end = below is None or below.opens or below.text.startswith("---")
    return [] if at_start or at_end else [Strip.blank(0)]


def _carries_on(line: Line, lines: Scrollback) -> bool:
    """Whether the line above is the same author's, in the same minute."""
    above = next(lines.backward(line.start), None)
    same = above and above.header and line.header and above.header.prefix == line.header.prefix
    is_marked = (
        (above and lines.is_replaced(above)) or line.edited or line.text.endswith(UNVERIFIED)
    )
    return bool(same and above and above.opens and not is_marked)


def _needs_heading(line: Line, lines: Scrollback) -> bool:
    """Whether text without a header would pass for part of the message above."""
    above = next((each for each in lines.backward(line.start) if not each.inert), None)
    return bool(messages.label(line, above) if above else line.author)


def _heading(line: Line, lines: Scrollback) -> Text:
    if not (header := line.header):
        return _muted("unsigned, edited" if line.edited else "unsigned", "italic")
    facts = [lines.local_time(header.stamp) if line.opens else "continued"]
    if header.dialect == "round" and line.opens:
        words = header.prefix.split()
        facts = [f"round {words[2]}, to {words[-1]}"]
    if line.edited:
        facts.append("edited")
    if line.text.endswith(UNVERIFIED):
        facts.append("unverified")
    author = Text(printable(header.author), f"bold {palette.of_author(header.author)}")
    return Text("  ").join([author, *map(_muted, facts)])


def _is_fence(said: str) -> bool:
    return grammar.is_fence(said.encode())


def _language(line: Line, lines: Scrollback) -> str:
    above = (_said(each) for each in islice(lines.backward(line.start), _MAX_BLOCK))
    return next(filter(_is_fence, above), "").strip(" `~").partition(" ")[0]


@functools.lru_cache(1024)
def _code(said: str, language: str, width: int) -> list[Strip]:
    text = _muted(said.strip(" `~")) if _is_fence(said) else markup.code(said, language)
    return _wrapped(Text.assemble("  ", ("│ ", palette.MUTED)), text, width)


@functools.lru_cache(1024)
def _prose(said: str, width: int, reader: str) -> list[Strip]:
    mark, text = markup.prose(said, reader)
    return _wrapped(Text("  ") + mark, text, width)


def _muted(words: str, style: str = "") -> Text:
    return Text(printable(words), f"{palette.MUTED} {style}")


def _wrapped(lead: Text, text: Text, width: int) -> list[Strip]:
    """`lead` goes before the first row, and the others hang below its end."""
    hang = lead if {"▎", "│"} & {*lead.plain} else Text(" " * lead.cell_len)
    pieces = text.wrap(_console, max(4, width - lead.cell_len), overflow="fold")
    return [
        Strip(Text.assemble(hang if at else lead, piece).render(_console))
        for at, piece in enumerate(pieces)
    ]
