"""Chat text as a tree for the page to build. No HTML is ever made, so text stays text.

A node is a string, or `[kind, detail, *children]`.
"""

import re
import time
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tailroom.chat.messages import MENTION
from tailroom.chat.printable import printable
from tailroom.protocol.web_calls import ShownMessage

# A table's missing cells are filled in, so a short text can ask for very many.
_MAX_CELLS = 20_000
# Some text is slow to parse. After this many seconds, the rest of a page is shown as it is.
_BUDGET = 0.5
_SPECIAL = re.compile(
    r"(?P<url>https?://[^\s<>\"]*[^\s<>\".,;:!?')\]])"
    r"|\[\[(?P<wikilink>[^\[\]\n]{1,200})\]\]"
    rf"|(?P<mention>{MENTION.pattern})"
)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


# Those two rules would make a line of chat vanish, or turn the one above it into a heading.
_parser = _Parser("js-default").disable(["reference", "lheading"])


def render(messages: list[ShownMessage]) -> None:
    """Replaces the `text` of each message with its `body`, and the count of characters `shown`."""
    give_up = time.thread_time() + _BUDGET
    for message in reversed(messages):
        text = message.pop("text")
        lines = text.split("\n")
        cells = len(lines) * max(line.count("|") for line in lines)
        body: list[object]
        if cells > _MAX_CELLS or time.thread_time() > give_up:
            body = [["p", "", printable(text)]]
        else:
            body = _nest(_parser.parse(text))
        message["body"], message["shown"] = body, len(text)


def _nest(tokens: list[Token]) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting > 0:
            stack.append([token.tag, str(next(iter(token.attrs.values()), ""))])
        elif token.nesting < 0:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            stack[-1] += _leaf(token)
    return stack[0]


def _leaf(token: Token) -> list[Any]:
    text = printable(token.content)
    match token.type:
        case "inline":
            return _nest(token.children or [])
        case "fence" | "code_block":
            return [["pre", printable(token.info.strip()[:30]), text.removesuffix("\n")]]
        case "code_inline":
            return [["code", "", text]]
        case "image":
            # Loading it would tell its server who is reading.
            return [["a", token.attrs["src"], f"image: {text or token.attrs['src']}"]]
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "hr":
            return [["hr", ""]]
    return list(filter(None, _prose(text)))


def _prose(text: str) -> Iterator[Any]:
    position = 0
    for found in _SPECIAL.finditer(text):
        yield text[position : found.start()]
        position = found.end()
        if found["url"]:
            yield ["a", found[0], found[0]]
        elif found["wikilink"]:
            yield ["wikilink", found["wikilink"], found[0]]
        else:
            yield ["mention", found[0].lstrip("@"), found[0]]
    yield text[position:]
