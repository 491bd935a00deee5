"""What a search matches: every term, in any letter case, however it is wrapped or quoted."""

from __future__ import annotations

import re
from functools import cache
from itertools import accumulate

from tailroom import names
from tailroom.chat import grammar
from tailroom.errors import TailroomError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tailroom.chat.messages import Line

MAX_QUERY = 1000
# Phones type curly quotes for straight ones.
_DOUBLE, _SINGLE = '"“”„«»', "'‘’"
_TERM = re.compile(rf"[{_DOUBLE}]([^{_DOUBLE}]*)[{_DOUBLE}]|(\S+)")
_LOOSE = re.compile(rf"(\s+|[{_DOUBLE}{_SINGLE}])")
_AUTHOR = "from:"
_FENCE_PAIRS = {each: re.compile(b"%s[^\0]*?%s" % (each, each)) for each in (b"```", b"~~~")}
# How the letters that fold to ASCII ones start in UTF-8: ß, İ, ŉ, ſ, ǰ, ẖ to ẞ, K, and ligatures.
_FOLD_TO_ASCII = [
    bytes.fromhex(start)
    for start in ("c39f", "c4b0", "c589", "c5bf", "c7b0", "e1ba", "e284", "efac")
]


class Query:
    """Each of `terms` must be in a message's text. The term `from:NAME` names its author."""

    def __init__(self, terms: list[str]) -> None:
        if sum(map(len, terms)) > MAX_QUERY:
            raise TailroomError(f"a search is at most {MAX_QUERY} characters", "too_large")
        self.terms: list[str] = []
        self.authors: set[str] = set()
        for term in filter(str.strip, terms):
            if term.lower().startswith(_AUTHOR) and (name := term[len(_AUTHOR) :].lstrip("@")):
                self.authors.add(names.seat_of(name))
            else:
                self.terms.append(term.casefold())
        if not self.terms and not self.authors:
            raise TailroomError("give some text to search for, or from:NAME", "empty_query")
        # Each term as a regular expression, for folded text.
        self.patterns = list(map(_pattern, self.terms))
        self._finders = [re.compile(each).search for each in self.patterns]
        # With no letter outside ASCII that has a case, bytes can be folded, ten times as fast.
        wanted = "".join([*self.terms, *self.authors])
        self._is_plain = all(char.isascii() or char.upper() == char != "\ufffd" for char in wanted)
        form = _bytewise if self._is_plain else str
        spellings = [*self.authors, "[op]"] if names.OWNER in self.authors else self.authors
        self._needles = [form(word) for term in self.terms for word in _LOOSE.split(term)[::2]]
        self._spellings = [form(names.stem(name).casefold()) for name in spellings]

    @classmethod
    def parse(cls, typed: str) -> Query:
        """From a search box, where double quotes hold a phrase together."""
        return cls([phrase or word for phrase, word in _TERM.findall(typed)])

    def matches(self, author: str | None, text: str) -> bool:
        if self.authors and names.seat_of(author or "") not in self.authors:
            return False
        folded = text.casefold()
        return all(find(folded) for find in self._finders)

    def spots(self, line: Line) -> list[tuple[int, int]]:
        """Where a preview must show the line. One that has more of the terms ranks higher."""
        folded = line.text.casefold()
        places = [folded.find(term) for term in self.terms if term in folded]
        return [(len(places), min(place, len(line.text) - 1)) for place in places]

    def may_match(self, raw: bytes, also_by: Iterable[str] = ()) -> bool:
        """False if no message in the text can match, which spares parsing it.

        `also_by` are authors whose names the text need not hold, such as those of bare text.
        """
        folded = self._folded(raw)
        return all(term in folded for term in self._needles) and (
            self._has_author(folded) or not self.authors.isdisjoint(map(names.seat_of, also_by))
        )

    def may_match_one(self, raw: bytes, roles: bytes, by: str) -> bool:
        """Like `may_match`, but all the words must be under one header. `roles` are the lines'."""
        if not self.may_match(raw, [by]):
            return False
        wanted = [[needle] for needle in self._needles]
        if self.authors and names.seat_of(by) not in self.authors:
            wanted.append(self._spellings)
        lines = self._folded(raw).split("\n") if wanted[1:] else []
        headers = (
            {roles.rfind(b"H", 0, at + 1) for w in words for at, ln in enumerate(lines) if w in ln}
            for words in wanted
        )
        return not lines or bool(set.intersection(*headers))

    def candidates(self, block: bytes, room: grammar.Grammar) -> list[range]:
        """The spans of a block of whole messages that are worth parsing.

        That is the whole block when its headers may not be what they seem.
        """
        if not self.may_match(block):
            return []
        parts = [b"", *header_line(room).split(b"\n" + block)]
        heads, bodies = parts[::2], parts[1::2]
        said = b"\0".join(bodies)
        if (
            b"\0" in block
            or grammar.holds(block, grammar.BOM)
            or not grammar.is_plain(block)
            or b"[X]" in heads
            or has_open_fence(said)
        ):
            return [range(len(block))]
        hits, texts = list(range(len(bodies))), self._folded(said).split("\0")
        for term in self._needles:
            hits = [at for at in hits if term in texts[at]]
        if hits and self.authors:
            by = self._folded(b"\0".join(heads)).split("\0")
            hits = sorted({at for name in self._spellings for at in hits if name in by[at]})
        sizes = (len(head) + len(body) + 1 for head, body in zip(heads, bodies, strict=True))
        edges = list(accumulate(sizes, initial=-1)) if hits else []
        return [range(max(0, edges[at]), min(edges[at + 1], len(block))) for at in hits]

    def _has_author(self, folded: str) -> bool:
        return not self.authors or any(name in folded for name in self._spellings)

    def _folded(self, raw: bytes) -> str:
        """Folded as far as this query can tell. If it is plain, with a character for each byte."""
        if self._is_plain and not any(grammar.holds(raw, start) for start in _FOLD_TO_ASCII):
            return raw.lower().decode("latin-1")
        folded = grammar.decode(raw).casefold()
        return _bytewise(folded) if self._is_plain else folded


def _pattern(term: str) -> str:
    """Blanks match any blanks or line breaks, and a quotation mark any of its kind."""

    def piece(text: str) -> str:
        kind = next((each for each in (_DOUBLE, _SINGLE) if text in each), "")
        return r"\s++" if text.isspace() else f"[{kind}]" if kind else re.escape(text)

    # A run of blanks at the start would be scanned again from each of them.
    lead = r"\s" * term[0].isspace()
    return lead + "".join(map(piece, filter(None, _LOOSE.split(term.lstrip()))))


@cache
def header_line(room: grammar.Grammar) -> re.Pattern[bytes]:
    """A header at the start of a line, as the one group."""
    return re.compile(b"\n(%s)" % re.sub(rb"\(\?P<\w+>", b"(?:", room.header.pattern))


def has_open_fence(texts: bytes) -> bool:
    """Whether any of some texts, with NULs between them, has a fence without its pair."""
    return any(
        grammar.holds(texts, fence) and fence in pair.sub(b"", texts)
        for fence, pair in _FENCE_PAIRS.items()
    )


def _bytewise(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")
