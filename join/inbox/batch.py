"""Choosing what to give a reader next, and whether it is worth waking for."""

from __future__ import annotations

from tailroom import names
from tailroom.chat.messages import PRIORITIES
from tailroom.chat.printable import to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line

CLOSED = "== closed =="


def cost(text: str) -> int:
    """The characters that a line takes in JSON output, with its separator."""
    return len(to_json(text)) + 1


class Interest:
    """What wakes one reader."""

    def __init__(self, name: str, on_mention: bool = False, end_word: str = "/end") -> None:
        self.name = name
        self.on_mention = on_mention
        self.end_word = end_word
        self._folded = names.fold(name)
        self._called = {self._folded, names.seat_of(name), names.EVERYONE}

    def is_own(self, line: Line) -> bool:
        header = line.header
        return header is not None and line.attached and names.fold(header.author) == self._folded

    def priority(self, line: Line) -> int | None:
        """The level of the line's strongest mention of this reader."""
        return max((level for name, level in line.mentions() if name in self._called), default=None)

    def wakes(self, line: Line) -> bool:
        if line.inert or self.is_own(line):
            return False
        addressed = line.opens and line.header and line.header.dialect in ("round", "comment")
        return not self.on_mention or bool(addressed) or self.priority(line) is not None


class EndWatch:
    """Spots a message that is just the end word, in lines fed to it in order.

    It counts even if other messages follow, unless they start before the offset `since`.
    """

    def __init__(self, end_word: str, may_end: Callable[[Line], bool], since: int) -> None:
        self._words = (end_word, CLOSED)
        self._may_end, self._since = may_end, since
        self._settled = self._last = self._spoke = False

    @property
    def ended(self) -> bool:
        return self._settled or self._last

    def feed(self, line: Line) -> None:
        if line.opens:
            self._settled = self.ended and line.start >= self._since
            self._last = self._spoke = False
        if not line.inert and (said := line.body.strip()):
            # `== closed ==` is written bare; after a header it is only quoted.
            is_word = said in self._words and not line.code and not (line.opens and said == CLOSED)
            # Anyone can append a bare word, so that needs no message of its own.
            stands_alone = not self._spoke or not line.attached
            self._last = is_word and stands_alone and self._may_end(line)
            self._spoke = True


class Batch:
    """What one look found."""

    def __init__(self) -> None:
        # The lines that delivering this batch uses up, the reader's own among them.
        self.covered: list[Line] = []
        self.shown: list[tuple[Line, str]] = []
        self.wake_lines: list[str] = []
        self.priority = PRIORITIES[0]
        self.wakes = False
        self.ended = False
        self.end_owed = False
        # Counts the lines left after this batch, which costs a pass over them.
        self.count_more: Callable[[], int] = int
        self.earlier = 0
        self.mid_message = False
        # A line too long for one batch, and how many of its characters have been given.
        self.cut: tuple[Line, int] | None = None
        # The first line that was left for the next batch.
        self.next: Line | None = None

    @property
    def content(self) -> str:
        said = [index for index, (_, text) in enumerate(self.shown) if text.strip()] or [0, -1]
        return "\n".join(text for _, text in self.shown[said[0] : said[-1] + 1])


def fill(
    lines: Iterator[Line], interest: Interest, budget: int, given: Callable[[Line], int]
) -> tuple[Batch, list[Line]]:
    """Takes lines until the budget is spent. Also returns those taken but not used.

    `given` says how many characters of a line an earlier batch carried.
    """
    batch = Batch()
    for line in lines:
        if not interest.is_own(line):
            text = line.text[given(line) :]
            budget -= cost(text)
            if budget < 0:
                return batch, _stop_at(batch, line, text, budget + cost(text))
            batch.shown.append((line, text))
        batch.covered.append(line)
    return batch, []


def _stop_at(batch: Batch, line: Line, text: str, room: int) -> list[Line]:
    """Ends the batch before `line`'s message if it can, and inside it if it must."""
    whole = len(batch.covered)
    while whole and line.header and batch.covered[whole - 1].header == line.header:
        whole -= 1
    left = [*batch.covered[whole:], line]
    earlier = [(each, said) for each, said in batch.shown if each.start < left[0].start]
    if any(not each.inert for each, _ in earlier):
        batch.covered, batch.shown, batch.next = batch.covered[:whole], earlier, left[0]
        return left
    if all(each.inert for each, _ in batch.shown):
        part = text[: max(1, room - 3)]
        while len(part) > 1 and cost(part) > room:
            part = part[: len(part) * 3 // 4]
        batch.shown.append((line, part))
        batch.cut = (line, len(line.text) - len(text) + len(part))
    batch.mid_message, batch.next = True, line
    return [line]
