"""One other machine's spool, taken into the replica in order and without gaps."""

from collections.abc import Callable

from tailroom import names, version
from tailroom.bridge.mirror.journal_index import JournalIndex
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.shared_folder.spool import PeerState, Signed, SpoolBatch
from tailroom.bridge.shared_folder.trusted_keys import TrustedKeys
from tailroom.chat.grammar import Grammar
from tailroom.protocol import admission, lineid
from tailroom.protocol.id_set import ID_SIZE
from tailroom.protocol.run import Run

# A reply waits this long for what it may answer, which may be a line that will never come.
_PATIENCE = 60.0


class SpoolReader:
    def __init__(
        self, key: str, read: tuple[str, int], is_from: Callable[[str, Signed], bool]
    ) -> None:
        self.key = key
        self.epoch, self.row = read
        self.state: PeerState | None = None
        # Of the writer's protocol. Records of a newer version are neither taken nor acknowledged.
        self.version = version.PROTOCOL
        self._is_from = is_from
        # The batches not yet taken, by file.
        self._files: dict[str, list[tuple[SpoolBatch, Signed]]] = {}
        self._first_seen: dict[int, float] = {}

    def note(self, file: str, records: list[Signed]) -> None:
        """Takes what a file holds now."""
        self._files[file] = []
        for signed in records:
            is_readable = signed.version <= version.PROTOCOL
            if isinstance(signed.content, SpoolBatch):
                if is_readable:
                    self._files[file].append((signed.content, signed))
            elif self._is_from(self.key, signed):
                self.version, self.state = signed.version, signed.content if is_readable else None
                if self.state and self.state.epoch != self.epoch:
                    self.epoch, self.row = self.state.epoch, 0

    def take(self, replica: Replica, trusted: TrustedKeys, headers: Grammar, now: float) -> bool:
        """Returns whether it got any further."""
        self._skip_what_the_relay_gave(replica)
        before = self.row
        waiting = [
            each for file in self._files.values() for each in file if each[0].epoch == self.epoch
        ]
        waiting.sort(key=lambda each: each[0].start)
        self._first_seen = {each.end: self._first_seen.get(each.end, now) for each, _ in waiting}
        for batch, signed in waiting:
            is_due = batch.start <= self.row < batch.end and (
                all(_knows(replica, each) for each in batch.after)
                or now > self._first_seen[batch.end] + _PATIENCE
            )
            if is_due and self._is_from(self.key, signed):
                for run in batch.runs:
                    if trusted.admits(self.key, run, headers):
                        self._accept(replica, run, self.key == trusted.host)
                self.row = batch.end
        self._files = {
            name: left
            for name, file in self._files.items()
            if (left := [e for e in file if e[0].epoch != self.epoch or e[0].end > self.row])
        }
        return self.row > before

    def _skip_what_the_relay_gave(self, replica: Replica) -> None:
        seq, _ = replica.ledger.get("cursor") or (0, 0)
        for mark in self.state.marks if self.state else ():
            if mark.row > self.row and mark.seq <= seq and _knows(replica, mark.line):
                self.row = mark.row

    def _accept(self, replica: Replica, run: Run, from_host: bool) -> None:
        if run.parent and not from_host:
            [parent] = JournalIndex(replica.ledger).lines(run.parent.ljust(ID_SIZE))
            run = admission.under_parent(run, parent.run.by if parent.row else None)
        if run.forget:
            run = _erasable(replica, run, from_host)
        if run.ids:
            replica.receive_aside([run])


def _knows(replica: Replica, line_id: bytes) -> bool:
    return len(line_id) == ID_SIZE and line_id in replica.known


def _erasable(replica: Replica, stones: Run, from_host: bool) -> Run:
    """The tombstones that are news, or they would go round for ever. A guest's reach its own."""
    ids = stones.line_ids()
    news = {each for each in ids if from_host and each not in replica.known}
    wanted = set(ids)
    for _, _, run in replica.ledger.rows():
        if from_host or names.fold(run.by) == names.fold(stones.by):
            news |= wanted.intersection(run.living().line_ids())
    pairs = zip(ids, stones.lines(), strict=True)
    return stones.only([each in news and lineid.is_tombstone(line) for each, line in pairs])
