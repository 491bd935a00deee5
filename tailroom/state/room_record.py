"""This home's record of each file that it mirrors."""

from __future__ import annotations

import os
import time

from tailroom import names
from tailroom.errors import TailroomError
from tailroom.platform import locks
from tailroom.state import home, link_status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import TypedDict

    class RelayAddress(TypedDict, total=False):
        """The JSON of a frames.Address."""

        urls: list[str]
        fingerprint: str
        mqtt: str


_RECORD = "room.json"
_LEDGER = "ledger.db"
NOTIFY = "notify.json"


class Options:
    """What optional features keep for a room. Only the fields that were set are stored."""

    # The owner's name, for when the access list cannot be read.
    owner = ""
    # On the host: whether it has ever invited another owner.
    has_owners = False
    # On the host: each relay that the room has left, and until when that tells members so.
    former_relays: list[tuple[RelayAddress | None, float]] | None = None
    # Whether the end marker and the relay last agreed that the room has ended.
    ended = False
    # On the host: the room's own header, None until it is settled, and its time zone.
    header: str | None = None
    zone: tuple[str, int] | None = None
    sub_label = ""
    # The name whose mentions show on the desktop, until `notify` is next run.
    notify = ""
    # The shared folder and, for each seat seen in it, how often its name had been removed by then.
    folder = ""
    folder_seats: dict[str, int] | None = None
    # Whether the relay lets smalltoak clients in. None if the host never said.
    smalltoak: bool | None = None
    # For a mirror of a room on a smalltoak server.
    smalltoak_url = ""
    smalltoak_room = ""
    cert_file = ""

    def update(self, stored: Mapping[str, object]) -> Options:
        vars(self).update(stored)
        return self


class Record:
    def __init__(self, file: str, label: str, uid: str = "", host_token: str = "") -> None:
        self.file, self.label = file, label
        # Empty for a file that is only healed.
        self.uid = uid
        # The file of a sub-room's parent, whose seats and access list hold here too.
        self.parent = ""
        # None for the relay in this home.
        self.relay: RelayAddress | None = None
        # Lets the host make the room again on a relay that is not its own.
        self.relay_key = ""
        self.host_token = host_token
        # The token of each guest seat held here, by name.
        self.seats: dict[str, str] = {}
        # The host's memory of the access list, as in protocol/access.py. A credential from before
        # a name's last denial never works again.
        self.admitted: list[str] = []
        self.denied: list[str] = []
        self.removals: dict[str, int] = {}
        self.vetoes: dict[str, int] = {}
        # A `tailroom bridge` process serves it, not the background one.
        self.foreground = False
        self.options = Options()

    @staticmethod
    def of(stored: Mapping[str, object]) -> Record:
        """From what `to_json` gave, in this or an earlier release. May raise KeyError."""
        record, options = Record(str(stored["file"]), str(stored["label"])), stored.get("options")
        vars(record).update({key: stored[key] for key in vars(record).keys() & stored.keys()})
        record.options = Options().update(options if isinstance(options, dict) else {})
        return record

    @property
    def is_guest(self) -> bool:
        return bool(self.uid) and not self.host_token

    @property
    def has_seats_to_give(self) -> bool:
        """A mirror of a smalltoak room has a host's token too, but only for its private log."""
        return bool(self.host_token) and not self.options.smalltoak_url

    @property
    def role(self) -> str:
        return "host" if self.host_token else "guest" if self.uid else "local"

    @property
    def tokens(self) -> list[str]:
        return [self.host_token] if self.host_token else list(self.seats.values())

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"options": vars(self.options)}

    def save(self) -> None:
        home.save(os.path.join(home.state_folder(self.file), _RECORD), self.to_json(), durable=True)

    def note(self, verdicts: dict[str, bool], now: float, again: Iterable[str] = ()) -> None:
        """Takes in the access list as it is now. Those in `again` were denied, perhaps anew."""
        admitted, denied = set(map(names.fold, self.admitted)), set(map(names.fold, self.denied))
        self.adopt(verdicts, self.removals, self.vetoes)
        removed = admitted - set(map(names.fold, self.admitted))
        for name in removed | set(map(names.fold, self.denied)) - denied | set(again):
            self.remove(name, now)

    def remove(self, name: str, now: float) -> None:
        """The number is a time, so that a home from a backup still outbids its later self."""
        key = names.fold(name)
        self.removals = self.removals | {key: max(self.removals.get(key, 0) + 1, int(now))}

    def adopt(
        self, verdicts: dict[str, bool], removals: dict[str, int], vetoes: dict[str, int]
    ) -> None:
        self.admitted = sorted(name for name, allowed in verdicts.items() if allowed)
        self.denied = sorted(name for name, allowed in verdicts.items() if not allowed)
        self.removals, self.vetoes = removals, vetoes


