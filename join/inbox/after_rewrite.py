"""Finding what a reader has not had, in a file that changed other than by growing."""

from __future__ import annotations

from array import array
from collections import Counter
from itertools import accumulate

from tailroom.chat import grammar
from tailroom.files import chatfile

_UNTIMED = ("initials", "round")


def unseen_spans(text: bytes, seen: array[int], restored: range) -> tuple[list[range], bool]:
    """The byte ranges of `text` that are new, and whether the last line seen is still there.

    `seen` has the key of each line delivered so far. `restored` is where a bridge put lines back.
    """
    keys = array("Q", chatfile.line_keys(text))
    lines = grammar.split(text)
    heads = grammar.find_heads(lines)
    starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n")[:-1])]
    old_end = _old_end(keys, seen)
    left = Counter(seen)
    more_now = Counter(keys)
    more_now.subtract(left)

    def has_new_body(index: int) -> bool:
        below = grammar.below(heads, index)
        first = next((each for each in below if grammar.is_telling(lines[each])), None)
        return first is not None and left[keys[first]] <= 0

    spans: list[range] = []
    in_new_message = timed = False
    for index, (key, head) in enumerate(zip(keys, heads, strict=True)):
        past_end = old_end is not None and index >= old_end and starts[index] not in restored
        if head:
            timed = past_end and head.lastgroup not in _UNTIMED
        # Past the old end, a line with no time on it may be a new twin of one that was removed.
        doubtful = past_end and not timed
        is_new = left[key] <= 0 or doubtful or (in_new_message and not head)
        if head:
            # Headers repeat, so it is the body that tells which of them is the new one.
            may_be_twin = more_now[key] > 0 or grammar.is_mute(head)
            in_new_message = is_new = is_new or (may_be_twin and has_new_body(index))
        if not is_new:
            left[key] -= 1
        elif spans and spans[-1].stop == starts[index]:
            spans[-1] = range(spans[-1].start, starts[index + 1])
        else:
            spans.append(range(starts[index], starts[index + 1]))
    return spans, old_end is not None or not seen


def _old_end(keys: array[int], seen: array[int]) -> int | None:
    """The index after the place where the lines seen last now stand."""
    packed = keys.tobytes()
    for length in (3, 2, 1):
        ending = seen[-length:]
        if ending and (found := packed.rfind(ending.tobytes())) >= 0:
            return found // keys.itemsize + len(ending)
    return None
