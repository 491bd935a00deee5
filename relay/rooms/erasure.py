"""Which lines the tombstones of one commit wipe. A guest's reach only its own. No I/O."""

from collections.abc import Iterable

from tailroom import names
from tailroom.protocol.run import Run


class Erasure:
    def __init__(self, runs: Iterable[Run]) -> None:
        # By the folded name of who forgets, which is empty for the host, and then by line id.
        self.stones: dict[str, dict[bytes, bytes]] = {}
        for run in (each for each in runs if each.forget):
            pairs = zip(run.line_ids(), run.lines(), strict=True)
            self.stones.setdefault(names.fold(run.by), {}).update(pairs)
        self._wiped: dict[str, set[bytes]] = {by: set() for by in self.stones}

    def erased(self, run: Run) -> Run:
        for by in self.stones.keys() & {"", names.fold(run.by)}:
            self._wiped[by].update(self.stones[by].keys() & run.line_ids())
            run = run.erased(self.stones[by])
        return run

    def effective(self, run: Run) -> Run:
        """Of a guest's tombstones, only those that have wiped a line. Other runs stay whole."""
        return run.among(self._wiped[names.fold(run.by)]) if run.forget and run.by else run
