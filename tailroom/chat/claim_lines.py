"""The messages that tell a chat of a claim. They only inform: writing one claims nothing."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tailroom.chat.messages import Line

_CLAIMS, _RELEASES = "⟨claims⟩", "⟨releases⟩"
_SHOWN = 8
_SHAPE = rf"(?:{_CLAIMS}|{_RELEASES}) `[^`]+`(?:, `[^`]+`)*(?: and \d+ more)?(?: for [\dhms ]+)?"


def claimed(paths: list[str], seconds: float) -> str:
    return f"{_CLAIMS} {listed(paths)} for {span(seconds)}"


def released(paths: list[str]) -> str:
    return f"{_RELEASES} {listed(paths)}"


def listed(paths: list[str]) -> str:
    """As code, in which `@types` mentions nobody."""
    shown = ", ".join("`" + path.replace("`", "'") + "`" for path in paths[:_SHOWN])
    return shown + (f" and {len(paths) - _SHOWN} more" if paths[_SHOWN:] else "")


def span(seconds: float) -> str:
    if seconds < 59.5:
        return f"{max(1, round(seconds))}s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{count}{unit}" for count, unit in ((hours, "h"), (minutes, "m")) if count)


def is_one(message: Iterable[Line]) -> bool:
    """Whether a message's lines say that and no more."""
    said = (text for line in message if not line.inert and (text := line.body.strip()))
    first = next(said, "")
    if not first.startswith((_CLAIMS, _RELEASES)):
        return False
    return bool(re.fullmatch(_SHAPE, first)) and not any(said)
