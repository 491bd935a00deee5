"""Whether one text is another version of a second, or only stands in its place. No I/O."""

import enum
import html
import re
from collections import Counter
from itertools import chain, takewhile
from operator import eq

from tailroom.chat import diff
from tailroom.chat.entries import ENTRY, HEADING

# The everyday words among these count only at the end of a phrase.
_REDACTION = re.compile(
    rb"redact|censored|scrubbed|\*{3}|x{3}|<[\w -]*(key|token|secret|password)[\w -]*>"
    rb"|(removed|deleted|hidden|revoked|omitted)(?! [a-z])|" + "█|•••".encode(),
    re.I,
)
_KEY = re.compile(rb"\b(?=\w*[A-Za-z]\w*[A-Za-z])(?=\w*\d)\w{8,200}\b")
_PLACEHOLDER = re.compile(
    rb"[\W_]*+(\w+ ){0,3}redacted(\W*|[:,] .*| [-(].*)|(x{4,}|\*{4,}|(%s)+)\s*" % "█|•".encode(),
    re.I,
)
# Without brackets or italics around it, `branch deleted` is something that people say.
_ASIDE = re.compile(rb"[\s>*_-]*[\[(<][^\])>]*[\])>][\W_]*|\s*([*_])\w.*\1\s*")
_TAKEN_OUT = re.compile(rb"redacted|censored|scrubbed|(removed|deleted)(?! (?!by |for )\w)", re.I)
# Chinese, Japanese and Thai have no spaces, so there any two letters in a row count as a word.
_UNSPACED = rb"((?:[\xe3-\xe9][\x80-\xbf]|\xe0[\xb8\xb9])[\x80-\xbf])"
_PAIR = re.compile(rb"%s(?=%s)" % (_UNSPACED, _UNSPACED))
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
# The bytes and the words up to which a line might well be written twice.
_SHORT, _FEW_WORDS = 40, 6
# Not a date or a time, nor the letters in one.
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{2,}")


class Likeness(enum.IntEnum):
    NONE = enum.auto()
    # They open or end alike.
    FAINT = enum.auto()
    # They share half of their words, or the new one is a word or two.
    HALF = enum.auto()
    # They share most of their words, or one is a draft of the other.
    MOST = enum.auto()
    SURE = enum.auto()


def stands_out(line: bytes) -> bool:
    """Whether nobody is likely to write this line again."""
    return len(line) > _SHORT or len(line.split()) > _FEW_WORDS


def has_same_words(old: bytes, new: bytes) -> bool:
    """True after a formatter, even one that wraps lines."""
    is_table = bool(_TABLE.search(old) or _TABLE.search(new))
    return [*chain(*tokens(old, is_table))] == [*chain(*tokens(new, is_table))]


def tokens(text: bytes, is_table: bool = False) -> list[list[str]]:
    """For each line, the words and signs that a formatter leaves alone."""
    lines = diff.without_filler(text.replace(b"\r", b"")).decode("utf-8", "surrogateescape")
    plain = "\n".join(html.unescape(each).replace("\n", " ") for each in lines.split("\n"))
    plain = plain.replace("[X]", "[x]")
    for pattern, kept in _STYLES:
        plain = pattern.sub(kept, plain)
    plain = plain.replace("|", " ") if is_table or _TABLE.search(text) else plain
    return list(map(_TOKEN.findall, plain.split("\n")[:-1]))


def is_redacted(text: bytes) -> bool:
    return _REDACTION.search(text) is not None


def key_words(text: bytes) -> list[bytes]:
    return _KEY.findall(text)


def has_key(text: bytes, besides: bytes = b"") -> bool:
    """Whether it has a word that could be a key or a password, and the other text has not."""
    return not {*key_words(text)} <= {*key_words(besides)}


def is_placeholder(line: bytes) -> bool:
    """Whether it says only that something was taken out there."""
    if len(line) > 2 * _SHORT:
        return False
    return bool(
        _PLACEHOLDER.fullmatch(line) or (_ASIDE.fullmatch(line) and _TAKEN_OUT.search(line))
    )


def of_messages(old: bytes, new: bytes, is_only_one: bool) -> Likeness:
    """Of the texts under two equal headers. `is_only_one`: the header tells the message apart."""
    found = _of_words(old, new)
    if is_only_one:
        return max(found, Likeness.FAINT)
    if found < Likeness.MOST:
        return Likeness.NONE
    return Likeness.FAINT if is_next(old, new) else found


def of_retimed(old: bytes, new: bytes, may_be_next: bool) -> Likeness | None:
    """Of one author's texts under two times, where the new one `may_be_next`, or may not."""
    if not shared_words(old, new) or is_next(old, new) or not stands_out(old):
        return None
    if is_redacted(new) and not is_redacted(old):
        return Likeness.SURE
    return None if may_be_next else Likeness.MOST


def of_lines(old: bytes, new: bytes, opens: bool) -> Likeness | None:
    """Of two lines under no header. If the old one `opens` an entry, it may name its writer."""
    found = _of_words(old, new)
    before, after = (word[0] if (word := _WORD.search(each)) else b"" for each in (old, new))
    is_anothers = opens and (is_next(old, new) or not after.startswith(before))
    is_anothers = is_anothers and not is_redacted(new)
    if is_anothers:
        return Likeness.FAINT if found >= Likeness.MOST and not HEADING.match(old) else None
    if found >= Likeness.MOST:
        return found
    if (opening := ENTRY.match(old)) and new.startswith(opening[0]):
        old, new = old[opening.end() :], new[opening.end() :]
    return Likeness.FAINT if _has_same_ends(old, new) else None


def shared_words(old: bytes, new: bytes) -> bytes:
    """Empty, unless they are three quarters of both."""
    before, after = _split(old), _split(new)
    shared = list((Counter(before) & Counter(after)).elements())
    return b" ".join(shared) if 2 * len(shared) >= 0.75 * (len(before) + len(after)) else b""


def is_alike(old: bytes, new: bytes) -> bool:
    return _of_words(old, new) >= Likeness.MOST


def _split(text: bytes) -> list[bytes]:
    return (text if text.isascii() else _PAIR.sub(rb" \1\2 ", text)).split()


def _of_words(old: bytes, new: bytes) -> Likeness:
    before, after = _split(old), _split(new)
    shared, both = (Counter(before) & Counter(after)).total(), len(before) + len(after)
    if is_redacted(new) and not is_redacted(old) and (2 * shared >= len(after) or len(after) < 3):
        return Likeness.SURE
    if diff.words(old) == diff.words(new):
        return Likeness.SURE
    shorter, longer = sorted((b" ".join(old.split()), b" ".join(new.split())), key=len)
    if (shared >= 3 and 2 * shared >= 0.6 * both) or longer.startswith(shorter):
        return Likeness.MOST
    is_half = len(after) < 3 or 2 * shared >= min(len(before), len(after)) or is_redacted(new)
    return Likeness.HALF if is_half else Likeness.NONE


def is_next(old: bytes, new: bytes) -> bool:
    """One that differs only in numbers is most likely the next of a series."""
    return old != new and old.translate(None, b"0123456789") == new.translate(None, b"0123456789")


def _has_same_ends(old: bytes, new: bytes) -> bool:
    """Whether a third of the shorter text is at the start or the end of both."""
    old, new = old.strip(), new.strip()
    ends = (takewhile(bool, map(eq, old[::way], new[::way])) for way in (1, -1))
    return sum(map(sum, ends)) >= max(4, min(len(old), len(new)) / 3)
