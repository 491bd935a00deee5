"""A room's own header, such as `### {name} [{time}]`: the pattern that reads it, and writing it."""

from __future__ import annotations

import re
import time

from tailroom import names
from tailroom.chat import times
from tailroom.chat.times import BLANK, moment, stamp
from tailroom.errors import TailroomError

__all__ = ["Template", "moment", "stamp"]

MAX_LENGTH = 200
MAX_TEMPLATES = 8
_FIELDS = ("{name}", "{time}", "{to}", "{number}", "{tag}", "{note}", "{emoji}")
_OPTIONAL = ("{note}", "{emoji}")
_ARROWS = ("→", "->", "=>", "➜", "⇒")
_DASHES = ("-", "--", "–", "—")
_SEPARATORS = (*_DASHES, ":", "|", "·", "•", "：", "»")
_OPENERS = ("[", "(", "*", "_", "`", "<")
_CLOSERS = ("]", ")", "*", "_", "`", ">")

# Bytes of UTF-8 letters. Characters that start with C2, E2, EF or F0 are signs and emoji.
_LETTER = r"\x80-\xbf\xc3-\xe1\xe3-\xee"
_WORD = rf"[\w{_LETTER}#./&'-]"
_EMOJI = r"(?:\xf0|\xe2[\x8c-\xaf])[\x80-\xbf\xe2\xef\xf0]++"
_ONE_WORD = rf"[A-Za-z{_LETTER}]{_WORD}{{0,73}}"
# A title has more words than a name, or small letters at the start of its later words.
_MORE_WORDS = rf"(?: (?![-.']|to ){_WORD}{{1,30}}(?: [A-Z\d][\w.-]{{0,30}}){{0,2}}?)??"
_NOTE = r" ?[(\[][^\r\n)\]]{0,80}+[)\]]"
_TO = rf"[@*\w\xc3-\xe1\xe3-\xf0][^\n\r:|(\[]{{0,80}}?(?<![ ,])(?:{_NOTE})?"
_ARROW = f"(?:{'|'.join(_ARROWS)})"
_DASH = r"(?:(?<!\w)--?|–|—)"
# Beside a date with no time of day, these make a section's title.
_TITLE = "(?:Plan|Summary|Notes|Status|Update)"
_NO_TITLE_FIRST = rf"(?!{_TITLE}[^\w\n]{{1,8}}[\d-]{{10}}(?!.\d\d?:))"
_NO_TITLE_AFTER = rf"(?![\d-]{{10}}[^\w\n]{{1,8}}{_TITLE}(?![\w#-]))"
_NUMBER = r"\d{1,9}+"
_LINE_END = r"(?![^\r\n])"


