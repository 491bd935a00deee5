"""What became of a message that was just appended to a chat."""

from __future__ import annotations

import os
import time

from tailroom import names
from tailroom.chat import delivery
from tailroom.control import client as control
from tailroom.state import link_status, sent_mark

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tailroom.state.permissions import Permissions

# Seconds for which a message may be on its way before it counts as queued.
_PATIENCE = 2.0


class Receipt:
    """`delivery` is `listening`, `waiting` or `queued` for each addressee."""

    def __init__(self, delivery: dict[str, str], warnings: list[str]) -> None:
        self.delivery, self.warnings = delivery, warnings

    def __repr__(self) -> str:
        return f"Receipt({self.delivery!r}, {self.warnings!r})"

    @property
    def summary(self) -> str:
        words = {
            delivery.LISTENING: "listening",
            delivery.WAITING: "not listening now",
            delivery.QUEUED: "queued here for",
        }
        groups = {
            word: ", ".join(name for name in self.delivery if self.delivery[name] == state)
            for state, word in words.items()
        }
        return "; ".join(f"{word}: {group}" for word, group in groups.items() if group)


def why_queued(permissions: Permissions, is_starting: bool) -> str | None:
    """Waits until the chat, as it is now, has left this machine. Otherwise says why it has not."""
    chat, record = permissions.chat, permissions.record
    if not record or not record.uid:
        return None
    written = sent_mark.version(os.stat(chat))
    give_up, pause = time.monotonic() + _PATIENCE, 0.0001
    while not sent_mark.covers(chat, written):
        is_late = time.monotonic() > give_up
        # The first looks are kept cheap: most messages have left by then.
        if is_late or pause > 0.001:
            permissions.state = link_status.load(chat)
            why = (permissions.link or {}).get("why")
            is_coming = why in (None, link_status.CONNECTING) or (
                is_starting and not control.is_running(record)
            )
            if is_late or not is_coming:
                return why or "the relay has not confirmed it yet"
        time.sleep(pause := min(pause * 1.2, 0.02))
    return None


def card_here(permissions: Permissions, seat: str) -> str:
    """The key of the card on which this machine tells of a seat."""
    is_second = permissions.is_guest and seat == names.fold(permissions.owner)
    return delivery.second_machine(seat) if is_second else seat


def is_only_here(permissions: Permissions, name: str) -> bool:
    """The owner's name may read on the host and on a second machine."""
    seat = names.seat_of(name)
    is_on_two = seat == names.fold(permissions.owner) and permissions.member(seat).get("owner")
    return permissions.speaks_here(seat) and not is_on_two


def state_elsewhere(permissions: Permissions, name: str) -> str:
    if is_only_here(permissions, name):
        return delivery.WAITING
    seat, member = names.seat_of(name), permissions.member(name)
    cards = dict(permissions.info.get("cards", {}))
    if permissions.speaks_here(seat):
        cards.pop(card_here(permissions, seat), None)
    # Without the relay, nothing is known of who listens elsewhere.
    online = member.get("online", False) and not permissions.state.get("down")
    return delivery.state_on_relay(name, online, member.get("fileless", False), cards)


def _listens_here(permissions: Permissions, name: str) -> bool:
    if not permissions.speaks_here(names.seat_of(name)):
        return False
    from tailroom.join.presence import listening

    return delivery.state(name, listening.listeners(permissions.chat)) == delivery.LISTENING


def states(permissions: Permissions, addressed: set[str]) -> dict[str, str]:
    return {
        name: delivery.LISTENING
        if _listens_here(permissions, name)
        else state_elsewhere(permissions, name)
        for name in sorted(addressed)
    }


def held_up(permissions: Permissions, found: dict[str, str]) -> dict[str, str]:
    """For a message that is queued. Those who read only this very file have it all the same."""
    return {
        name: state if is_only_here(permissions, name) else delivery.QUEUED
        for name, state in found.items()
    }
