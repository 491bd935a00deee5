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


def second_machine(owner: str) -> str:
    """The key of the card of a machine that shares the owner's name with the host."""
    return f"{names.fold(owner)}#2"


def _on_card(key: str, card: Mapping[str, object]) -> dict[str, dict[str, object]]:
    presence = card.get("presence")
    return {
        names.fold(name): told
        for name, told in (presence.items() if isinstance(presence, dict) else ())
        if isinstance(told, dict) and names.seat_of(name) == names.seat_of(key)
    }


def attended(
    cards: dict[str, dict[str, object]], owner: str, online: Collection[str]
) -> dict[str, dict[str, object]]:
    """The owner is online with either machine, so one that is away must not seem to listen."""
    second = second_machine(owner)
    if second not in cards and second not in online:
        return cards
    found = dict(cards)
    for key in ({names.fold(owner), second} & cards.keys()).difference(online):
        deaf = {n: told | {"listening": False} for n, told in _on_card(key, cards[key]).items()}
        found[key] = cards[key] | {"presence": deaf}
    return found


def reports(cards: Mapping[str, Mapping[str, object]]) -> dict[str, Mapping[str, object]]:
    """What machines have said of their readers, by folded name. A card speaks for its own seat.

    Of a name on two machines, the one that has read further speaks, and either may listen.
    """
    found: dict[str, Mapping[str, object]] = {}
    for key, card in cards.items():
        for name, told in _on_card(key, card).items():
            both = [told, found.get(name, {})]
            listens = {"listening": True} if any(x.get("listening") is True for x in both) else {}
            found[name] = {**max(both, key=_reach), **listens}
    return found


def _reach(report: Mapping[str, object]) -> int:
    return max(runs_of(report), default=0)


def runs_of(report: Mapping[str, object]) -> list[int]:
    """The numbers that a reader's machine says it has had: a first, a last, a first and so on."""
    given, seen = report.get("given"), report.get("seen")
    is_sound = isinstance(seen, list) and {*map(type, seen)} <= {int} and not len(seen) % 2
    later = seen if is_sound and isinstance(seen, list) else []
    return [1, given, *later] if isinstance(given, int) and given > 0 else later


def runs_between(gaps: list[int], last: int) -> list[int]:
    """The runs up to `last`. Each pair of `gaps` has the number before a gap, and its last."""
    pairs = zip([0, *gaps[1::2]], [*gaps[::2], last], strict=True)
    return [each for before, end in pairs if end > before for each in (before + 1, end)]


def is_in(runs: list[int], number: int | str | None) -> bool:
    pairs = zip(runs[::2], runs[1::2], strict=False)
    return isinstance(number, int) and any(first <= number <= last for first, last in pairs)


def state_on_relay(
    name: str, online: bool, fileless: bool, cards: Mapping[str, Mapping[str, object]]
) -> str:
    """A seat with no file is online only while it waits, or has the page open."""
    if not online or fileless:
        return LISTENING if online else WAITING
    seat = names.seat_of(name)
    told = reports({key: cards.get(key, {}) for key in (seat, second_machine(seat))})
    return state(name, [each for each in told if told[each].get("listening") is True])
