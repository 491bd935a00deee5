"""Reading the files that a user attaches. The command does so itself, with its own rights."""

from __future__ import annotations

import contextlib
import os
import stat

from tailroom.chat import attachments
from tailroom.chat.attachments import Attachment
from tailroom.errors import TailroomError, explain
from tailroom.platform import disk, real_paths
from tailroom.state import attachment_store, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

    from tailroom.state.attachment_store import AttachmentStore

    FilePath = str | os.PathLike[str]


class Source:
    """A file as it was when it was opened. One that only grows, as a log does, stays that."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        self.path, self.file = path, file
        self._stat = os.fstat(file.fileno())
        self.size = self._stat.st_size
        attachments.check_size(self.size, path)

    def digest(self) -> str:
        self.file.seek(0)
        return attachment_store.digest(attachment_store.pieces(self.file, self.size))

    def as_read(self, blake3: str) -> Attachment:
        """Raises if what was read may be parts of two versions."""
        goes_on = disk.pread(self.file.fileno(), 1, self.size)
        now = os.fstat(self.file.fileno())
        if goes_on and now.st_size == self.size:
            raise _refusal(self.path, "it does not tell its size; attach a copy")
        is_touched = disk.changed_at(now) != disk.changed_at(self._stat)
        if now.st_size < self.size or (is_touched and self.digest() != blake3):
            raise self.changed()
        return Attachment(os.path.basename(self.path), self.size, blake3)

    def changed(self) -> TailroomError:
        return _refusal(self.path, "it changed while it was read; try again when it is complete")


@contextlib.contextmanager
def opened(given: FilePath | Iterable[FilePath]) -> Iterator[list[Source]]:
    """All are checked before any is read."""
    wanted = [given] if isinstance(given, str | os.PathLike) else list(given)
    attachments.check_count(len(wanted))
    with contextlib.ExitStack() as stack:
        found = []
        for path in (os.path.expanduser(os.fspath(each)) for each in wanted):
            try:
                _check_kind(path)
                file = stack.enter_context(open(path, "rb", 0, opener=real_paths.open_linked))
            except (OSError, ValueError) as error:
                raise _refusal(path, getattr(error, "strerror", "") or str(error)) from None
            found.append(Source(path, file))
        yield found


def copy_into(store: AttachmentStore, sources: list[Source]) -> list[Attachment]:
    """Keeps all or none."""
    with contextlib.ExitStack() as stack:
        drafts = []
        for source in sources:
            try:
                draft, copied = stack.enter_context(store.drafted(source.file, source.size))
            except OSError as error:
                why = error.strerror or explain(error)
                raise _refusal(source.path, f"copying it to {store.folder} failed: {why}") from None
            drafts.append((draft, file := source.as_read(attachments.hash_of(copied))))
            if file.id != copied:
                raise source.changed()
        for draft, file in drafts:
            store.keep(draft, file.id)
    return [file for _, file in drafts]


def _check_kind(path: str) -> None:
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        raise _refusal(path, "it is a folder; attach an archive of it")
    if not stat.S_ISREG(mode):
        raise _refusal(path, "it is a pipe or a device, not a file; save its bytes to a file first")
    if paths.holds_credentials(path):
        raise _refusal(path, "it is tailroom's own state, which holds credentials")


def _refusal(path: str, why: str) -> TailroomError:
    return TailroomError(f"cannot attach {path}: {why}", "bad_file")
