"""Where a reader without a cursor begins."""

from __future__ import annotations

from tailroom import names
from tailroom.join.inbox.batch import cost

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.files.chatfile import ChatFile

_BLOCK = 256 << 10


def own_last_message(chat: ChatFile, name: str, end: int) -> int | None:
    """The offset of the header of `name`'s last message."""
    folded = names.fold(name)
    # Only blocks that hold something like the name in a header are worth parsing.
    spelled = folded.encode()
    signs = [spelled + b"]", spelled + b" ]", b"##", b"*@"]
    if folded == names.OWNER:
        signs += [b"[op]", "💬".encode()]
    while end > 0:
        start = chat.line_start(max(0, end - _BLOCK))
        block = chat.read(start, end).lower().replace(b"\0", b"")
        if (spelled in block or folded == names.OWNER) and any(sign in block for sign in signs):
            own = [
                line.start
                for line in chat.lines(start, end)
                if line.opens and line.header and names.fold(line.header.author) == folded
            ]
            if own:
                return own[-1]
        end = start
    return None


def newest_batch(chat: ChatFile, budget: int, end: int) -> int:
    """The offset of the oldest message from which all the rest fits the budget."""
    start = chat.line_start(max(0, end - 4 * budget))
    begin = None
    for line in reversed(list(chat.lines(start, end))):
        budget -= cost(line.text)
        if budget < 0 and begin is not None:
            return begin
        if line.opens or not line.header:
            begin = line.start
    return 0 if start == 0 else start if begin is None else begin
