"""Whether one text is another version of a second, or only stands in its place. No I/O."""

import html
import re
from collections import Counter
from itertools import takewhile
from operator import eq

from tailroom.chat import diff

# The everyday words among these count only at the end of a phrase.
_REDACTION = re.compile(
    rb"redact|censored|scrubbed|\*{3}|x{3}|<[\w -]*(key|token|secret|password)[\w -]*>"
    rb"|(removed|deleted|hidden|revoked|omitted)(?! [a-z])|" + "█|•••".encode(),
    re.I,
)
# What formatters change: the marks that open a line, the end of a heading, the brackets around an
# address, and then emphasis, escapes, and the punctuation of code. Other signs mean something.
_STYLES = [
    (re.compile(pattern, re.M), kept)
    for pattern, kept in [
        (r"^([ >]*#.*?)[ #:,]*$", r"\1"),
        (r"^(?:[ \t>]|(?:[-+*$]|\d{1,9}[.)])(?=\s))+", ""),
        (r"(?<![^\s(*_])<?([^\s<>:@]++[:@][^\s<>]++)>", r"\1"),
        (r"[\\`\0#\"]|~{3,}|(?<=~)~|(?<!\w)'|'(?!\w)|,(?=\s*[])}])", ""),
        (r"(?<![^\W_])[*_]++(?=[\w[(])|(?<=\S)[*_]++(?![^\W_])", ""),
        (r"[][();]", " "),
        (r"_", "*"),
    ]
]
_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_TABLE = re.compile(rb"^[ >]*\||-[ :]*\|[ :]*-", re.M)
# Not a date or a time, nor the letters in one.
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{2,}")


def has_same_words(old: bytes, new: bytes) -> bool:
    """True after a formatter, even one that wraps lines."""
    is_table = bool(_TABLE.search(old) or _TABLE.search(new))
    return _tokens(old, is_table) == _tokens(new, is_table)


def _tokens(text: bytes, is_table: bool) -> list[str]:
    text = diff.without_filler(text.replace(b"\r", b""))
    plain = html.unescape(text.decode("utf-8", "surrogateescape")).replace("[X]", "[x]")
    for pattern, kept in _STYLES:
        plain = pattern.sub(kept, plain)
    return _TOKEN.findall(plain.replace("|", " ") if is_table else plain)


def is_redacted(text: bytes) -> bool:
    return _REDACTION.search(text) is not None


def is_alike(old: bytes, new: bytes, is_last: bool) -> bool:
    """`is_last`: nothing follows the old text, so someone may still have been typing it."""
    before, after = old.split(), new.split()
    shared = (Counter(before) & Counter(after)).total()
    if is_redacted(new) and not is_redacted(old) and (2 * shared >= len(after) or len(after) < 3):
        return True
    if diff.words(old) == diff.words(new):
        return True
    if shared >= 3 and 2 * shared >= 0.6 * (len(before) + len(after)) and is_last:
        return True
    if shared >= 6 and 2 * shared >= 0.8 * (len(before) + len(after)):
        return True
    shorter, longer = sorted((b" ".join(before), b" ".join(after)), key=len)
    return is_last and longer.startswith(shorter)


def is_unrelated(old: bytes, new: bytes) -> bool:
    """Whether the new text is a statement of its own, and not a word or two put over the old."""
    before, after = old.split(), new.split()
    shared = (Counter(before) & Counter(after)).total()
    return len(after) > 2 and 2 * shared < min(len(before), len(after)) and not is_redacted(new)


def is_anothers(old: bytes, new: bytes) -> bool:
    """Where no header is recognised, a text's first word is often its writer's name. And one that
    differs only in numbers is most likely the next of a series."""
    before, after = (found[0] if (found := _WORD.search(each)) else b"" for each in (old, new))
    is_next = old.translate(None, b"0123456789") == new.translate(None, b"0123456789")
    return (is_next or not after.startswith(before)) and not is_redacted(new)


def has_same_ends(old: bytes, new: bytes) -> bool:
    """Whether a third of the shorter text is at the start or the end of both."""
    old, new = old.strip(), new.strip()
    ends = (takewhile(bool, map(eq, old[::way], new[::way])) for way in (1, -1))
    return sum(map(sum, ends)) >= max(4, min(len(old), len(new)) / 3)