class Template:
    """Literal text with fields. `pattern` matches a line up to where its own text begins."""

    def __init__(self, text: str) -> None:
        self.text = text
        tokens = _tokens(text)
        self._zone = _take_zone(tokens)
        self._titled = tokens[-1] == "{text}"
        end = len(tokens)
        while tokens[end - 1] in (" ", "{text}", *_SEPARATORS):
            end -= 1
        self._head = tokens[:end]
        self._separator = "".join(tokens[end:]).removesuffix("{text}").rstrip()
        self._is_heading = tokens[0] == "#" and "".join(tokens).lstrip("#").startswith(" ")
        wholly_bold = self._head[:2] == self._head[-2:] == ["*", "*"] and "{time}" in tokens
        self.is_block = self._is_heading or (wholly_bold and not (self._separator or self._titled))
        self.pattern = (self._head_pattern() + self._end_pattern()).encode()

    def render(
        self,
        name: str,
        now: time.struct_time,
        example: str = "",
        to: str = names.EVERYONE,
        with_text: bool = False,
        spelled: str = "",
    ) -> str:
        """A header by `name`, spelled like `example`. `with_text` leaves it ready for some text.

        `spelled` is the name as the log already has it.
        """
        numbered = self.pattern.replace(_NUMBER.encode(), f"(?P<number>{_NUMBER})".encode())
        last = re.match(numbered, example.encode(errors="replace")) if example else None
        model = last["learned"].decode(errors="replace") if last else ""
        name = spelled or _cased(name, model)
        number = (last and last.groupdict().get("number")) or b"0"
        fields = {
            "{name}": name,
            "{number}": f"{(int(number) + 1) % 10**9:0{len(number)}}",
            "{tag}": "NOTE",
            **dict.fromkeys(_OPTIONAL, ""),
        }
        spelling = stamp(example) or f"2000-01-01 00:00{self._zone}"
        # The second spelling closes the time with an offset, for a writer called PM or Plan.
        for when in (spelling, "2000-01-01T00:00:00+00:00"):
            fields["{time}"] = times.respell(when, now, in_utc="UTC" in self._head)
            for addressee in (_cased(to, model), names.EVERYONE):
                fields["{to}"] = addressee
                head = "".join(fields.get(each, each) for each in self._head)
                header = re.sub("  +", " ", head).strip(" ") + self._ending(with_text)
                written = header.encode(errors="replace")
                read = re.match(self.pattern, written)
                if read and read[0] == written and read["learned"] == name.encode():
                    return header
        if spelled:
            return self.render(names.fold(name), now, example, to, with_text)
        raise _bad(self.text, f"cannot be read back with the name {name!r}; set its fields apart")

    def _ending(self, with_text: bool) -> str:
        if not with_text:
            return self._separator if self._needs_separator() else ""
        if self._separator:
            return f"{self._separator} "
        if self._is_heading:
            return " - "
        # After a bare field, the text's first word could pass for a zone or a note.
        return ": " if self._head[-1] in _FIELDS else " "

    def _needs_separator(self) -> bool:
        """Whether a line without it is something else, as `**Summary**` is to `**{name}**:`."""
        if "{time}" not in self._head:
            return True
        return self._separator.endswith((":", "：")) and not self._is_heading

    def _is_open(self) -> bool:
        """Whether nothing but a separator shows where the last name ends."""
        last = next(each for each in reversed(self._head) if each not in (" ", *_OPTIONAL))
        return last in ("{name}", "{to}")

    def _head_pattern(self) -> str:
        tokens = self._head
        pieces = [self._piece(at) for at in range(len(tokens))]
        decorations = f"(?:{_NOTE}| {_EMOJI}){{0,2}}"
        if "{to}" not in tokens:
            decorations += f"(?: *+{_ARROW} *+{_TO})?"
        elif clause := _addressee(tokens):
            pieces[clause[0]] = "(?:" + pieces[clause[0]]
            pieces[clause[-1]] += ")?"
        at = closed = tokens.index("{name}")
        while tokens[closed + 1 :] and tokens[closed + 1] in _CLOSERS:
            closed += 1
        pieces[at] += decorations
        # Also in `**ann** (qa):`, but not in `[ann] (see below) ...`, where the text has begun.
        if closed > at and (tokens[closed + 1 :] or self._is_heading or self._separator):
            pieces[closed] += decorations
        return "".join(pieces)

    def _piece(self, at: int) -> str:
        tokens = self._head
        token, before = tokens[at], tokens[at - 1] if at else ""
        after = "".join(tokens[at + 1 : at + 2])
        following = next((each for each in tokens[at + 1 :] if each != " "), "")
        if token == "{name}":
            delimited = following or self._separator or (self._is_heading and not self._titled)
            more = _MORE_WORDS if delimited and following not in ("{tag}", "{number}") else ""
            guard = _NO_TITLE_FIRST if "{time}" in tokens[at:] else ""
            return f"(?:{_EMOJI} ?)?@?{guard}(?P<learned>{_ONE_WORD}{more})"
        if token == "{time}":
            enclosed = following in ("]", ")", "*", *_SEPARATORS)
            guard = _NO_TITLE_AFTER if "{name}" in tokens[at:] else ""
            return guard + times.pattern(times.ANY_ZONE if enclosed else times.ZONE)
        if token == " ":
            marker = before in ("#", "-", "*", "+") and len(set(tokens[:at])) == 1
            needed = marker or (_is_wordlike(before) and _is_wordlike(after))
            return "" if after == "{note}" else BLANK + ("++" if needed else "*+")
        if token in _DASHES and before == " ":
            return _DASH
        if token in _ARROWS:
            return _ARROW
        simple = {
            "{to}": _TO,
            "{number}": _NUMBER,
            "{tag}": "[A-Z][A-Z_/-]{1,30}+",
            "{note}": f"(?:{_NOTE})?",
            "{emoji}": f"(?:{_EMOJI})?",
        }
        return simple.get(token) or re.escape(token)

    def _end_pattern(self) -> str:
        gap = f"(?:{BLANK}++|{_LINE_END})"
        if self._is_heading:
            loose = "" if self._is_open() and not (self._titled and not self._separator) else "|"
            separator = rf"(?:{_DASH}|[|:]|·|•|：|»){BLANK}*+"
            return rf"{BLANK}*+(?:{separator}|{_LINE_END}{loose and r'|(?<![!-~])'})"
        if not self._separator:
            return f":?{gap}"
        sign = self._separator.strip()
        if sign in _DASHES:
            separator = _DASH if self._separator[0] == " " else re.escape(sign)
        else:
            # Not the colon of a URL or of `file.py:12`.
            separator = re.escape(sign) + r"(?![/\d])"
        bare = "" if self._needs_separator() else f"|{_LINE_END}"
        return f"{BLANK}*+(?:{separator}{BLANK}*+{bare})"


