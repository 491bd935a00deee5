"""Chat text as a tree for the page to build. No HTML is ever made, so text stays text.

A node is a string, or `[kind, detail, *children]`.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from markdown_it.token import Token

from tailroom import names
from tailroom.chat import messages
from tailroom.chat.markdown import new_parser
from tailroom.chat.printable import printable

# A table's missing cells are filled in, so a short text can ask for very many.
_MAX_CELLS = 20_000
# Some text is slow to parse. After so many seconds, the rest of a page is shown as it is.
_BUDGET, _COLOUR_BUDGET = 0.7, 0.4
_SPECIAL = re.compile(
    r"\[\[(?P<wikilink>[^\[\]\n]{1,200})\]\]"
    rf"|(?<![A-Za-z0-9@])@{{1,3}}(?P<name>{names.AUTHOR})"
)
_parser = new_parser()


def render(texts: list[str]) -> list[list[object]]:
    """The last text gets the time first."""
    start = time.thread_time()
    return [_Body(text, start).nodes() for text in reversed(texts)][::-1]


class _Body:
    def __init__(self, text: str, start: float) -> None:
        self._text, self._start = text, start
        self._mentioned = dict(messages.mentions(text))

    def nodes(self) -> list[object]:
        lines = self._text.split("\n")
        cells = len(lines) * max(line.count("|") for line in lines)
        if cells <= _MAX_CELLS and time.thread_time() < self._start + _BUDGET:
            tree = self._nest(_parser.parse(self._text))
            # Markdown drops a link's title, a row's extra cells, and what is nested too deeply.
            if not _letters(self._text) - _letters("".join(_strings(tree))):
                return tree
        return [["p", "", printable(self._text)]]

    def _nest(self, tokens: list[Token]) -> list[Any]:
        stack: list[list[Any]] = [[]]
        for token in tokens:
            if token.hidden:
                continue
            if token.nesting > 0:
                stack.append([token.tag, printable(_detail(token))])
            elif token.nesting < 0:
                closed = stack.pop()
                stack[-1].append(closed)
            else:
                stack[-1] += self._leaf(token)
        return stack[0]

    def _leaf(self, token: Token) -> list[Any]:
        text = printable(token.content)
        match token.type:
            case "inline":
                return self._nest(token.children or [])
            case "fence" | "code_block":
                from tailroom.relay.web import highlight

                info, give_up = printable(token.info.strip()), self._start + _COLOUR_BUDGET
                code = highlight.pieces(text.removesuffix("\n"), info.partition(" ")[0], give_up)
                return [["pre", info, *code]]
            case "code_inline":
                return [["code", "", text]]
            case "address":
                return [["a", text, text]]
            case "image":
                # Loading it would tell its server who is reading.
                return [["a", token.attrs["src"], f"image: {text or token.attrs['src']}"]]
            case "softbreak" | "hardbreak":
                return ["\n"]
            case "hr":
                return [["hr", ""]]
        return list(filter(None, self._prose(text)))

    def _prose(self, text: str) -> Iterator[Any]:
        position = 0
        for found in _SPECIAL.finditer(text):
            if found["wikilink"] or names.fold(found["name"]) in self._mentioned:
                yield text[position : found.start()]
                position = found.end()
                kind = "wikilink" if found["wikilink"] else "mention"
                yield [kind, found["wikilink"] or found["name"], found[0]]
        yield text[position:]


def _detail(token: Token) -> str:
    """An item and a heading keep the mark that was typed: `+`, `404.` or `##`."""
    if token.type in ("list_item_open", "heading_open"):
        return token.info + token.markup
    return str(next(iter(token.attrs.values()), ""))


def _strings(nodes: list[Any]) -> Iterator[str]:
    for node in nodes:
        yield from [node] if isinstance(node, str) else _strings(node[1:])


def _letters(text: str) -> Counter[str]:
    return Counter(re.sub(r"[\W_]+", "", text))
