"""What a search matches: every term, literally and in any letter case."""

from __future__ import annotations

import re
from itertools import accumulate

from tailroom import names
from tailroom.chat import grammar
from tailroom.errors import TailroomError

MAX_QUERY = 1000
_TERM = re.compile(r'"([^"]*)"|(\S+)')
_AUTHOR = "from:"
# A header at the start of a line, as the one group.
HEADER_LINE = re.compile(b"\n(%s)" % re.sub(rb"\(\?P<\w+>", b"(?:", grammar.HEADER.pattern))


class Query:
    """Each of `terms` must be in a message's text. The term `from:NAME` names its author."""

    def __init__(self, terms: list[str]) -> None:
        if sum(map(len, terms)) > MAX_QUERY:
            raise TailroomError(f"a search is at most {MAX_QUERY} characters", "too_large")
        self.terms: list[str] = []
        self.authors: set[str] = set()
        for term in filter(str.strip, terms):
            if term.startswith(_AUTHOR) and (name := term.removeprefix(_AUTHOR).lstrip("@")):
                self.authors.add(names.seat_of(name))
            else:
                self.terms.append(term.casefold())
        if not self.terms and not self.authors:
            raise TailroomError("give some text to search for, or from:NAME", "empty_query")

    @classmethod
    def parse(cls, typed: str) -> Query:
        """From a search box, where double quotes hold a phrase together."""
        return cls([phrase or word for phrase, word in _TERM.findall(typed)])

    def matches(self, author: str | None, text: str) -> bool:
        if self.authors and names.seat_of(author or "") not in self.authors:
            return False
        folded = text.casefold()
        return all(term in folded for term in self.terms)

    def may_be_in(self, raw: bytes) -> bool:
        """False if no message within this chat text can match, which spares parsing it."""
        folded = raw.decode("utf-8", "replace").casefold()
        by_author = not self.authors or any(name in folded for name in self.authors)
        return (by_author or "[op]" in folded) and all(term in folded for term in self.terms)

    def candidates(self, block: bytes) -> list[range]:
        """The spans of a block of whole messages that are worth parsing.

        That is the whole block when its headers may not be what they seem.
        """
        if not self.may_be_in(block):
            return []
        parts = [b"", *HEADER_LINE.split(b"\n" + block)]
        heads, bodies = parts[::2], parts[1::2]
        if any(odd in block for odd in (b"\0", grammar.BOM, b"\n[X]")) or (
            grammar.has_fence(block) and any(map(leaves_fence_open, bodies))
        ):
            return [range(len(block))]
        hits, said = list(range(len(bodies))), _folded(bodies)
        for term in self.terms:
            hits = [at for at in hits if term in said[at]]
        if hits and self.authors:
            by = _folded(heads)
            hits = sorted({at for name in [*self.authors, "[op]"] for at in hits if name in by[at]})
        sizes = (len(head) + len(body) + 1 for head, body in zip(heads, bodies, strict=True))
        edges = list(accumulate(sizes, initial=-1)) if hits else []
        return [range(max(0, edges[at]), min(edges[at + 1], len(block))) for at in hits]


def leaves_fence_open(text: bytes) -> bool:
    return bool(text.count(b"```") % 2 or text.count(b"~~~") % 2)


def _folded(texts: list[bytes]) -> list[str]:
    return grammar.decode(b"\0".join(texts)).casefold().split("\0")
