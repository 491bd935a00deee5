"""Markdown as chat needs it. What only looks like markup, as paths and sums do, stays as typed."""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

_MARKS = re.compile(r"\*+|_+|~+")
# What may stand on either side of a mark that opens, and after one that closes.
_BEFORE_OPENING = re.compile(r"[\s(\[{\"'*_~]|[^\0-~]|\Z")
_AFTER_OPENING = re.compile(r"(?![./,])")
_AFTER_CLOSING = re.compile(r"[\s,;:!?)\]}\"'*_~-]|\.(?!\w)|[^\0-~]|\Z")
_SCHEME = re.compile(r"(?<!\w)https?\Z", re.IGNORECASE)
_ADDRESS = re.compile(r"://[^\s<>\"`]+")
_PAIRS = {")": "(", "]": "["}


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def _emphasis(state: StateInline, silent: bool) -> bool:
    """Only around whole words, and never with `__`, which is more often `__init__`."""
    run = _MARKS.match(state.src, state.pos, state.posMax)
    if silent or not run:
        return False
    opens = _BEFORE_OPENING.match(state.src[run.start() - 1 : run.start()]) and (
        _AFTER_OPENING.match(state.src, run.end())
    )
    closes = _AFTER_CLOSING.match(state.src, run.end())
    known = len(state.delimiters)
    if run[0].startswith("__") or not (
        emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)
    ):
        state.pending += run[0]
        state.pos = run.end()
    for mark in state.delimiters[known:]:
        mark.open, mark.close = mark.open and bool(opens), mark.close and bool(closes)
    return True


def _address(state: StateInline, silent: bool) -> bool:
    """A bare URL is taken whole, before any mark in it can be. Plain text stops at its colon."""
    rest = _ADDRESS.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not rest or not (scheme := _SCHEME.search(state.pending[-6:])):
        return False
    url = _without_punctuation(scheme[0] + rest[0])
    if len(url) <= len(f"{scheme[0]}://"):
        return False
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("address", "", 0).content = url
    state.pos += len(url) - len(scheme[0])
    return True


def _without_punctuation(url: str) -> str:
    """A closing bracket stays if the URL has opened it."""
    spare = {close: url.count(close) - url.count(opening) for close, opening in _PAIRS.items()}
    end = len(url)
    while (last := url[end - 1]) in ".,;:!?'*" or spare.get(last, 0) > 0:
        end, spare[last] = end - 1, spare.get(last, 0) - 1
    return url[:end]


def _quotation(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Not `>>> prompt` or `>= 3`."""
    start = state.bMarks[line] + state.tShift[line]
    is_mark = state.src[start : start + 2].rstrip() == ">"
    return is_mark and rules_block.blockquote(state, line, end, silent)


def new_parser() -> MarkdownIt:
    # These rules drop backslashes, respell `&amp;`, hide a line, or make the one above a heading.
    parser = _Markdown("js-default").disable(["escape", "entity", "reference", "lheading"])
    parser.inline.ruler.at("strikethrough", _emphasis)
    parser.inline.ruler.at("linkify", _address)
    parser.block.ruler.at(
        "blockquote", _quotation, {"alt": ["paragraph", "reference", "blockquote", "list"]}
    )
    return parser
