"""Whether one text is another version of a second, or only stands in its place. No I/O."""

import html
import re
from collections import Counter

from tailroom.chat import diff

_REDACTION = re.compile(
    rb"redact|removed|deleted|censored|scrubbed|hidden|revoked|\*{3}|x{3}|" + "█|•••".encode(), re.I
)


def has_same_words(old: bytes, new: bytes) -> bool:
    """True after a formatter, even one that wraps lines."""
    return _joined(old) == _joined(new)


def _joined(text: bytes) -> bytes:
    """Besides markup, formatters change entities, checkboxes, brackets, and a shell's prompt."""
    plain = html.unescape(text.decode("utf-8", "surrogateescape")).replace("[X]", "[x]")
    words = diff.words(plain.encode("utf-8", "surrogateescape"))
    return words.translate(None, b"\n~-+<[]():$")


def is_redacted(text: bytes) -> bool:
    return _REDACTION.search(text) is not None


def is_alike(old: bytes, new: bytes, is_last: bool) -> bool:
    """`is_last`: nothing follows the old text, so someone may still have been typing it."""
    before, after = old.split(), new.split()
    shared = (Counter(before) & Counter(after)).total()
    if is_redacted(new) and not is_redacted(old) and (2 * shared >= len(after) or len(after) < 3):
        return True
    if shared >= 3 and 2 * shared >= 0.6 * (len(before) + len(after)) and is_last:
        return True
    if shared >= 6 and 2 * shared >= 0.8 * (len(before) + len(after)):
        return True
    shorter, longer = sorted((b" ".join(before), b" ".join(after)), key=len)
    return is_last and longer.startswith(shorter)
