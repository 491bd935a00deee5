"""What a search matches: every term, literally and in any letter case."""

from __future__ import annotations

import re

from tailroom import names
from tailroom.errors import TailroomError

MAX_QUERY = 1000
_TERM = re.compile(r'"([^"]*)"|(\S+)')
_AUTHOR = "from:"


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
