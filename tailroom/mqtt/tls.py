"""TLS over a stream that is not a socket."""

import hashlib
import ssl

from tailroom.protocol.channels import Stream


class TlsStream:
    def __init__(self, inner: Stream, context: ssl.SSLContext) -> None:
        self._inner = inner
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        is_server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._tls = context.wrap_bio(self._incoming, self._outgoing, is_server)

    async def shake_hands(self) -> str:
        """Returns the fingerprint of the other end's certificate."""
        while True:
            try:
                self._tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                await self._inner.write(self._outgoing.read())
                self._incoming.write(await self._inner.read())
            except ssl.SSLError as error:
                raise _tampered(error) from None
        await self._inner.write(self._outgoing.read())
        return hashlib.sha256(self._tls.getpeercert(binary_form=True) or b"").hexdigest()

    async def write(self, data: bytes) -> None:
        try:
            self._tls.write(data)
        except ssl.SSLError as error:
            raise _tampered(error) from None
        await self._inner.write(self._outgoing.read())

    async def read(self) -> bytes:
        while True:
            try:
                if data := self._tls.read(16 << 10):
                    return data
                raise ConnectionResetError("the connection was closed")
            except ssl.SSLWantReadError:
                self._incoming.write(await self._inner.read())
            except ssl.SSLError as error:
                raise _tampered(error) from None

    async def close(self) -> None:
        await self._inner.close()


def _tampered(error: ssl.SSLError) -> ConnectionError:
    return ConnectionResetError(f"the stream was altered on its way ({error.reason})")
