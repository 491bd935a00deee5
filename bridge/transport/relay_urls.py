"""Keeping a relay's URLs up to date. No I/O."""

from tailroom.protocol.proxies import is_local

_MAX_TOLD = 16
# Older URLs are kept, since a laptop returns to networks that it has been on.
_MAX_FORMER = 4
_MAX_LENGTH = 300


def updated(known: list[str], told: list[str], in_use: str) -> list[str]:
    """The URLs to try, best first, now that the relay has told its own.

    A loopback URL stays ahead as it is, since it may be an SSH tunnel.
    """
    told = [url for url in told if url.startswith("https://") and len(url) <= _MAX_LENGTH]
    if not told:
        return known
    told = told[:_MAX_TOLD]
    local = [url for url in known if is_local(url)][:_MAX_TOLD]
    former = [url for url in known if url not in told and url not in local]
    former.sort(key=lambda url: url != in_use)
    return list(dict.fromkeys([*local, *told, *former[:_MAX_FORMER]]))