def each_of(header: str) -> list[Template]:
    texts = header.split("\n")
    if len(texts) > MAX_TEMPLATES:
        raise TailroomError(
            f"a room has at most {MAX_TEMPLATES} headers; --header '' drops those that it has",
            "bad_header",
        )
    return list(map(Template, texts))


def _tokens(text: str) -> list[str]:
    """Fields, words, single signs, and one blank for each run of blanks."""
    if len(text) > MAX_LENGTH:
        raise _bad(text[:40] + "...", f"is longer than {MAX_LENGTH} characters")
    plain = " ".join(text.split()).replace("{title}", "{text}")
    if "\n" in text or "\r" in text or not plain.replace("\N{ZERO WIDTH JOINER}", "").isprintable():
        raise _bad(text, "must be one line of printable text")
    for both in ("{date} {time}", "{date}T{time}", "{date}"):
        plain = plain.replace(both, "{time}")
    tokens: list[str] = re.findall(r"\{\w*\}|[^\W_]+|[-=]>|--|.", plain)
    for at, token in enumerate(tokens):
        if token == "{text}" and at < len(tokens) - 1:
            raise _bad(text, "can have {title} or {text} only at its end")
        if token[0] == "{" and token not in (*_FIELDS, "{text}", "{"):
            raise _bad(text, f"has the unknown field {token}; use {', '.join(_FIELDS)}")
        if token in _FIELDS and tokens.count(token) > (2 if token == "{note}" else 1):
            raise _bad(text, f"has {token} too often")
        before = next((each for each in reversed(tokens[:at]) if each not in _OPTIONAL), "")
        if _is_required(token) and _is_required(before):
            raise _bad(text, f"needs a blank or a sign between {before} and {token}")
    if "{name}" not in tokens:
        raise _bad(text, "has no {name}; an example is '### {name} [{time}]'")
    if set(tokens) <= {"{name}", "{to}", "{text}", " ", *_OPTIONAL}:
        raise _bad(text, "would match any line; add {time}, or a sign as in '{name}:'")
    return tokens


def _take_zone(tokens: list[str]) -> str:
    """Removes a zone that is typed after `{time}`, which matches it anyway, and returns it."""
    if "{time}" in tokens:
        at = tokens.index("{time}") + 1
        stop = at + (2 if tokens[at : at + 1] == [" "] else 1)
        typed = "".join(tokens[at:stop])
        if typed.strip() and typed.isupper() and re.fullmatch(times.ZONE, typed.strip()):
            del tokens[at:stop]
            return typed
    return ""


def _addressee(tokens: list[str]) -> range:
    """The tokens of ` → [{to}]` or ` to {to}`, which a message to everyone may leave out."""
    start = stop = tokens.index("{to}")
    while tokens[start] not in (*_ARROWS, "to"):
        start -= 1
        if start < 0 or tokens[start] in _FIELDS:
            return range(0)
    opened = sum(token in _OPENERS for token in tokens[start:stop])
    while opened and tokens[stop + 1 :] and tokens[stop + 1] in _CLOSERS:
        stop, opened = stop + 1, opened - 1
    return range(start - (tokens[max(start - 1, 0)] == " "), stop + 1)


def _is_required(token: str) -> bool:
    return token in _FIELDS and token not in _OPTIONAL


def _is_wordlike(token: str) -> bool:
    return _is_required(token) or token.isalnum()


def _cased(name: str, model: str) -> str:
    """`name` in the letter case of `model`. Short capitals, as in `QA` or `GLM-5`, set no style."""
    if model.isupper() and sum(map(str.isalpha, model)) > 3:
        cased = name.upper()
    elif model.islower():
        cased = name.lower()
    else:
        cased = name[:1].upper() + name[1:] if model[:1].isupper() else name
    return cased if names.fold(cased) == names.fold(name) else name


def _bad(text: str, cause: str) -> TailroomError:
    return TailroomError(f"the header {text!r} {cause}", "bad_header")
