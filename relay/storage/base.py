"""What a relay needs from its database: small documents, and one log for each room."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from tailroom.errors import TailroomError
from tailroom.protocol.entry_meta import EntryMeta
from tailroom.protocol.frames import LogPlace
from tailroom.protocol.run import Run
from tailroom.relay.storage.activity import ActivityStore, AuditEvent
from tailroom.relay.storage.files import FileStore
from tailroom.state import migrations


class Entry(Struct, omit_defaults=True):
    """A run in a room's log. Lines are numbered from 1, and `cursor` stands after its last."""

    cursor: LogPlace
    run: Run
    # The name of the seat that sent it.
    seat: str
    at: float
    meta: EntryMeta = {}
    # The log's bytes, up to here.
    total: int = 0
    # The next entry is another piece of the same run.
    continues: bool = False
    # The number of the message that the run resumes, or is a new version of.
    parent: int = 0
    # False in what version 1 stored, whose roles are derived from its text.
    has_roles: bool = False

    @property
    def first(self) -> int:
        return self.cursor.seq - self.run.count + 1


_T = TypeVar("_T")
Rewrite = Callable[[bytes | None], bytes | None]
Events = Sequence[AuditEvent]

encode_entry = msgspec.msgpack.Encoder().encode
decode_entry = msgspec.msgpack.Decoder(Entry).decode


class _Versioned(Struct):
    version: int = 1


def up_to_date(key: str, body: bytes) -> bytes:
    """A stored document in today's format. Stores pass each one that they read through this."""
    for pattern, format in migrations.RELAY_DOCUMENTS.items():
        if fnmatchcase(key, pattern):
            found = msgspec.json.decode(body, type=_Versioned).version
            if found != format.version:
                data = msgspec.json.decode(body)
                format.upgrade(data, found, f"the relay's document {key}")
                return msgspec.json.encode(data | {"version": format.version})
    return body


class StoreError(Exception):
    """The database could not do it. Nothing is acknowledged, and the caller may try again."""


def as_failure(error: TailroomError | StoreError) -> TailroomError:
    """What a caller is told."""
    if isinstance(error, TailroomError):
        return error
    return TailroomError(f"the relay cannot use its storage: {error}", "storage")


class Store(Protocol):
    """Every write is on disk when its call returns."""

    # Other relays may be using it.
    is_shared: bool

    @property
    def files(self) -> FileStore: ...

    @property
    def activity(self) -> ActivityStore: ...

    async def get(self, key: str) -> bytes | None: ...

    async def update(self, key: str, change: Rewrite, events: Events = ()) -> bytes | None:
        """Replaces a document atomically, and returns it. None stands for no document.

        `change` may run in another thread, with the caller's context. If it raises, nothing is
        stored. If the document changes, `events` are recorded with it; `change` may add to them.
        """

    async def scan(self, prefix: str) -> list[tuple[str, bytes]]:
        """The documents whose keys start with `prefix`, in key order."""

    async def append(
        self, room: str, entries: list[Entry], written: Callable[[], None] | None = None
    ) -> bool:
        """Stores all or none. False if the log does not end just before the first of them.

        `written` is called first, as soon as the entries would outlive this process.
        """

    async def read(self, room: str, after: int, size: int) -> list[Entry]:
        """The entries that end past line `after`: one at least, and until `size` bytes."""

    async def read_back(self, room: str, before: int, size: int) -> list[Entry]:
        """Like `read`, for the last entries that end before line `before`, oldest first."""

    async def ids(self, room: str) -> tuple[bytes, LogPlace]:
        """All ids in the log, packed, and its end."""

    async def updates(self, room: str) -> list[Entry]:
        """The entries that have a parent, in order."""

    async def rewrite(self, room: str, entries: list[Entry]) -> None:
        """Replaces the text of stored entries, and wipes the old text from the disk."""

    async def drop(self, room: str) -> None:
        """Deletes a room's log, files and sightings, and wipes them as `rewrite` does."""

    async def shrink(self) -> None:
        """Frees its caches."""

    async def close(self) -> None: ...


def decoded(stored: bytes | None, shape: type[_T]) -> _T | None:
    return msgspec.json.decode(stored, type=shape) if stored else None


async def swap(store: Store, key: str, old: bytes | None, new: bytes | None) -> bool:
    """Replaces a document, unless it is no longer `old`. Returns whether it is `new` now."""
    return await store.update(key, lambda now: new if now == old else now) == new


async def last_entry(store: Store, room: str) -> Entry | None:
    return next(iter(await store.read_back(room, (1 << 63) - 1, 1)), None)


def first_page(entries: Iterable[Entry], size: int) -> list[Entry]:
    """One at least, and until `size` bytes."""
    page = []
    for entry in entries:
        page.append(entry)
        if (size := size - entry.run.size) <= 0:
            break
    return page
