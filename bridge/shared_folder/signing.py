"""A machine's key for a room. It derives from the credentials, so a new invite makes a new one."""

import hashlib

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from tailroom.bridge.shared_folder import spool
from tailroom.state.room_record import Record


class Signer:
    def __init__(self, record: Record) -> None:
        secret = "\n".join(["tailroom folder key", *sorted(record.tokens)])
        self._private = Ed25519PrivateKey.from_private_bytes(
            hashlib.sha256(secret.encode()).digest()
        )
        self.key = self._private.public_key().public_bytes_raw().hex()
        # Signed with each record, so that none can be copied to another room.
        self._room = record.uid.encode()

    def seal(self, content: spool.SpoolBatch | spool.PeerState) -> bytes:
        body = msgspec.msgpack.encode(content)
        return spool.line(body, self._private.sign(self._room + body))

    def is_from(self, key: str, signed: spool.Signed) -> bool:
        try:
            public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
            public.verify(signed.signature, self._room + signed.body)
        except (InvalidSignature, ValueError):
            return False
        return True
