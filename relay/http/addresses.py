"""Whose request it is. A header is believed only from a proxy that the operator has named."""

import ipaddress
import re
from collections.abc import Sequence

from tailroom.errors import TailroomError

# Stands for the other end of a Unix socket.
UNIX = "unix"
_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


def _parsed(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if found := _WITH_PORT.fullmatch(text := text.strip()):
        text = found[1] or found[2] or ""
    try:
        # A zone may be any text.
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class TrustedProxies:
    def __init__(self, given: Sequence[str] = ()) -> None:
        self._trusts_unix = UNIX in given
        try:
            self._networks = [ipaddress.ip_network(each) for each in given if each != UNIX]
        except ValueError as error:
            raise TailroomError(
                f"--trusted-proxy: {error}; give an address, a network such as 10.0.0.0/8, or unix",
                "usage",
            ) from None

    def peer(self, host: str) -> tuple[str, bool]:
        """A connection's address, and whether it is a proxy's. A Unix socket has no `host`."""
        if not (address := _parsed(host)):
            return UNIX, self._trusts_unix
        return str(address), any(address in network for network in self._networks)

    def client(self, proxy: str, forwarded_for: Sequence[str]) -> str:
        """The last untrusted address. Each proxy appends its peer; earlier ones may be forged."""
        nearest = proxy
        for hop in reversed(",".join(forwarded_for).split(",")):
            if not (address := _parsed(hop)):
                break
            nearest = str(address)
            if not any(address in network for network in self._networks):
                break
        return nearest
