"""Bare lines that reached two machines by a sync tool, and got an id on each. No I/O."""

from typing import NamedTuple

from tailroom.chat import diff
from tailroom.chat.structure import FORGOTTEN, HEADER
from tailroom.protocol.run import Run

# The bytes up to which two people might well write the same.
_SHORT = 20


class _Loose(NamedTuple):
    """Lines that were written together, and have no unsettled header to tell them apart."""

    ids: list[bytes]
    keys: list[int]
    found: bool
    is_short: bool


def _loose(runs: list[tuple[Run, set[bytes]]]) -> list[_Loose]:
    texts = []
    for run, unsettled in runs:
        ids, keys, raw = run.line_ids(), diff.exact_keys(run.text), run.lines()
        for _, span in run.messages():
            is_new = run.roles[span.start] == HEADER and ids[span.start] in unsettled
            # Two tombstones for equal lines are equal, and each erases its own.
            is_settled = is_new or run.roles[span.start] == FORGOTTEN
            if lines := [] if is_settled else [at for at in span if ids[at] in unsettled]:
                is_short = sum(len(raw[at]) for at in lines) <= _SHORT
                chosen = [ids[at] for at in lines], [keys[at] for at in lines]
                texts.append(_Loose(*chosen, run.found, is_short))
    return texts


def pair_twins(
    ours: list[tuple[Run, set[bytes]]], theirs: list[tuple[Run, set[bytes]]], is_copied: bool
) -> dict[bytes, bytes]:
    """For lines of ours that have arrived as theirs, their id by ours.

    Two people's identical bare lines stay two, so one side must have found its lines in a file.
    It may have found several writes as one, but each of those whole: two entries that only share
    a label such as `Done:` are not twins. Nor is a short text such as `done`, unless a program is
    known to have copied the file.
    """
    pairs: dict[bytes, bytes] = {}
    paired: set[bytes] = set()

    def pair(parts: list[_Loose], wholes: list[_Loose], is_ours: bool) -> None:
        places: dict[int, list[tuple[_Loose, int]]] = {}
        for whole in (each for each in wholes if each.found):
            for at in reversed(range(len(whole.keys))):
                places.setdefault(whole.keys[at], []).append((whole, at))
        for part in (each for each in parts if paired.isdisjoint(each.ids)):
            candidates = places.get(part.keys[0], []) if is_copied or not part.is_short else []
            for index in reversed(range(len(candidates))):
                whole, at = candidates[index]
                span = slice(at, at + len(part.keys))
                if whole.keys[span] == part.keys and paired.isdisjoint(twins := whole.ids[span]):
                    own, other = (part.ids, twins) if is_ours else (twins, part.ids)
                    pairs.update(zip(own, other, strict=True))
                    paired.update(own, other)
                    del candidates[index]
                    break

    if own_texts := _loose(ours):
        other_texts = _loose(theirs)
        pair(other_texts, own_texts[::-1], False)
        pair(own_texts, other_texts[::-1], True)
    return pairs
