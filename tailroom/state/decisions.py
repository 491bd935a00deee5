"""Whom this home has allowed or denied in a chat, and at which revision of its access list."""

from __future__ import annotations

from tailroom import names
from tailroom.state import home, paths, sandbox

_UNMARKED = 50


class Decisions:
    def __init__(self, chat: str) -> None:
        self._path = paths.decisions(chat)
        # By name: the revision, whether it is allowed, and whether a list has ever denied it.
        self._by_name: dict[str, tuple[int, bool, bool]] = home.cached(self._path, "names", {})
        # The verdicts of earlier lists that had no revision, by which they are known.
        self._unmarked: list[dict[str, bool]] = home.cached(self._path, "unmarked", [])

    @property
    def latest(self) -> int:
        return max((revision for revision, _, _ in self._by_name.values()), default=0)

    def since(self, revision: int | None, verdicts: dict[str, bool]) -> dict[str, bool]:
        """What a list is too old to know. Any other without a revision was written afresh."""
        if revision is None and verdicts not in self._unmarked:
            return {}
        denied = _folded(verdicts, allowed=False)
        return {
            name: allowed
            for name, (decided, allowed, was_denied) in self._by_name.items()
            # A denial that no earlier list had was written into this one by hand.
            if decided > (revision or 0) and (was_denied or names.fold(name) not in denied)
        }

    def withdrawn(self, verdicts: dict[str, bool]) -> dict[str, bool]:
        admitted = _folded(verdicts, allowed=True)
        return {
            name: False
            for name, (_, allowed, _) in self._by_name.items()
            if allowed and names.fold(name) not in admitted
        }

    def note(self, revision: int, verdicts: dict[str, bool], before: dict[str, bool]) -> None:
        denied = _folded(before, allowed=False)
        for name, allowed in verdicts.items():
            same = [each for each in self._by_name if names.fold(each) == names.fold(name)]
            earlier = [self._by_name.pop(each)[2] for each in same]
            was_denied = any(earlier) or not allowed or names.fold(name) in denied
            self._by_name[name] = revision, allowed, was_denied
        if verdicts:
            self._save()

    def note_unmarked(self, verdicts: dict[str, bool]) -> None:
        self._unmarked = [*self._unmarked, verdicts][-_UNMARKED:]
        self._save()

    def _save(self) -> None:
        """What a sandbox decides is only in the list, like an edit by hand."""
        if not sandbox.is_inside():
            stored = {"names": self._by_name, "unmarked": self._unmarked}
            home.save(self._path, stored, durable=True)


def _folded(verdicts: dict[str, bool], allowed: bool) -> set[str]:
    return {names.fold(name) for name, verdict in verdicts.items() if verdict == allowed}
