"""Fetching a room's attachments from the relay that it has left, before that copy is deleted."""

from tailroom.bridge.attachments.index import AttachmentIndex
from tailroom.bridge.mirror.replica import Replica
from tailroom.bridge.room.served_room import ServedRoom
from tailroom.bridge.transport.link import Dial, Link
from tailroom.bridge.transport.transfer import Transfers
from tailroom.errors import TailroomError
from tailroom.protocol import frames
from tailroom.state import attachment_store, home

# The old relay will never give the files: it has lost the room, closed it, or predates them.
_NEVER = ("unknown_room", "suspended", "unknown_op")


async def fetch_all(room: ServedRoom, address: frames.Address, dial: Dial) -> None:
    """The room's own task then sends them to its new relay."""
    store = attachment_store.of_chat(room.record.file)
    if not (lacking := [each for each in room.runner.amend(_named) if not store.has(each)]):
        return
    link = Link(address, dial)
    try:
        transfers = Transfers(link, room.record.host_token, room.record.uid, store)
        for file, there in (await transfers.holdings(lacking)).items():
            if there.is_whole and not store.has(file):
                if not await transfers.download(file, there.size, lambda: None):
                    raise TailroomError("the old relay stopped sending a file", "unreachable")
                home.replace_file(store.path(file, attachment_store.WANT), b"")
    except TailroomError as error:
        if error.code not in _NEVER:
            raise
    finally:
        await link.close()


def _named(replica: Replica) -> list[str]:
    index = AttachmentIndex(replica.ledger)
    while not index.is_current:
        index.read_on()
    return list(index.files)
