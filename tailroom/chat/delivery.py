"""Whom a text addresses, and whether each of them is listening."""

from __future__ import annotations

from tailroom import names
from tailroom.chat import grammar, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping

LISTENING, WAITING, QUEUED = "listening", "waiting", "queued"


def addressees(text: str, author: str, known: Callable[[], set[str]]) -> tuple[set[str], set[str]]:
    """The others whom a text mentions, and the mentions that are nobody's. All are folded.

    `known` gives the members' names.
    """
    if "@" not in text:
        return set(), set()
    lines = messages.parse(text.encode(errors="replace") + b"\n", grammar.of())
    mentioned = {name for line in lines for name, _ in line.mentions()}
    members = known() if mentioned else set()
    found = {name for name in mentioned if names.seat_of(name) in members}
    # `_@bob_` is read both as `bob_` and as `bob`, and either will do.
    unknown = _plain(mentioned) - _plain(found) - {names.EVERYONE}
    if names.EVERYONE in mentioned:
        found |= members
    return found - {names.fold(author)}, unknown


def _plain(mentioned: set[str]) -> set[str]:
    return {names.without_markup(names.seat_of(name)) for name in mentioned}


def state(name: str, listeners: Collection[str]) -> str:
    """`@ann` reaches `ann#2` too."""
    is_heard = any(name in (each, names.seat_of(each)) for each in listeners)
    return LISTENING if is_heard else WAITING


def reports(cards: Mapping[str, Mapping[str, object]]) -> dict[str, Mapping[str, object]]:
    """What machines have said of their readers, by folded name. A card speaks for its own seat."""
    return {
        names.fold(name): told
        for seat, card in cards.items()
        for presence in [card.get("presence")]
        if isinstance(presence, dict)
        for name, told in presence.items()
        if isinstance(told, dict) and names.seat_of(name) == seat
    }


def has_seen(report: Mapping[str, object], number: int | str | None) -> bool:
    """Whether a message is in one of the runs that a person's machine has told of."""
    runs = report.get("seen")
    if not (isinstance(number, int) and isinstance(runs, list) and {*map(type, runs)} <= {int}):
        return False
    return any(first <= number <= last for first, last in zip(runs[::2], runs[1::2], strict=False))


def state_on_relay(
    name: str, online: bool, fileless: bool, cards: Mapping[str, Mapping[str, object]]
) -> str:
    """A seat with no file is online only while it waits, or has the page open."""
    if not online or fileless:
        return LISTENING if online else WAITING
    seat = names.seat_of(name)
    told = reports({seat: cards.get(seat, {})})
    return state(name, [each for each in told if told[each].get("listening") is True])
