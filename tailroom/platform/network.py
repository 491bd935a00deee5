"""Whether this process has been shut off from the machine's network."""

import errno
import os
import sys

# From macOS 15. What a terminal starts is exempt, and what launchd starts is not.
LAN_PERMISSION = (
    "macOS may keep a service off the local network: allow Python under System Settings > "
    "Privacy & Security > Local Network, or run `tailroom service uninstall`"
    if sys.platform == "darwin"
    else ""
)


def advice(error: BaseException) -> str:
    """What to add to the words for a failed connection, where they may mislead."""
    has_no_route = isinstance(error, OSError) and error.errno == errno.EHOSTUNREACH
    return f" ({LAN_PERMISSION})" if has_no_route and LAN_PERMISSION else ""


def identity() -> int:
    """Differs between the network namespaces of one machine."""
    return os.stat("/proc/self/ns/net").st_ino if sys.platform == "linux" else 0


def is_cut_off() -> bool:
    """Whether it has no route to another machine. Only Linux tells."""
    if sys.platform != "linux":
        return False
    with open("/proc/self/net/route") as routes:
        has_ipv4 = len(routes.readlines()) > 1
    if has_ipv4 or not os.path.exists("/proc/self/net/ipv6_route"):
        return not has_ipv4
    with open("/proc/self/net/ipv6_route") as routes:
        return all(route.split()[-1] == "lo" for route in routes)


def refuses_sockets() -> bool:
    """Whether it is forbidden to use Unix sockets."""
    if sys.platform == "win32":
        return False
    from tailroom.platform import unix_socket

    try:
        with unix_socket.new() as probe:
            # Linux picks a name that is in no folder. Elsewhere a read-only home is the sign.
            probe.bind("")
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
