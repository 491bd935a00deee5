"""Headers that a formatter has indented, as if they went on with the list above them. No I/O."""

from tailroom.bridge.mirror.reconcile.known_lines import KnownLines
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.regions import Region
from tailroom.bridge.mirror.reconcile.versions import REACH
from tailroom.chat import grammar
from tailroom.chat.structure import HEADER, OUTSIDE, numbered_matches


def undo(pairing: Pairing, regions: list[Region], known: KnownLines) -> None:
    """Writers indent a header to quote it, so only one that is otherwise missing counts."""
    old, new = pairing.old, pairing.new
    heads = {
        span.start + at: head
        for _, span in regions
        for at, line in numbered_matches(rb"\n +\S.*", [b"\n" + new.text(span)])
        if (head := pairing.head(line.lstrip()))
    }
    if not heads:
        return
    before = [a for span, _ in regions for a in span]
    quotes = {old.sums[a] for a in before if old.roles[a] not in (HEADER, OUTSIDE)}
    plain = {new.keys[b] for _, span in regions for b in span if b not in heads}
    missing = [a for a in before if old.roles[a] == HEADER and old.keys[a] not in plain]
    keys = {old.keys[a] for a in missing}
    headers = {pairing.header_of(old.line(a).text) for a in missing[-REACH:]}

    def has_come_back(line: bytes) -> bool:
        return known.is_erased(line) or bool(pairing.is_copy and known.find([line], b"H"))

    for b, head in heads.items():
        is_ours = grammar.is_marker(head) or grammar.is_notice(head)
        is_missing = new.keys[b] in keys or head[0] in headers
        if new.sums[b] not in quotes and (is_ours or is_missing or has_come_back(new.line(b))):
            new.unindented.add(b)
