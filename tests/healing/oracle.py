"""What each view of a room must hold, going only by what people wrote and did."""

import re
from collections import Counter
from dataclasses import dataclass, field

CHECKS = ("loss", "restore", "doubling", "author", "together", "order", "tidying", "cursor")
RELAY = "the relay"
_TAG = re.compile(r"\bm\d+\b")


class Broken(AssertionError):
    def __init__(self, check, *details):
        super().__init__(check, *details)
        self.check = check


def said(text):
    """The lines that say something, without those that a bridge adds."""
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line.strip("-") and "⟨" not in line]


def tag_in(text):
    return found[0] if (found := _TAG.search(text)) else None


@dataclass(eq=False)
class Message:
    text: str
    machine: str
    has_header: bool
    # Whose it may be said to be. None is nobody's.
    authors: set
    # The messages that must stand above it.
    follows: list = field(default_factory=list)
    # What the messages of one write share, and the one before it there.
    write: object = field(default_factory=object)
    written_with: "Message | None" = None
    # The messages that it may be a later part of.
    continues: list = field(default_factory=list)
    # A sync tool has carried it.
    is_copied: bool = False
    # Its earlier texts.
    versions: list = field(default_factory=list)
    # Views that may lack it, that must lack it, that lost it to a save, and that have it elsewhere
    # than in the order of writing.
    may_lack: set = field(default_factory=set)
    tidied: set = field(default_factory=set)
    overwritten: set = field(default_factory=set)
    displaced: set = field(default_factory=set)
    # Further texts that views may hold, because no program could tell that they are this message.
    may_double: list = field(default_factory=list)

    @property
    def tag(self):
        """None for a message that is written again and again."""
        return tag_in(self.text)


class Oracle:
    def __init__(self, tally):
        self.messages = []
        # How often each check had something to compare.
        self._tally = tally

    def require(self, check, holds, *details):
        self._tally[check] += 1
        if not holds:
            raise Broken(check, *details)

    def check_view(self, view, found):
        """`found` has the author and the raw text of each message."""
        held = Counter(line for _, raw in found for line in said(raw))
        self._check_counts(view, held)
        self._check_authors(view, found)
        self._check_together(view, found)
        self._check_order(view, found)

    def _check_counts(self, view, held):
        needed = [each for each in self.messages if view not in each.may_lack]
        kept = [each for each in needed if view not in each.overwritten]
        self.require("loss", not (lost := _count(kept) - held), view, lost)
        if len(kept) < len(needed):
            self.require("restore", not (lost := _count(needed) - held), view, lost)
        allowed = _count(self.messages)
        allowed.update(said("".join(text for each in self.messages for text in each.may_double)))
        self.require("doubling", not held - allowed, view, held - allowed)
        for each in self.messages:
            if view in each.tidied and each.tag and each.text not in each.may_double:
                self.require("tidying", each.tag not in map(tag_in, held), view, each.text)

    def _check_authors(self, view, found):
        allowed = Counter(
            (line, author)
            for each in self.messages
            for line in said("".join([each.text, *each.may_double]))
            for author in each.authors
        )
        named = Counter((line, author) for author, raw in found for line in said(raw))
        self.require("author", not named - allowed, view, named - allowed)

    def _check_together(self, view, found):
        whole = ["\n".join(["", *said(raw), ""]) for _, raw in found]
        joined = "\n".join(["", *(line for _, raw in found for line in said(raw)), ""])
        for each in self.messages:
            text = "\n".join(["", *said(each.text), ""])
            if view in each.may_lack or (each.versions and not each.has_header):
                continue
            is_whole = any(m.startswith(text) for m in whole) if each.has_header else text in joined
            self.require("together", is_whole, view, each.text)

    def _check_order(self, view, found):
        tags = [tag for _, raw in found for line in said(raw) if (tag := tag_in(line))]
        place = {
            each: tags.index(each.tag)
            for each in self.messages
            if tags.count(each.tag) == 1 and view not in each.displaced
        }
        for each in place:
            for above in filter(place.__contains__, each.follows):
                self.require("order", place[above] < place[each], view, above.tag, each.tag)
            if view == RELAY and (above := each.written_with) in place:
                self.require("together", place[above] + 1 == place[each], above.tag, each.tag)

    def check_agreement(self, views):
        """Where there is a choice of authors, all views make the same one."""
        for each in self.messages:
            if each.tag and not each.may_double:
                named = {
                    by for found in views for by, raw in found if each.tag in _TAG.findall(raw)
                }
                self.require("author", len(named) < 2, each.text, named)

    def check_reader(self, view, found, given, was_rewritten):
        """A reader gets all that the file holds, and a line twice only after a save or an edit."""
        held = Counter(line for _, raw in found for line in said(raw))
        self.require("cursor", not held - given, view, "skipped", held - given)
        if not was_rewritten and not any(each.versions for each in self.messages):
            self.require("cursor", not given - held, view, "twice", given - held)


def _count(messages):
    return Counter(line for each in messages for line in said(each.text))
