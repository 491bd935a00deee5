"""Attachments for a job that has only a token. What it fetches goes to the temporary folder."""

from __future__ import annotations

import contextlib
import os
import tempfile
import time

from tailroom.chat import attachments
from tailroom.errors import TailroomError, explain
from tailroom.join.attachments import sources
from tailroom.join.attachments.fetching import failure
from tailroom.platform import disk, system
from tailroom.state import sandbox
from tailroom.state.attachment_store import AttachmentStore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from tailroom.chat.attachments import Attachment
    from tailroom.join.api.relay_client import RelayClient
    from tailroom.join.attachments.fetching import Progress
    from tailroom.join.attachments.sources import FilePath, Source

# Of one request. Proxies limit the size of a body.
_PART = 4 << 20
_WAIT = 20.0


def upload(client: RelayClient, given: Iterable[FilePath]) -> list[Attachment]:
    with sources.opened(given) as found:
        files = [each.as_read(each.digest()) for each in found]
        for source, file in zip(found, files, strict=True):
            try:
                _upload(client, source, file)
            except TailroomError as error:
                if error.code == "bad_hash":
                    raise source.changed() from None
                raise TailroomError(f"not posted: {error}", error.code) from None
    return files


def _upload(client: RelayClient, source: Source, file: Attachment) -> None:
    part = f"/attachments/{file.id}"
    held = client.put(part, b"")
    while not held.is_whole:
        start = held.size
        data = disk.pread(source.file.fileno(), min(_PART, file.size - start), start)
        if not data and start < file.size:
            raise source.changed()
        held = client.put(f"{part}?start={start}", data)


class TokenFiles:
    def __init__(self, client: RelayClient) -> None:
        self._client = client
        above = os.path.join(
            os.path.realpath(tempfile.gettempdir()), f"tailroom-{system.user_id()}"
        )
        self._folder = f"{above}-{client.key}"

    @property
    def _store(self) -> AttachmentStore:
        disk.make_private(self._folder)
        if not sandbox.is_ours(self._folder):
            raise TailroomError(f"{self._folder} is another user's; set TMPDIR", "bad_file")
        return AttachmentStore(self._folder)

    def arrived(self, files: list[Attachment], patience: float) -> dict[Attachment, str]:
        found, give_up = {}, time.monotonic() + patience
        for file in files:
            with contextlib.suppress(TailroomError, OSError):
                if not self._store.has(file.id) and file.size <= attachments.SMALL:
                    self._download(file, lambda *_: None, give_up)
                if path := self._store.named(file):
                    found[file] = path
        return found

    def fetch(self, file: Attachment, on_progress: Progress) -> str:
        store, before = self._store, ""
        while not (store.has(file.id) and store.is_sound(file.id) and store.named(file)):
            try:
                self._download(file, on_progress, None)
                break
            except BlockingIOError:
                time.sleep(0.05)  # Another command is fetching it.
            except (TailroomError, OSError) as error:
                code = getattr(error, "code", "storage")
                # While the relay is still getting the file, its answer tells how far it is.
                if code != "incomplete" or before == (before := str(error)):
                    raise failure(file, explain(error), code) from None
        return store.named(file) or store.path(file.id)

    def _download(self, file: Attachment, on_progress: Progress, give_up: float | None) -> None:
        with self._store.receiving(file.id) as arrival:
            while arrival.lacking:
                on_progress(file, arrival.size)
                wait = _WAIT if give_up is None else give_up - time.monotonic()
                if wait <= 0:
                    return
                part, span = f"/attachments/{file.id}", range(file.size)[arrival.size :][:_PART]
                arrival.add(self._client.get_bytes(part, span, wait, give_up is None))
            arrival.finish()
        on_progress(file, file.size)
