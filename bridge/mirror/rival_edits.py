"""A message that was edited or forgotten elsewhere, while an edit of it waited here to be sent.

Ours stays in this file, since it may hold a secret that the other took out.
"""

from tailroom.bridge.mirror.ledger import Ledger
from tailroom.chat.structure import FORGOTTEN
from tailroom.protocol.lineid import NO_ID
from tailroom.protocol.run import Run

NOTICE = "a change to a message that was changed elsewhere first was not sent; it stays here."


def drop_ours(ledger: Ledger, arrived: list[Run], sent: int) -> set[bytes]:
    """Returns the ids of the lines that it drops. The other version may have some of them."""
    theirs = {run.parent: run.text for run in arrived if run.edits and not run.forget}
    forgotten = (run for run in arrived if run.forget and not run.edits)
    theirs |= {line_id: b"" for run in forgotten for line_id in run.line_ids()}
    dropped: set[bytes] = set()
    for n, _, run in ledger.unsent(sent) if theirs else ():
        is_edit = run.edits and run.parent and run.ids and run.roles[0] != FORGOTTEN
        if is_edit and not run.forget and theirs.get(run.parent, run.text) != run.text:
            dropped.update(ids := run.line_ids())
            # From now on it counts as the old version.
            ledger.rename(dict.fromkeys(ids, NO_ID) | {ids[0]: run.parent}, ())
            ledger.rewrite(n, Run(b"", b""))
            ledger.acknowledge([n])
    return dropped
