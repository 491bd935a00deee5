"""Who may read, post to and end a chat, as far as this machine knows."""

from __future__ import annotations

import os
import time

from tailroom import names
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.files import access_list
from tailroom.platform import environment
from tailroom.state import link_status, paths, room_record, sandbox


def seat_may_end(member: link_status.MemberJson) -> bool:
    return not member.get("guest") or member.get("human", False)


class Permissions:
    """A snapshot of a chat's record, its access list and its link's status."""

    def __init__(self, chat: str) -> None:
        self.chat = chat
        self.record = room_record.load(chat)
        self.state: link_status.LinkStatus = link_status.load(chat) if self.record else {}
        self.info: link_status.InfoJson = self.state.get("info", {})
        self.members = {
            names.fold(member["name"]): member for member in self.info.get("members", [])
        }
        self.is_guest = self.record is not None and self.record.is_guest
        self.access: access_list.AccessList | None = None
        if not self.is_guest:
            from tailroom.files import subroom_list

            self.access = access_list.load(subroom_list.parent_of(chat, self.record) or chat)

    @property
    def owner(self) -> str:
        return self.access.owner if self.access else self.info.get("owner", names.OWNER)

    @property
    def link(self) -> dict[str, str] | None:
        """Why this mirror hears nothing, and since when, if that is so."""
        if not self.record or not self.record.uid:
            return None
        if control.is_running(self.record):
            down = None if self.state.get("by_folder") else self.state.get("down")
            return {"why": down["why"][:600], "since": down["since"]} if down else None
        marker = paths.down_marker()
        since = os.stat(marker).st_mtime if os.path.exists(marker) else time.time()
        why = f"the background process is not running; run `tailroom up`{sandbox.where()}"
        return {"why": why, "since": room_record.timestamp(since)}

    @property
    def visitors(self) -> list[str]:
        """Those whom the relay lets speak though the host's list lacks them, as by smalltoak."""
        if not self.access:
            return []
        listed = set(map(names.fold, self.access.agents))
        unlisted = (member for name, member in self.members.items() if name not in listed)
        return [each["name"] for each in unlisted if each.get("seated") and each.get("guest")]

    def name(self, given: str | None, person: bool = False) -> str:
        """The caller's name. Only a `person` at a terminal falls back to being the owner."""
        environment.refuse_gate(environment.NAME_GATE)
        seats = list(self.record.seats) if self.record else []
        name = given or names.from_environment() or (seats[0] if len(seats) == 1 else None)
        if name is None and person and not self.is_guest:
            name = self.owner
        if name is None:
            held = f" (seats here: {', '.join(seats)})" if seats else ""
            raise TailroomError(
                f"say who you are with --as NAME, or set BIRDCHAT_AGENT{held}", "no_name"
            )
        return names.checked(name, instance=True)

    def own_name(self, given: str | None) -> str:
        """The name of the person at this machine, who must be able to act here."""
        self.check_is_own(name := self.name(given, person=True))
        return name

    def known_names(self) -> set[str] | None:
        """The folded names that are allowed, or None if anyone is."""
        if self.access:
            allowed = [name for name, verdict in self.access.verdicts().items() if verdict]
        elif self.record and self.record.has_seats_to_give:
            allowed = self.record.admitted
        elif self.is_guest:
            allowed = [name for name, member in self.members.items() if member.get("allowed", True)]
        else:
            return None
        return {names.fold(name) for name in [*allowed, self.owner]}

    def admits(self, name: str) -> bool:
        seat = names.seat_of(name)
        if self.access:
            return self.access.allows(name)
        if self.is_guest and (seat in self._seats_held() or not self._seats_valid()):
            return seat in self._seats_valid()
        known = self.known_names()
        return known is None or seat in known

    def wrong_seat(self, name: str) -> str | None:
        """What to tell someone who gives a name that this guest's mirror does not hold."""
        if not self.is_guest or names.seat_of(name) in self._seats_held():
            return None
        return f"this mirror speaks only as {', '.join(sorted(self._seats_held()))}, not as {name}"

    def check_is_owner(self, doing: str) -> None:
        """That this machine hosts the chat, or holds an owner's seat in it."""
        if self.is_guest and not any(self.member(n).get("owner") for n in self._seats_valid()):
            raise TailroomError(
                f"only the room's host can {doing}, or a machine that it invited with --owner; "
                "ask there",
                "forbidden",
            )

    def check_invitable(self, name: str, as_owner: bool = False) -> None:
        if names.fold(names.checked(name)) == names.fold(self.owner) and not as_owner:
            raise TailroomError(
                f"{name} is the room's owner; invite another name, or add --owner for a second "
                "machine of theirs",
                "name_taken",
            )

    def check_admits(self, name: str) -> None:
        environment.refuse_gate(environment.NAME_GATE)
        if not self.admits(name):
            if mistake := self.wrong_seat(name):
                raise TailroomError(mistake, "revoked")
            from tailroom.platform import quoting

            allow = f"tailroom allow {quoting.quote(self.chat)} {names.seat_of(name)}"
            remedy = (
                "ask the host for a new invite" if self.is_guest else f"the owner can run `{allow}`"
            )
            raise TailroomError(f"{name} is not allowed in this room; {remedy}", "revoked")

    def check_is_own(self, name: str) -> None:
        """That this machine may act as the name, if only to read."""
        self.check_admits(name)
        if mistake := self.wrong_seat(name):
            raise TailroomError(mistake, "not_your_name")

    def check_may_post(self, name: str) -> None:
        self.check_is_own(name)
        if self.is_read_only(name):
            raise TailroomError(f"{name} has a read-only seat; ask for another invite", "read_only")

    def speaks_here(self, seat: str) -> bool:
        """Whether this machine is the one that answers for a seat."""
        return seat in self._seats_held() or not (self.is_guest or self.member(seat).get("guest"))

    def has_agent_seat(self, name: str) -> bool:
        """Whether it has joined from this machine, by an invite that was not a person's."""
        return names.seat_of(name) in self._seats_held() and not self.member(name).get("human")

    def is_read_only(self, name: str) -> bool:
        return self.member(name).get("read_only", False)

    def member(self, name: str) -> link_status.MemberJson:
        """What the relay says of a name's seat. Only the name, if it does not know it."""
        return self.members.get(names.seat_of(name), {"name": name})

    def may_end(self, author: str | None) -> bool:
        """Whether an end word by `author` counts. Unsigned text is the host's."""
        return seat_may_end(self.member(author or ""))

    def _seats_held(self) -> set[str]:
        return set(map(names.fold, self.record.seats if self.record else ()))

    def _seats_valid(self) -> set[str]:
        return set(map(names.fold, self.state.get("seats", self._seats_held())))
