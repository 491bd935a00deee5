"""The addresses at which this machine can be reached."""

import ipaddress

import netifaces


def urls(host: str, port: int) -> list[str]:
    """The URLs of a relay that listens on `host`, best first. An empty host is all interfaces."""
    hosts = [host]
    if host in ("", "0.0.0.0", "::"):
        found = [
            ipaddress.ip_address(entry["addr"])
            for name in netifaces.interfaces()
            for entry in netifaces.ifaddresses(name).get(netifaces.AF_INET, [])
        ]
        usable = [str(each) for each in found if not each.is_loopback and not each.is_link_local]
        hosts = usable or ["127.0.0.1"]
    return [
        f"https://[{each}]:{port}" if ":" in each else f"https://{each}:{port}" for each in hosts
    ]
