"""Posting a message with files to a chat on this machine."""

from __future__ import annotations

import contextlib
import time

from tailroom.chat import attachments
from tailroom.control import client as control
from tailroom.errors import TailroomError
from tailroom.join.attachments import sources
from tailroom.join.room import posting
from tailroom.platform import locks
from tailroom.state import attachment_store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from tailroom.chat.attachments import Attachment
    from tailroom.join.attachments.sources import FilePath
    from tailroom.join.room.receipts import Receipt
    from tailroom.state.permissions import Permissions

# Seconds for which a sender waits until its small files are on the relay.
_PATIENCE = 2.0


def with_files(
    permissions: Permissions,
    name: str,
    text: str,
    given: Iterable[FilePath],
    post: Callable[[str], Receipt],
) -> Receipt:
    """The bytes are kept before the line is written, so whoever reads it can have them."""
    permissions.check_may_post(name)
    if text.strip():
        posting.have_file(permissions.chat)
        posting.render(permissions.chat, name, text)  # A bad text must leave no copies behind.
    files = _keep(permissions, given)
    receipt = post(attachments.appended(text, files))
    receipt.warnings += _warnings(permissions, files)
    return receipt


def _keep(permissions: Permissions, given: Iterable[FilePath]) -> list[Attachment]:
    """Copies the files to where the room's readers and its background process find them."""
    with sources.opened(given) as found:
        check_fits(permissions, sum(each.size for each in found))
        store = attachment_store.writable(permissions.chat)
        kept = sources.copy_into(store, found)
    for each in kept:
        store.named(each)
        if not permissions.record:
            # In a folder that cannot be written, the file serves this home alone.
            with contextlib.suppress(OSError):
                attachment_store.leave_beside(permissions.chat, store.path(each.id))
    return kept


def check_fits(permissions: Permissions, size: int) -> None:
    """A relay that cannot be asked now refuses later, and a notice in the chat then says so."""
    record = permissions.record
    if record and record.options.smalltoak_url:
        raise TailroomError("a smalltoak server carries no attachments; post a link", "bad_request")
    if not record or not record.uid or permissions.link or permissions.state.get("down"):
        return
    call: dict[str, object] = {"file": record.file, "call": "check_space", "args": {"size": size}}
    try:
        control.exchange(control.folder_for(record), "relay", call, timeout=_PATIENCE)
    except TailroomError as error:
        if error.code == "quota":
            raise TailroomError(f"not posted: {error}", error.code) from None


def _warnings(permissions: Permissions, files: list[Attachment]) -> list[str]:
    """For each file that is not on the relay, once the small ones have had a moment."""
    if not permissions.record or not permissions.record.uid:
        return []
    store, said = attachment_store.of_chat(permissions.chat), []
    give_up = time.monotonic() + _PATIENCE * (
        not (permissions.link or permissions.state.get("down"))
    )
    for file in dict.fromkeys(files):

        def is_settled(file_id: str = file.id) -> object:
            return store.is_sent(file_id) or store.trouble(file_id)

        if file.size <= attachments.SMALL:
            locks.wait_until(is_settled, give_up - time.monotonic(), 0.001)
        if not store.is_sent(file.id):
            trouble = store.trouble(file.id)
            said.append(
                f"{file.name} was not sent: {trouble}"
                if trouble
                else f"{file.name} is still being sent, which needs this machine to stay on"
            )
    return said
