"""One line of markdown as styled text. It can never hold a hyperlink or a control character."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING

from rich.style import Style
from rich.text import Text

from tailroom import names
from tailroom.chat.messages import MENTION
from tailroom.chat.printable import printable
from tailroom.join.tui import palette, wikilinks

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from rich.syntax import Syntax

# Longer lines are shown as they are, since neither parser is linear.
_MAX_PARSED = 4000
_MAX_HIGHLIGHTED = 300
_BLOCK = re.compile(r"( *)(?:(#{1,6} +)|(>)(?: |$)|((?:[-*+]|\d{1,9}[.)]) +))")
_MAY_BE_INLINE = re.compile(r"[*`]|~~|\]\(|(?<!\w)_")
_EMPHASIS = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}


def prose(line: str, reader: str) -> tuple[Text, Text]:
    """A line's mark as a heading, item or quote, and the rest."""
    block = _BLOCK.match(line)
    if not block:
        return Text(), _inline(line, reader)
    indent, heading, quote, item = block.groups()
    text = _inline(line[block.end() :], reader)
    text.style = "bold underline" if heading else palette.MUTED if quote else ""
    mark = "▎" if quote else heading or item
    return Text(indent[:12] + mark, palette.MUTED), text


def code(line: str, language: str) -> Text:
    text = Text(printable(line))
    if len(line) <= _MAX_HIGHLIGHTED and (syntax := _syntax(language) if language else None):
        for start, end, style in syntax.highlight(text.plain).spans:
            if isinstance(style, Style):
                text.stylize(Style(color=style.color), start, end)
    return text


@functools.lru_cache(64)
def _syntax(language: str) -> Syntax | None:
    from pygments.token import Token
    from rich.syntax import ANSISyntaxTheme, Syntax

    colours = {
        Token.Comment: palette.MUTED,
        Token.Keyword: palette.KEYWORD,
        Token.Operator.Word: palette.KEYWORD,
        Token.Name.Builtin: palette.LINK,
        Token.Name.Function: palette.ACCENT,
        Token.Name.Class: palette.ACCENT,
        Token.Name.Tag: palette.ACCENT,
        Token.Literal: palette.CODE,
        Token.Literal.String: palette.GOOD,
        Token.Generic.Inserted: palette.GOOD,
        Token.Generic.Deleted: palette.BAD,
    }
    theme = ANSISyntaxTheme({token: Style(color=colour) for token, colour in colours.items()})
    lexer = Syntax("", language).lexer
    return Syntax("", lexer, theme=theme) if lexer else None


def _inline(line: str, reader: str) -> Text:
    if len(line) > _MAX_PARSED or not _MAY_BE_INLINE.search(line):
        return _linked(line, reader)
    text, styles, address = Text(), [], ""
    for token in _parser().parseInline(line)[0].children or ():
        kind = token.type.rpartition("_")[0]
        if token.type == "code_inline":
            text.append(printable(token.content), palette.CODE)
        elif token.nesting > 0:
            styles.append(_EMPHASIS[kind])
            address = " ".join(map(str, token.attrs.values())) or address
        elif token.nesting < 0:
            styles.pop()
            # The address is always in sight, so that a link's words cannot disguise it.
            text.append(printable(f" ({address})") if kind == "link" else "", palette.MUTED)
        else:
            part = _linked(token.content, reader)
            part.style = " ".join(styles)
            text.append_text(part)
    return text


def _linked(words: str, reader: str) -> Text:
    text = Text(printable(words))
    for link in wikilinks.LINK.finditer(text.plain):
        text.stylize(Style(color=palette.LINK, meta={"wikilink": link[1]}), *link.span())
    for mention in re.finditer(MENTION, text.plain):
        if _is_for(reader, mention[2]):
            text.stylize(palette.CALLING, *mention.span())
        else:
            text.stylize(f"bold {palette.ACCENT}", *mention.span())
    return text


def _is_for(reader: str, mentioned: str) -> bool:
    return names.fold(mentioned) in (names.fold(reader), names.seat_of(reader), names.EVERYONE)


@functools.cache
def _parser() -> MarkdownIt:
    from tailroom.chat.markdown import new_parser

    return new_parser().disable(["image", "autolink"])