def relay_identity(relay: RelayAddress | None) -> str:
    """Equal for two addresses of one relay. Empty for the relay in this home."""
    return (relay.get("fingerprint") or " ".join(relay.get("urls", ()))) if relay else ""


def is_same_relay(one: RelayAddress | None, other: RelayAddress | None) -> bool:
    return relay_identity(one) == relay_identity(other)


def exists(chat: str) -> bool:
    return os.path.exists(os.path.join(home.state_folder(chat), _RECORD))


def load(chat: str) -> Record | None:
    return load_folder(home.state_folder(chat))


def mirrored(chat: str) -> Record:
    if record := load(chat):
        return record
    from tailroom.platform import quoting

    raise TailroomError(
        f"{chat} is not mirrored; run `tailroom host {quoting.quote(chat)}`", "unknown_room"
    )


def load_folder(folder: str) -> Record | None:
    path = os.path.join(folder, _RECORD)
    data = home.load(path)
    try:
        return None if data is None else Record.of(data)
    except KeyError:
        raise TailroomError(f"{path} is damaged; run `tailroom doctor`", "damaged") from None


def update(chat: str, change: Callable[[Record], object]) -> Record:
    """Changes the stored record. Commands and the background process both do."""
    with locks.Lock(os.path.join(home.state_folder(chat), "room.lock")):
        record = load(chat)
        if record is None:
            raise TailroomError(f"{chat} is not mirrored; see `tailroom status`", "unknown_room")
        before = repr(record.to_json())
        change(record)
        if repr(record.to_json()) != before:
            record.save()
        return record


def delete(chat: str) -> None:
    """Forgets that the file was mirrored. Readers keep their cursors."""
    from tailroom.state import places, room_style

    for name in (_RECORD, _LEDGER, f"{_LEDGER}-wal", NOTIFY):
        home.remove(os.path.join(home.state_folder(chat), name))
    home.remove(link_status.path(chat))
    room_style.forget(chat)
    places.forget(chat)


def survey() -> tuple[list[Record], list[str]]:
    """All records, and what is wrong with each that cannot be read."""
    found, damaged = [], []
    files = home.path("files")
    for name in home.entries(files):
        try:
            record = load_folder(os.path.join(files, name))
            if record and home.state_name(record.file) != name:
                damaged.append(
                    f"a move of {record.label} was cut short; run `tailroom down`, and then "
                    "`tailroom move PATH PATH` with its new path"
                )
            elif record:
                found.append(record)
        except TailroomError as error:
            damaged.append(str(error))
        except NotADirectoryError:
            continue
    return sorted(found, key=lambda record: record.label), damaged


def family(chat: str) -> list[Record]:
    """The chat's record, and those of its sub-rooms."""
    return [each for each in survey()[0] if chat in (each.file, each.parent)]


def free_label(wanted: str) -> str:
    taken = {record.label.lower() for record in survey()[0]}
    return next(each for each in names.variants(wanted) if each.lower() not in taken)


def resolve(room: str) -> str:
    """The real path of the chat that a ROOM argument means: a room id, a file, or a name that
    was given to `tailroom new`."""
    is_bare = os.sep not in room and "." not in room
    for record in survey()[0] if is_bare else ():
        if record.label == room:
            return record.file
    path = home.real_path(room)
    if os.path.exists(path) or load(path):
        return path
    from tailroom.state import places

    # A folder at the old path may be another project's.
    if not os.path.isdir(os.path.dirname(path)) and (moved := places.moved_to(path)) != path:
        return moved
    for suffix in (".md", ".txt") if is_bare else ():
        if os.path.isfile(made := home.real_path(os.path.join(home.chats_folder(), room + suffix))):
            return made
    rooms = ", ".join(record.label for record in survey()[0]) or "none"
    problem = f"there is no room or file {room!r} (rooms here: {rooms})"
    if is_bare and os.environ.get("TAILROOM_TOKEN"):
        problem += "; TAILROOM_TOKEN serves only say, read, tail, who, claims and corrwait"
    elif is_bare and os.environ.get("TAILROOM_URL") and "TAILROOM_TOKEN_FILE" not in os.environ:
        problem += "; TAILROOM_URL is set, but TAILROOM_TOKEN is empty"
    raise TailroomError(problem, "unknown_room")


def ledger_path(chat: str) -> str:
    return os.path.join(home.state_folder(chat), _LEDGER)


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
