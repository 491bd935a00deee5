"""Which proxy the environment names for a relay's URL."""

import os
from urllib.parse import urlsplit


def is_local(url: str) -> bool:
    import ipaddress

    try:
        host = urlsplit(url).hostname
        return host in (None, "localhost") or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def to_try(url: str) -> list[str | None]:
    """The proxy first, and then none, since it may not reach a LAN."""
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return [None]
    import urllib.request

    try:
        parts, proxies = urlsplit(url), urllib.request.getproxies_environment()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        # A proxy could read plain HTTP that was never meant to leave this machine.
        private = parts.scheme != "https" and (parts.scheme != "http" or is_local(url))
        if not proxy or private or urllib.request.proxy_bypass(parts.netloc):
            return [None]
    except ValueError:
        return [None]
    return [proxy if "://" in proxy else f"http://{proxy}", None]


def checked(proxy: str | None) -> str | None:
    if proxy and not proxy.startswith("http://"):
        raise ValueError("only an http:// proxy can be used")
    return proxy


def describe(url: str, proxy: str | None) -> str:
    """Without the proxy's password."""
    if not proxy:
        return url
    return f"{url} through the proxy {proxy.partition('://')[2].rpartition('@')[2]}"
