"""The attachments in a backup: a table of pieces, which older backups do not have."""

import contextlib
import sqlite3

from blake3 import blake3

from tailroom.chat import attachments
from tailroom.relay.storage import files
from tailroom.relay.storage.files import FileStore

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pieces (room TEXT, file TEXT, start INTEGER, data BLOB);
CREATE UNIQUE INDEX IF NOT EXISTS pieces_in_order ON pieces (room, file, start);
"""


def _opened(path: str) -> contextlib.closing[sqlite3.Connection]:
    db = sqlite3.connect(path)
    db.executescript(_SCHEMA)
    return contextlib.closing(db)


async def save(source: FileStore, rooms: list[str], path: str) -> int:
    """Takes the files that are whole, and gives their number."""
    count = 0
    with _opened(path) as db:
        for room in rooms:
            for file, stored in (await source.listed(room)).items():
                if stored.is_whole:
                    count += await _save_one(source, room, file, db)
    return count


async def _save_one(source: FileStore, room: str, file: str, db: sqlite3.Connection) -> bool:
    insert, start, digest = "INSERT INTO pieces VALUES (?, ?, ?, ?)", 0, blake3()
    async for data in files.pieces(source, room, file):
        db.execute(insert, (room, file, start, data))
        digest.update(data)
        start += len(data)
    if not start:
        db.execute(insert, (room, file, 0, b""))
    # It may have been forgotten meanwhile.
    is_sound = digest.hexdigest() == attachments.hash_of(file)
    (db.commit if is_sound else db.rollback)()
    return is_sound


async def load(path: str, target: FileStore) -> int:
    count = 0
    with _opened(path) as db:
        query = "SELECT room, file, start, data FROM pieces ORDER BY room, file, start"
        for room, file, start, data in db.execute(query):
            if not start:
                await target.begin(room, file)
            if await target.append(room, file, start, data) == attachments.size_of(file):
                await target.seal(room, file)
                count += 1
    return count
