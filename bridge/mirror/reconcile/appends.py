"""What a writer has appended below a program's text, while no bridge was watching. No I/O."""

from tailroom.bridge.mirror.reconcile.costs import letters
from tailroom.bridge.mirror.reconcile.pairing import Pairing
from tailroom.bridge.mirror.reconcile.versions import REACH, worded
from tailroom.chat.structure import HEADER


def reopen(pairing: Pairing) -> None:
    """Below a new message at the end, an `ok` of this machine's is new too, whatever it repeats."""
    old, new, stop = pairing.old, pairing.new, len(pairing.new.keys)
    short: list[range] = []
    while (start := pairing.roles.rfind(HEADER, max(0, stop - REACH), stop)) >= 0:
        message, stop = range(start, stop), start
        if not pairing.settled[start]:
            while short:
                pairing.reopen(short.pop())
            continue
        said = b" ".join(new.line(b) for b in worded(new.keys, message) if pairing.settled[b])
        is_own = old.is_own(old.look_up(pairing.id_of(start))[0].run.by)
        if letters(said[len(pairing.header_of(said)) :]) or not is_own:
            return
        short.append(message)
