"""A real SMB share: Samba on loopback, mounted through FUSE by rclone."""

import contextlib
import getpass
import os
import subprocess
from pathlib import Path

from tests.support.homes import free_port, until
from tests.support.peers import accepts, program, running


@contextlib.contextmanager
def smb_share(folder):
    """Yields the share as its server sees it, and as a client does, which gets no events."""
    root, port = Path(folder) / "smb", free_port()
    served, mounted, state = root / "served", root / "mounted", root / "state"
    for each in (served, mounted, state):
        each.mkdir(parents=True)
    places = (
        "private dir",
        "lock directory",
        "state directory",
        "cache directory",
        "pid directory",
    )
    (root / "smb.conf").write_text(
        f"[global]\ninterfaces = 127.0.0.1\nbind interfaces only = yes\nsmb ports = {port}\n"
        "disable netbios = yes\nload printers = no\ndisable spoolss = yes\n"
        f"map to guest = bad user\nguest account = {getpass.getuser()}\n"
        f"log file = {state}/log\nncalrpc dir = {state}/rpc\n"
        + "".join(f"{place} = {state}\n" for place in places)
        + f"[share]\npath = {served}\nread only = no\nguest ok = yes\n"
    )
    server = [program("smbd"), "-F", "--no-process-group", "-s", root / "smb.conf"]
    client = [
        *(program("rclone"), "mount", f":smb,host=127.0.0.1,port={port},user=visitor:share"),
        *(mounted, "--config", os.devnull, "--cache-dir", state),
        *("--dir-cache-time", "0s", "--attr-timeout", "0s"),
        # Without its cache, rclone cannot append.
        *("--vfs-cache-mode", "writes", "--vfs-write-back", "0s"),
    ]
    # smbd signals its whole process group as it ends, and takes a socket on stdin for a client.
    with running(*server, log=root / "log", stdin=subprocess.DEVNULL, start_new_session=True):
        until(lambda: accepts(port), "Samba")
        with running(*client, log=root / "log"):
            until(mounted.is_mount, lambda: (root / "log").read_text())
            try:
                yield served, mounted
            finally:
                subprocess.run([program("fusermount3"), "-uz", mounted], check=True)
