"""JSON with comments, changed in place so that the user's comments and layout stay. No I/O."""

import json
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_NEXT_TOKEN = re.compile(r"[^\s,:]")
_DECODER = json.JSONDecoder()
_STEP = "  "


class _Item(NamedTuple):
    """An object's member or an array's element, and where it is in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_blank_comments(text))


def updated(text: str, value: object) -> str:
    """`text` with only those parts rewritten that differ from `value`."""
    source = _Source(text)
    start = source.token_at(0)
    end = _DECODER.raw_decode(source.plain, start)[1]
    result = text[:start] + source.rewritten(start, value) + text[end:]
    if loads(result) != value:
        raise ValueError("the edit would change other settings")
    return result


def _blank_comments(text: str) -> str:
    """Plain JSON, with everything at the same offset."""
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text
    )


class _Source:
    def __init__(self, text: str) -> None:
        self.text, self.plain = text, _blank_comments(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def token_at(self, at: int) -> int:
        return next(_NEXT_TOKEN.finditer(self.plain, at)).start()

    def rewritten(self, start: int, new: Any) -> str:
        """The text that takes the place of the value at `start`."""
        old, end = _DECODER.raw_decode(self.plain, start)
        if old == new:
            return self.text[start:end]
        margin = self._margin(start)
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return self._comments(start, end, margin) + _dumps(new, margin)
        items = self._items(start)
        inner = self._margin(items[-1].start) if items else margin
        inner += _STEP if inner == margin else ""
        if isinstance(new, dict):
            kept: dict[Any, Any] = new
            added = [f"{json.dumps(k)}: {_dumps(v, inner)}" for k, v in new.items() if k not in old]
        else:
            kept = _pair(list(old), new)
            added = [_dumps(value, inner) for value in new[len(kept) :]]
        left = len(added) + sum(item.key in kept for item in items)
        out, at = self.text[start], start + 1
        for item in items:
            gap, at = self._without_comma(at, item.start), item.end
            if item.key in kept:
                left -= 1
                out += gap + self.text[item.start : item.value_start]
                out += self.rewritten(item.value_start, kept[item.key]) + ("," if left else "")
            elif comments := self._comments(item.start, item.end, inner):
                out += gap + comments
            else:
                # A comment before it needs its line end, unless another follows.
                ends_line = self.text[item.end :].removeprefix(",").startswith(self._newline)
                out += gap.rstrip() if ends_line or not gap.strip() else gap
        gap = self.text[at : end - 1]
        if added:
            out += gap.rstrip() + ",".join(inner + each for each in added)
            gap = gap[len(gap.rstrip()) :] if items else margin
        return out + gap + self.text[end - 1]

    def _items(self, start: int) -> list[_Item]:
        items: list[_Item] = []
        at = self.token_at(start + 1)
        while self.plain[at] not in "]}":
            key, value_start = len(items), at
            if self.plain[start] == "{":
                key, key_end = _DECODER.raw_decode(self.plain, at)
                value_start = self.token_at(key_end)
            items.append(
                _Item(key, at, value_start, _DECODER.raw_decode(self.plain, value_start)[1])
            )
            at = self.token_at(items[-1].end)
        return items

    def _margin(self, at: int) -> str:
        """A line end, and the indentation of the line that holds `at`."""
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return self._newline + line[: len(line) - len(line.lstrip())]

    def _without_comma(self, start: int, end: int) -> str:
        comma = self.plain.find(",", start, end)
        return (
            self.text[start:comma] + self.text[comma + 1 : end]
            if comma >= 0
            else self.text[start:end]
        )

    def _comments(self, start: int, end: int, margin: str) -> str:
        """Those of a part that is being removed, each on a line."""
        return "".join(
            comment + margin
            for comment in _STRING_OR_COMMENT.findall(self.text, start, end)
            if comment
        )


def _dumps(value: object, margin: str) -> str:
    return json.dumps(value, indent=_STEP, ensure_ascii=False).replace("\n", margin)


def _pair(old: list[Any], new: list[Any]) -> dict[int, Any]:
    """The new value for each old index that stays. The rest of `new` is to be appended."""
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    staying = [
        index
        for _, start, end, new_start, new_end in matcher.get_opcodes()
        for index in range(start, min(end, start + new_end - new_start))
    ]
    return dict(zip(staying, new, strict=False))
