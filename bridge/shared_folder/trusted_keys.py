"""Whose signature counts in a room's folder. No I/O."""

import contextlib

import msgspec

from tailroom import names
from tailroom.bridge.shared_folder.spool import Key, KeyedSeat, PeerState
from tailroom.chat.grammar import Grammar
from tailroom.protocol import admission, frames
from tailroom.protocol.access import OWNERS_SEATS
from tailroom.protocol.run import Run
from tailroom.state import host_access
from tailroom.state.room_record import Record

# On each guest's card and, for the host, among the room's settings.
KEY = "folder_key"
_REVOKED = -1


class TrustedKeys(msgspec.Struct):
    host: str | None
    seats: list[KeyedSeat]
    members: list[str]
    history: dict[str, int]

    @property
    def keys(self) -> set[str]:
        return {seat.key for seat in self.seats} | ({self.host} if self.host else set())

    @property
    def revoked(self) -> list[str]:
        return sorted(seat for seat, count in self.history.items() if count == _REVOKED)

    @property
    def dead_keys(self) -> set[str]:
        return {seat.partition(":")[2] for seat in self.revoked} - self.keys

    def admits(self, key: str, run: Run, headers: Grammar) -> bool:
        if admission.oversize(run):
            return False
        may_write = {seat.name: not seat.read_only for seat in self.seats if seat.key == key}
        return key == self.host or not admission.guest_refusal(
            run, headers, may_write, set(map(names.fold, self.members))
        )


def compute(record: Record, info: frames.RoomInfo, from_host: PeerState | None) -> TrustedKeys:
    """From the relay's list of members, the host's state file and, on the host, the access list.

    Any of them may be stale or rolled back, so a seat that one has ended never holds again.
    """
    history = dict(record.options.folder_seats or {})
    admitted = set(map(names.fold, (*record.admitted, info.owner)))
    seats = {seat.id: seat for seat in (from_host.seats if from_host else ())}
    for member in info.members:
        name = names.fold(member.name)
        with contextlib.suppress(msgspec.ValidationError):
            seat = msgspec.convert(
                (name, info.cards.get(name, {}).get(KEY), member.read_only), KeyedSeat
            )
            key = OWNERS_SEATS if name == names.fold(info.owner) else name
            seats[seat.id], removals = seat, host_access.of_record(record).denials(key)
            removed = record.host_token and (
                name not in admitted or history.setdefault(seat.id, removals) != removals
            )
            if removed or not (member.seated and member.allowed):
                history[seat.id] = _REVOKED
    history |= dict.fromkeys(from_host.revoked if from_host else (), _REVOKED)
    holding = sorted(seat for seat in seats.values() if history.get(seat.id) != _REVOKED)
    members = [each.name for each in info.members] + [seat.name for seat in holding]
    return TrustedKeys(_host_key(info), holding, members, history)


def _host_key(info: frames.RoomInfo) -> str | None:
    try:
        key: str = msgspec.convert(info.settings.get(KEY), Key)
    except msgspec.ValidationError:
        return None
    return key
