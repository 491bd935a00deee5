"""The sidecars that say who may take part in a chat, and whether it has ended."""

from __future__ import annotations

import contextlib
import json
import os
import time

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.platform import locks, real_paths
from tailroom.state import home, paths, room_record, sandbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from tailroom.state.decisions import Decisions

    class _AgentJson(TypedDict, total=False):
        allowed: bool
        joined_at: str

    class _AccessJson(TypedDict, total=False):
        agents: dict[str, _AgentJson]
        # Other tools may have written anything in these.
        owner: object
        revision: object


def list_path(chat: str) -> str:
    return chat + ".access.json"


def end_path(chat: str) -> str:
    return chat + ".end"


def has_ended(chat: str) -> bool:
    """A marker that git checked out ends nothing: it tells of another time, or another clone."""
    try:
        found = os.stat(end_path(chat))
    except OSError:
        return False
    if home.cached(paths.ending(chat), "marked", None) == found.st_mtime_ns:
        return True
    from tailroom.files import git

    if git.has_written(end_path(chat)):
        return False
    _note_ending(chat)
    return True


def mark_ended(chat: str) -> None:
    with open(end_path(chat), "a", opener=real_paths.open_file):
        _note_ending(chat)


def _note_ending(chat: str) -> None:
    """So that the marker still counts once it is committed."""
    with contextlib.suppress(OSError):
        home.save(paths.ending(chat), {"marked": os.stat(end_path(chat)).st_mtime_ns})


def unmark_ended(chat: str) -> None:
    real_paths.remove(end_path(chat))


class AccessList:
    """`FILE.access.json`. Other tools write it too, so unknown keys are kept."""

    def __init__(self, data: _AccessJson) -> None:
        self.data = data
        self.agents = data.setdefault("agents", {})

    @property
    def owner(self) -> str:
        return str(self.data.get("owner") or names.OWNER)

    @property
    def revision(self) -> int | None:
        """Once the chat is hosted, it rises with each change. An edit by hand leaves it alone."""
        revision = self.data.get("revision")
        return revision if isinstance(revision, int) else None

    def verdicts(self) -> dict[str, bool]:
        """Whether each listed name is allowed. Of two spellings of a name, a denial wins."""
        denied = {names.fold(name) for name, entry in self.agents.items() if not entry["allowed"]}
        return {name: names.fold(name) not in denied for name in self.agents}

    def allows(self, name: str) -> bool:
        verdicts = {names.fold(each): allowed for each, allowed in self.verdicts().items()}
        seat = names.seat_of(name)
        by_seat = verdicts.get(seat, seat == names.fold(self.owner))
        return verdicts.get(names.fold(name), by_seat)

    def set(self, name: str, allowed: bool, joins: bool = False) -> None:
        for spelling in [each for each in self.agents if each.lower() == name.lower()] or [name]:
            entry = self.agents.setdefault(spelling, {})
            entry["allowed"] = allowed
            if allowed and joins:
                entry.setdefault("joined_at", room_record.timestamp(time.time()))


def load(chat: str) -> AccessList | None:
    """The chat's list, or None if it has none.

    Git or a sync tool may have put an older one back. What was decided since then still holds.
    """
    if access := _read(chat):
        for name, allowed in _decisions(chat).since(access.revision, access.verdicts()).items():
            access.set(name, allowed)
    return access


def _decisions(chat: str) -> Decisions:
    from tailroom.state.decisions import Decisions

    return Decisions(chat)


def note_edits(chat: str) -> None:
    """Remembers whom an edit by hand has put out, in case the list is rolled back."""
    with locks.Lock(paths.access_lock(chat)):
        if (access := load(chat)) and access.revision:
            decisions = _decisions(chat)
            decisions.note(access.revision, decisions.withdrawn(access.verdicts()), {})


def _read(chat: str) -> AccessList | None:
    path = list_path(chat)
    try:
        with open(path, "rb", opener=real_paths.open_linked) as file:
            data = json.load(file)
        _check_shape(data)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError) as error:
        from tailroom.platform import quoting

        raise TailroomError(
            f"the access list {path} is damaged ({error}); mend it by hand, or delete it and run "
            f"`tailroom allow {quoting.quote(chat)} NAME` for each member",
            "damaged_access",
        ) from None
    return AccessList(data)


def _write(chat: str, access: AccessList) -> None:
    text, path = json.dumps(access.data, indent=2) + "\n", list_path(chat)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o666
    real_paths.replace(path, text.encode(), mode, durable=True)


def note_joins(chat: str, joined: dict[str, int]) -> None:
    """Gives listed guests the time at which they first took a seat. It decides nothing."""
    with locks.Lock(paths.access_lock(chat)):
        if not (access := _read(chat)):
            return
        listed = joined.keys() & access.agents.keys()
        if new := [name for name in listed if "joined_at" not in access.agents[name]]:
            for name in new:
                access.agents[name]["joined_at"] = room_record.timestamp(joined[name])
            _write(chat, access)


def _check_shape(data: object) -> None:
    if not isinstance(data, dict) or not isinstance(data.get("agents", {}), dict):
        raise ValueError('it must be an object whose "agents" is an object')
    for name, entry in data.get("agents", {}).items():
        if not isinstance(entry, dict) or not isinstance(entry.get("allowed"), bool):
            raise ValueError(f'{name!r} needs "allowed": true or false')


def change(
    chat: str,
    verdicts: dict[str, bool],
    owner: str | None = None,
    known: list[str] | None = None,
    joins: bool = True,
    is_away: bool = False,
) -> AccessList:
    """Allows or denies names. A list that has to be made starts with the `known` members.

    Without `joins` they are only invited, and get their `joined_at` from `note_joins`. While the
    chat's folder `is_away`, the decision is only noted in the home, which overrules the list.
    """
    with sandbox.lock(chat, paths.access_lock(chat)):
        access = load(chat)
        decisions = _decisions(chat)
        if access is None:
            access = AccessList({"owner": names.OWNER})
            verdicts = dict.fromkeys(known or [], True) | verdicts
        elif not verdicts and owner in (None, access.owner):
            return access
        elif access.revision is None:
            decisions.note_unmarked(access.verdicts())
        if owner:
            access.data["owner"] = owner
        before = access.verdicts()
        for name, allowed in verdicts.items():
            access.set(name, allowed, joins)
        if access.revision or room_record.load(chat):
            # A time, so that a list from another clone or a later project compares too.
            last = max(access.revision or 0, decisions.latest)
            access.data["revision"] = max(int(time.time() * 1000), last + 1)
        if not is_away:
            _write(chat, access)
        if access.revision:
            decisions.note(access.revision, verdicts, before)
        return access
