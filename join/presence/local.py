"""What is stored about a name beside its cursor, and what other machines have said of theirs."""

from __future__ import annotations

from tailroom.platform import disk
from tailroom.state import home, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import TypedDict

    from tailroom.state.permissions import Permissions

    class Report(TypedDict, total=False):
        """One name's presence. The fields that `MemberStatus` has too mean the same there."""

        runtime: str
        wake: str
        problem: str
        failing: bool
        machine: str
        listening: bool
        paused: bool
        # The key of the last message delivered, and the cursor's place in this machine's file.
        read: str
        offset: int
        # The start and end of each stretch before that which was not given.
        skipped: list[int]
        # The relay's number up to which every message has been delivered.
        given: int
        # Past that, runs of numbers that were given or seen: a first, a last, a first and so on.
        seen: list[int]


_SHARED = {
    "runtime": str,
    "wake": str,
    "machine": str,
    "read": str,
    "given": int,
    "seen": list,
    "listening": bool,
    "paused": bool,
    "failing": bool,
}


def path(chat: str, name: str, kind: str) -> str:
    return paths.readers(chat, f"{disk.file_name(name.lower())}.{kind}")


def facts(chat: str, name: str) -> Report:
    """`runtime`, `wake` (how it is woken) and `problem` (why that last failed), where known."""
    return home.load_cache(path(chat, name, "agent"))


def note(chat: str, name: str, **changes: str) -> None:
    known = dict(facts(chat, name))
    if known | changes != known:
        home.save(path(chat, name, "agent"), known | changes)


def shareable(report: Mapping[str, object]) -> Report:
    """The part of a report that crosses between machines, in the types that it should have."""
    return {  # type: ignore[return-value]
        key: value[:80] if isinstance(value, str) else value
        for key, value in report.items()
        if type(value) is _SHARED.get(key)
        and not (isinstance(value, list) and any(type(each) is not int for each in value))
    }


def remote(permissions: Permissions) -> dict[str, Report]:
    """Presence by folded name, from the members' cards."""
    from tailroom.chat import delivery

    told = delivery.reports(permissions.info.get("cards", {}))
    return {name: shareable(report) for name, report in told.items()}
