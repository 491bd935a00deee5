"""The other machines in a shared folder: what to write for them, and reading what they wrote."""

import secrets

import msgspec

from tailroom import names
from tailroom.bridge.mirror.ledger import Kind
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.shared_folder import directory
from tailroom.bridge.shared_folder.reader import SpoolReader
from tailroom.bridge.shared_folder.signing import Signer
from tailroom.bridge.shared_folder.spool import Mark, PeerState, Signed
from tailroom.bridge.shared_folder.trusted_keys import TrustedKeys
from tailroom.bridge.shared_folder.writer import SpoolWriter
from tailroom.chat.grammar import Grammar
from tailroom.protocol.id_set import ID_SIZE

_FACT = "folder"


class _Memory(msgspec.Struct):
    """It is kept in the ledger, since it holds only as long as the ledger's row numbers do."""

    epoch: str
    # Our keys so far. The files of the former ones are ours to remove.
    keys: set[str] = set()
    read: dict[str, tuple[str, int]] = {}
    acknowledged: dict[str, int] = {}
    # Where the spool starts for each reader that has not said how far it is.
    floors: dict[str, Mark] = {}
    # The end marker here came from the host's state file.
    ended: bool = False


class Peers:
    def __init__(self, replica: Replica, signer: Signer) -> None:
        self.replica, self.signer, ledger = replica, signer, replica.ledger
        stored = ledger.get(_FACT) or msgspec.msgpack.encode(_Memory(secrets.token_hex(8)))
        self.memory = msgspec.msgpack.decode(stored, type=_Memory)
        self.memory.keys.add(self.signer.key)
        self.readers: dict[str, SpoolReader] = {}
        seats = set(map(names.fold, self.replica.intake.seats))
        self.outgoing = SpoolWriter(ledger, self.memory.epoch, seats, self.signer.seal)
        self._mark = Mark()

    def meet(self, trusted: TrustedKeys) -> None:
        """Follows who has a key."""
        memory, keys = self.memory, sorted(trusted.keys - {self.signer.key})
        self._update_mark()
        for key in keys:
            if key not in self.readers:
                self.readers[key] = SpoolReader(
                    key, memory.read.get(key, ("", 0)), self.signer.is_from
                )
            if key not in memory.acknowledged:
                memory.floors[key], memory.acknowledged[key] = self._mark, self._mark.row
        self.readers = {key: self.readers[key] for key in keys}
        memory.acknowledged = {key: memory.acknowledged[key] for key in keys}
        memory.floors = {key: mark for key, mark in memory.floors.items() if key in keys}

    def note(self, changed: dict[str, list[Signed]]) -> None:
        for file, records in changed.items():
            if peer := self.readers.get(directory.writer_of(file)):
                peer.note(file, records)
                epoch, row = (peer.state.read if peer.state else {}).get(self.signer.key, ("", 0))
                if epoch == self.memory.epoch:
                    self.memory.acknowledged[peer.key] = row
                    self.memory.floors.pop(peer.key, None)

    def take(self, trusted: TrustedKeys, headers: Grammar, now: float) -> bool:
        """Returns whether any spool was read further."""
        progress = False
        # One writer's batch may be waiting for a line of another's.
        while any(peer.take(self.replica, trusted, headers, now) for peer in self.readers.values()):
            progress = True
        self.memory.read = {key: (p.epoch, p.row) for key, p in self.readers.items() if p.epoch}
        if (packed := msgspec.msgpack.encode(self.memory)) != self.replica.ledger.get(_FACT):
            self.replica.ledger.set(_FACT, packed)
        return progress

    def spool_files(self) -> dict[str, bytes]:
        planned = self.outgoing.plan(self.memory.acknowledged.values())
        return {directory.spool_name(self.signer.key, row): data for row, data in planned.items()}

    def state(self) -> PeerState:
        marks = list(dict.fromkeys([*self.memory.floors.values(), self._mark]))
        echoes = {
            key: p.state.asked for key, p in self.readers.items() if p.state and p.state.asked
        }
        return PeerState(self.memory.epoch, marks, self.memory.read, echoes=echoes)

    def unconfirmed_lines(self) -> int:
        """The lines that neither the relay nor any other machine is known to have."""
        confirmed = max(self.memory.acknowledged.values(), default=0)
        return sum(row.run.count for row in self.replica.ledger.unsent(confirmed))

    def last_shared(self) -> tuple[int, bytes]:
        """The number of the last row that was shared, and the id of its last line."""
        ledger = self.replica.ledger
        for after in reversed(range(ledger.last_row())):
            [(n, kind, run), *_] = ledger.rows(after, 1)
            if kind == Kind.SHARED and run.ids:
                return n, run.ids[-ID_SIZE:]
        return 0, b""

    def _update_mark(self) -> None:
        ledger = self.replica.ledger
        is_new = ledger.last_row() > self._mark.row
        if is_new and self.replica.caught_up and not ledger.unsent_lines():
            (seq, _), (row, line) = ledger.get("cursor") or (0, 0), self.last_shared()
            self._mark = Mark(seq, line, row)
