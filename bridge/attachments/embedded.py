"""Moving a file between a host and the relay in its own process, from disk to disk.

Each keeps and checks a copy of its own, since a user who changes the host's must harm no guest.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tailroom.bridge.transport.link import Link
from tailroom.bridge.transport.transfer import Transfers, in_thread_whole
from tailroom.chat import attachments
from tailroom.errors import TailroomError
from tailroom.platform import disk
from tailroom.protocol.file_calls import MAX_PIECE
from tailroom.state import attachment_store
from tailroom.state.attachment_store import Arrival, AttachmentStore

if TYPE_CHECKING:
    from tailroom.relay.storage.disk_files import DiskFiles

# What a thread copies at a time, and so what a cancel waits for.
_STRETCH = 32 << 20


class EmbeddedTransfers(Transfers):
    def __init__(
        self, link: Link, token: str, room: str, store: AttachmentStore, theirs: "DiskFiles"
    ) -> None:
        super().__init__(link, token, room, store)
        self._theirs = theirs

    async def _put_from(self, file: str, fd: int, start: int) -> int:
        stop = min(attachments.size_of(file), start + _STRETCH)

        def copy() -> int:
            at = start
            while at < stop:
                if not (data := disk.pread(fd, min(MAX_PIECE, stop - at), at)):
                    raise attachment_store.mismatch()
                if (end := self._theirs.append_now(self._room, file, at, data)) is None:
                    raise TailroomError("the relay no longer takes it", "unknown_file")
                at = end
            return at

        return await in_thread_whole(copy)

    async def _get_up_to(
        self, file: str, arrival: Arrival, end: int, on_piece: Callable[[], object]
    ) -> bool:
        stop = min(end, attachments.size_of(file), arrival.size + _STRETCH)

        def copy() -> bool:
            while size := min(MAX_PIECE, stop - arrival.size):
                if not (data := self._theirs.read_now(self._room, file, arrival.size, size)):
                    return False
                arrival.add(data)
            return True

        has_come = await in_thread_whole(copy)
        on_piece()
        return has_come
