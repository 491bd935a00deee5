"""Lines in the units that a reader is given at once. No I/O."""

from __future__ import annotations

from tailroom.chat import grammar
from tailroom.chat.printable import to_json
from tailroom.chat.structure import OUTSIDE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from tailroom.chat.messages import Line

# Bytes of content in one batch. Agents' shells cut output at 30,000 characters.
BUDGET = 22_000
# A message that takes more bytes than this is shown as a preview. It is about four pages.
LONG = 12_000
# Holds any message whole, even with every character escaped. No passage is longer.
WHOLE = 8 * grammar.MAX_LINE


def cost(text: str) -> int:
    """The bytes that a line takes in JSON output, with its separator."""
    return len(to_json(text).encode(errors="replace")) + 1


def by_message(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The lines of one message that stand together, with the filler and markers above them."""
    return _runs(lines, lambda line: line.message)


def by_writer(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The same, but one writer's bare text is one passage, in however many writes it came."""
    return _runs(lines, lambda line: line.author if is_bare(line) else line.message)


def is_bare(line: Line) -> bool:
    """The later part of a message is not, even when its header was too far up to be read."""
    is_alone = line.message == line.part and not line.edited
    return is_alone and (not line.header or line.header.dialect == "bare")


def _runs(lines: Iterable[Line], key: Callable[[Line], object]) -> Iterator[list[Line]]:
    run: list[Line] = []
    # How many of them come before the filler at the end, and what those have in common.
    said, shared = 0, None
    for line in lines:
        if line.role == OUTSIDE:
            run.append(line)
            continue
        own = key(line)
        if said and (own != shared or line.start - run[0].start > WHOLE):
            yield run[:said]
            del run[:said]
        run.append(line)
        said, shared = len(run), own
    yield from filter(None, (run[:said], run[said:]))
