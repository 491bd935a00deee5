"""The addresses at which this machine can be reached, and which of them are worth offering."""

import functools
import ipaddress
import re
import socket
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import netifaces

IP = ipaddress.IPv4Address | ipaddress.IPv6Address

# The kinds that invites carry, best first.
OFFERED = ("lan", "direct", "tailscale", "vpn")
_KINDS = (*OFFERED, "container", "link-local", "loopback")
_CONTAINER = re.compile(
    r"docker|br-[0-9a-f]{12}$|podman|cni|flannel|cali|cilium|kube-|weave|virbr|lx[cd]br|incusbr"
    r"|vboxnet|vmnet|bridge1\d\d$|vEthernet \((WSL|Default Switch)"
)
_VPN = re.compile(r"u?tun|tap|wg|zt|ppp|ipsec|nebula|nordlynx|proton|cscotun|gpd|.*vpn")
_CABLE = re.compile(r"thunderbolt|usb|bridge0$")
_TAILSCALE = [ipaddress.ip_network(each) for each in ("100.64.0.0/10", "fd7a:115c:a1e0::/48")]
# Privacy extensions give one interface many IPv6 addresses.
_IPV6_PER_INTERFACE = 2
_MAX_URLS = 12


class InterfaceAddress(NamedTuple):
    interface: str
    ip: IP
    prefix: int
    up: bool = True
    # A default route leaves by its interface.
    gateway: bool = False
    point_to_point: bool = False

    @property
    def kind(self) -> str:
        if self.ip.is_loopback:
            return "loopback"
        if self.ip.is_link_local:
            return "link-local"
        if _CONTAINER.match(self.interface) and not self.gateway:
            return "container"
        tunnel = self.point_to_point or _VPN.match(self.interface)
        # Mobile carriers use Tailscale's range too.
        in_range = any(self.ip in each for each in _TAILSCALE) and (tunnel or not self.gateway)
        if in_range or self.interface.startswith("tailscale"):
            return "tailscale"
        if tunnel:
            return "vpn"
        two_ends = self.ip.max_prefixlen - self.prefix in (1, 2)
        return (
            "direct" if not self.gateway and (two_ends or _CABLE.match(self.interface)) else "lan"
        )


def rank(
    addresses: Iterable[InterfaceAddress], listen: str = ""
) -> list[tuple[InterfaceAddress, int | None]]:
    """The addresses, best first, each with its rank from 1, or None if it is not to be offered.

    `listen` is the relay's wildcard: 0.0.0.0, :: or, for both, empty.
    """
    versions = {"": (4, 6), "0.0.0.0": (4,), "::": (6,)}[listen]
    offered: list[InterfaceAddress] = []
    others = []
    seen: Counter[str] = Counter()
    for address in sorted(addresses, key=_merit):
        seen[address.interface] += address.ip.version == 6
        if (
            address.up
            and address.kind in OFFERED
            and address.ip.version in versions
            and (address.ip.version == 4 or seen[address.interface] <= _IPV6_PER_INTERFACE)
            and all(address.ip != each.ip for each in offered)
            and len(offered) < _MAX_URLS
        ):
            offered.append(address)
        else:
            others.append(address)
    return [*((each, n) for n, each in enumerate(offered, 1)), *((each, None) for each in others)]


def _merit(address: InterfaceAddress) -> tuple[int, int, bool, str, int]:
    kind = _KINDS.index(address.kind)
    return kind, address.ip.version, not address.gateway, address.interface, int(address.ip)


def detect() -> list[InterfaceAddress]:
    import psutil

    # psutil does not know routes. On Windows the two name interfaces differently, so none has one.
    routes: dict[Any, Any] = netifaces.gateways()
    gateways = {interface for _, interface in routes.get("default", {}).values()}
    states, addresses = psutil.net_if_stats(), []
    for name, entries in psutil.net_if_addrs().items():
        if not (state := states.get(name.partition(":")[0])):
            continue  # It came or went just now.
        for entry in (each for each in entries if each.family in (socket.AF_INET, socket.AF_INET6)):
            ip = ipaddress.ip_address(entry.address.partition("%")[0])
            mask = ipaddress.ip_address(entry.netmask or "::")
            tunnel = "pointopoint" in state.flags
            addresses.append(
                InterfaceAddress(
                    name, ip, int(mask).bit_count(), state.isup, name in gateways, tunnel
                )
            )
    return addresses


def urls(host: str, port: int) -> list[str]:
    """The URLs of a relay that listens on `host`, best first. An empty host is all interfaces."""
    hosts = _offered(host, int(time.monotonic())) if host in ("", "0.0.0.0", "::") else [host]
    return [
        f"https://[{each}]:{port}" if ":" in each else f"https://{each}:{port}" for each in hosts
    ]


@functools.lru_cache(1)
def _offered(listen: str, _second: int) -> list[str]:
    """Every member's ping asks, so an answer is kept for the second."""
    found = [str(address.ip) for address, place in rank(detect(), listen) if place]
    return found or ["::1" if listen == "::" else "127.0.0.1"]
