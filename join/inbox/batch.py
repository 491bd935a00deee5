"""Choosing what to give a reader next, and whether it is worth waking for."""

from __future__ import annotations

from tailroom.chat import grammar, messages
from tailroom.chat.interest import Interest
from tailroom.chat.messages import PRIORITIES
from tailroom.chat.printable import to_json
from tailroom.chat.structure import RESUME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tailroom.chat.messages import Line

__all__ = ["Batch", "EndWatch", "Interest", "cost", "fill"]


def cost(text: str) -> int:
    """The characters that a line takes in JSON output, with its separator."""
    return len(to_json(text)) + 1


class EndWatch:
    """Spots a message that is just the end word, in lines fed to it in order.

    It counts even if other messages follow, unless they start before the offset `since`.
    """

    def __init__(self, end_word: str, may_end: Callable[[Line], bool], since: int) -> None:
        self._words = (end_word, grammar.CLOSED)
        self._may_end, self._since = may_end, since
        self._settled = self._last = False
        # The last line with text that was written together with the next one.
        self._said = ""

    @property
    def ended(self) -> bool:
        return self._settled or self._last

    def feed(self, line: Line) -> None:
        if line.edited:
            return
        if line.starts:
            self._said = ""
            if line.role != RESUME:
                self._settled, self._last = self.ended and line.start >= self._since, False
        if not line.inert and (said := line.body.strip()):
            # `== closed ==` is written bare; after a header it is only quoted.
            is_quoted = line.code or (line.opens and said == grammar.CLOSED)
            is_word = said in self._words and not is_quoted
            self._last = is_word and self._stands_alone(line) and self._may_end(line)
            self._said = said

    def _stands_alone(self, line: Line) -> bool:
        """`echo /end >>` may read as the last line of a message, but not as an item of its list."""
        above = self._said
        is_item = above.endswith(":") or (above.startswith("/") and above not in self._words)
        is_closing = line.text.strip() == grammar.CLOSED
        return not above or not (line.text.startswith((" ", "\t")) or (is_item and not is_closing))


class Batch:
    """What one look found."""

    def __init__(self) -> None:
        # The lines that delivering this batch uses up, the reader's own among them.
        self.covered: list[Line] = []
        self.shown: list[tuple[Line, str]] = []
        # What stands before a shown line, by its offset, so that it cannot pass for another's.
        self.labels: dict[int, str] = {}
        # The offsets of shown lines that the reader may have written.
        self.maybe_own: set[int] = set()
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
        # How far the look went: an offset in a file, or a place in a relay's order.
        self.end = 0

    def weigh(self, interest: Interest, continuing: int | None = None) -> None:
        """Finds the lines that wake. So does the rest of the message at `continuing`."""
        for line, text in self.shown:
            if interest.wakes(line) or (line.message == continuing and not line.inert):
                self.wake_lines.append(text)
                level = max(PRIORITIES.index(self.priority), interest.priority(line) or 0)
                self.priority = PRIORITIES[level]

    @property
    def content(self) -> str:
        said = [index for index, (_, text) in enumerate(self.shown) if text.strip()] or [0, -1]
        shown, labels = self.shown[said[0] : said[-1] + 1], self.labels
        return "\n".join(
            f"{labels[line.start]}\n{text}" if line.start in labels else text
            for line, text in shown
        )

    def messages(self) -> list[messages.Message]:
        """The content by message. One that does not fit a batch comes in parts."""
        for line, text in self.shown:
            if text != line.text:
                header = len(line.text) - len(line.body) if line.text.startswith(text) else 0
                line.raw, line.body = text.encode(), text[header:]
        return messages.group(line for line, _ in self.shown)


def fill(
    lines: Iterator[Line],
    interest: Interest,
    budget: int,
    given: Callable[[Line], int],
    overhead: int = 0,
) -> tuple[Batch, list[Line]]:
    """Takes lines until the budget is spent. Also returns those taken but not used.

    `given` says how many characters of a line an earlier batch carried. Each message costs
    `overhead` more than its lines.
    """
    batch = Batch()
    above = None
    for line in lines:
        if not interest.is_own(line):
            text = line.text[given(line) :]
            if not line.opens and interest.is_under_own_header(line):
                line.header = None  # The reader is given it because it may be anyone's.
                batch.maybe_own.add(line.start)
            if label := messages.label(line, above):
                batch.labels[line.start] = label
                budget -= cost(label)
            above = messages.nearest(line, above)
            budget -= cost(text) + (overhead if line.starts or not line.header else 0)
            if budget < 0:
                return batch, _stop_at(batch, line, text, budget + cost(text))
            batch.shown.append((line, text))
        batch.covered.append(line)
    return batch, []


def _stop_at(batch: Batch, line: Line, text: str, room: int) -> list[Line]:
    """Ends the batch before `line`'s message if it can, and inside it if it must."""
    whole = len(batch.covered)
    while whole and line.header and batch.covered[whole - 1].part == line.part:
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
