"""The lines that a mirror knows, looked up by id. No I/O."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

from tailroom.chat import grammar
from tailroom.protocol import lineid
from tailroom.protocol.run import Run, join_lines


class Catalogue:
    """Known lines by id."""

    def __init__(self, runs: Iterable[Run], without: set[bytes]) -> None:
        self.text: dict[bytes, bytes] = {}
        self._runs: list[Run] = []
        self._headers: dict[bytes, bytes] = {}
        self._bodies: dict[bytes, list[int]] = {}
        for run in runs:
            ids = run.line_ids()
            if not without.issuperset(ids):
                self.text.update(zip(ids, run.lines(), strict=True))
                self._runs.append(run)
        for line_id in (self.text.keys() & without) | {lineid.NO_ID}:
            self.text.pop(line_id, None)

    @cached_property
    def _run(self) -> dict[bytes, Run]:
        return {line_id: run for run in self._runs for line_id in run.line_ids()}

    def header_of(self, line_id: bytes) -> bytes:
        """The id of the header that the line was written with. Empty for bare text."""
        if line_id not in self._headers:
            self._parse(self._run[line_id])
        return self._headers[line_id]

    def body_of(self, line_id: bytes) -> list[int]:
        """The keys of the telling lines that were written with a header."""
        return self._bodies.get(line_id, []) if self.header_of(line_id) else []

    def _parse(self, run: Run) -> None:
        bodies: dict[bytes, list[int]] = {}
        lines = zip(headers_in(run), run.lines(), lineid.keys(run.text), strict=True)
        for (line_id, header), line, key in lines:
            self._headers[line_id] = header
            if line_id != header and grammar.is_telling(line):
                bodies.setdefault(header, []).append(key)
        self._bodies |= bodies

    def runs_of(self, ids: list[bytes]) -> Iterator[Run]:
        """These lines, in runs of a size to append at once."""

        def part(numbered: tuple[int, bytes]) -> tuple[int, str]:
            return numbered[0] // 8192, self._run[numbered[1]].by

        for (_, guest), group in groupby(enumerate(ids), part):
            chosen = [line_id for _, line_id in group]
            yield Run(b"".join(chosen), join_lines(map(self.text.__getitem__, chosen)), guest)


def headers_in(run: Run) -> Iterator[tuple[bytes, bytes]]:
    """Each line's id, with that of the header at or above it in the run."""
    header = b""
    for line_id, head in zip(
        run.line_ids(), grammar.find_heads(grammar.split(run.text)), strict=True
    ):
        header = line_id if head else header
        yield line_id, header
