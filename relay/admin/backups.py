"""A backup is one SQLite file in the store's own format, whichever store it was taken from."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import BinaryIO

import msgspec

from tailroom.errors import TailroomError
from tailroom.platform import disk
from tailroom.relay.admin import backup_files
from tailroom.relay.admin.client import opened, using, working_folder
from tailroom.relay.admin.standalone import make_folder
from tailroom.relay.rooms import audit
from tailroom.relay.rooms.config import RoomConfig
from tailroom.relay.rooms.room import config_key
from tailroom.relay.server import lock_folder
from tailroom.relay.storage import databases, disk_files
from tailroom.relay.storage.activity import MAX_EVENTS, Sighting
from tailroom.relay.storage.base import Store, StoreError, last_entry
from tailroom.relay.storage.sqlite import SqliteStore
from tailroom.state import home, migrations, paths

# The relay's key and certificate. Written last, so it also says that the backup is whole.
_IDENTITY = "backup/identity"
_ROOMS = config_key("")
_CHUNK = 4 << 20


async def backup(folder: str, database: str, path: str) -> dict[str, int]:
    """Logs only grow, so each is copied up to where it ended once the documents were read."""
    if os.path.lexists(path):
        raise TailroomError(f"{path} exists; choose another name, or remove it", "exists")
    if not os.access(os.path.dirname(path), os.W_OK):
        raise TailroomError(f"cannot write {path}; choose a folder that you can write", "bad_file")
    async with opened(folder, database) as source:
        with working_folder(folder) as here:
            identity = Path(await databases.identity(here, source)).read_bytes()
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as scratch:
            draft = os.path.join(scratch, "backup")
            async with using(SqliteStore(draft)) as target:
                counts = await _copy(source, target, dict(await source.scan("")))
                rooms = [key.removeprefix(_ROOMS) for key, _ in await target.scan(_ROOMS)]
                counts["attachments"] = await backup_files.save(source.files, rooms, draft)
                await _put(target, _IDENTITY, identity)
            disk.rename(draft, path)
    return counts


async def backup_to(folder: str, database: str, stream: BinaryIO) -> dict[str, int]:
    # The temporary folder may be small, or in memory.
    with tempfile.TemporaryDirectory(dir=folder if os.path.isdir(folder) else None) as scratch:
        counts = await backup(folder, database, path := os.path.join(scratch, "backup"))
        with open(path, "rb") as made:
            shutil.copyfileobj(made, stream)
    stream.flush()
    return counts


async def restore(folder: str, database: str, stream: BinaryIO, force: bool) -> dict[str, int]:
    make_folder(folder)
    audit.address.set(audit.ADMIN)
    with lock_folder(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
        # Opening a database writes to it.
        with open(copy := os.path.join(scratch, "backup"), "wb") as file:
            shutil.copyfileobj(stream, file)
        async with using(await _checked(copy, str(stream.name))) as source:
            documents = dict(await source.scan(""))
            identity = documents.pop(_IDENTITY)
            for key in [key for key in documents if key.startswith(_ROOMS)]:
                config = msgspec.json.decode(documents[key], type=RoomConfig)
                config.hold()
                documents[key] = msgspec.json.encode(config)
            if force and not database:
                old = os.path.join(folder, "relay.db")
                for ending in ("-wal", "-shm", ""):
                    home.remove(old + ending)
                shutil.rmtree(disk_files.folder_beside(old), ignore_errors=True)
            async with opened(folder, database, create=True) as target:
                await _empty(target, force)
                home.replace_file(paths.relay_identity(folder), identity, durable=True)
                counts = await _copy(source, target, documents)
                counts["attachments"] = await backup_files.load(copy, target.files)
                await databases.identity(folder, target)
                # The backup's age is no idle time.
                used = await target.activity.last_used()
                await target.activity.see([Sighting(uid, "", time.time()) for uid in used])
                await target.activity.record([audit.of_relay("restored")])
    return counts


async def _checked(copy: str, path: str) -> Store:
    """Reads all of a backup before anything is replaced by it."""
    disk.set_mode(copy, 0o600)
    try:
        store = SqliteStore(copy, name=path)
        if await store.is_sound() and await store.get(_IDENTITY):
            return store
        await store.close()
    except (TailroomError, StoreError) as error:
        if isinstance(error, TailroomError) and error.code == migrations.NEWER:
            raise
    raise TailroomError(
        f"{path} is not a whole backup; make one with `tailroom admin backup`",
        "bad_backup",
    )


async def _empty(store: Store, force: bool) -> None:
    if not force and await store.scan(_ROOMS):
        raise TailroomError("this relay has rooms; add --force to replace them all", "exists")
    await store.activity.clear_events()
    for key, _ in await store.scan(""):
        await _put(store, key, None)
        if key.startswith(_ROOMS):
            await store.drop(key.removeprefix(_ROOMS))


async def _copy(source: Store, target: Store, documents: dict[str, bytes]) -> dict[str, int]:
    uids = [key.removeprefix(_ROOMS) for key in documents if key.startswith(_ROOMS)]
    ends = {uid: last.cursor.seq for uid in uids if (last := await last_entry(source, uid))}
    for key, body in documents.items():
        await _put(target, key, body)
    await target.activity.record(await source.activity.events(MAX_EVENTS))
    await target.activity.see(
        [Sighting(uid, *each) for uid in uids for each in (await source.activity.seen(uid)).items()]
    )
    for uid, end in ends.items():
        after = 0
        while entries := [e for e in await source.read(uid, after, _CHUNK) if e.cursor.seq <= end]:
            if not await target.append(uid, entries):
                raise TailroomError(
                    "a running relay wrote there meanwhile; stop it first", "in_use"
                )
            after = entries[-1].cursor.seq
        if after < end:  # It was deleted meanwhile.
            await _put(target, config_key(uid), None)
            await target.drop(uid)
    return {"rooms": len(uids), "lines": sum(ends.values())}


async def _put(store: Store, key: str, body: bytes | None) -> None:
    await store.update(key, lambda _: body)
