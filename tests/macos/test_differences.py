"""What macOS does otherwise than Linux, shown on Linux by imitation/sitecustomize.py."""

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from tailroom.platform import file_watch
from tests.support.homes import append, arrives, until
from tests.support.relays import RelayProcess

pytestmark = pytest.mark.outside
IMITATION = str(Path(__file__).parent / "imitation")


@pytest.fixture
def mac(machines):
    return machines("mac", PYTHONPATH=IMITATION)


def python(home, code, *args, **options):
    return home.run("-P", "-c", code, *args, program=sys.executable, **options).stdout.strip()


def test_the_bridge_closes_the_file_after_each_append(machines, mac):
    from inotify_simple import INotify, flags

    host = machines("host")
    file = host.host()
    mirror = mac.join(host.invite("chat", "bob"))
    with INotify() as like_fsevents:
        like_fsevents.add_watch(mirror, flags.CLOSE_WRITE)
        for n in range(3):
            append(file, f"[10:00 human] {n}\n")
            arrives(mirror, f"human] {n}\n")
            assert like_fsevents.read(timeout=20_000)


def test_a_claim_outlasts_the_closing_of_another_descriptor(mac):
    code = """
import contextlib, os
from tailroom.platform import locks
def claim():
    return locks.claim(os.open("chat.md", os.O_RDWR | os.O_CREAT), contextlib.ExitStack())
assert claim()
open("chat.md").close()
if not os.fork():
    print(claim())
else:
    os.wait()
"""
    assert python(mac, code) == "False"


def test_the_watcher_outlives_a_folder_and_hears_it_when_it_is_back(tmp_path):
    from tailroom.platform.portable_watch import PortableWatcher

    def hears(folder):
        def reported():
            append(file := folder / "chat.md", "line\n")
            return select.select([watcher], [], [], 0.2)[0] and str(file) in watcher.changes()

        until(reported, f"an event in {folder}", 20)

    gone, real, linked = (tmp_path / name for name in ("gone", "real", "linked"))
    gone.mkdir()
    real.mkdir()
    linked.symlink_to(real)
    with contextlib.closing(PortableWatcher(file_watch.EVERYTHING)) as watcher:
        watcher.add(str(gone))
        hears(gone)
        shutil.rmtree(gone)
        watcher.add(str(linked))
        hears(linked)
        gone.mkdir()
        hears(gone)
        shutil.rmtree(gone)
        gone.mkdir()
        watcher.changes()
        hears(gone)


def test_doctor_tries_the_watcher(mac):
    (chat := mac.folder / "chat.md").touch()
    assert "watchfiles" in mac.run("doctor", chat, check=False).stdout
    code = """
from tailroom.join.doctor import files
print(*files._watcher("/no/such/folder/chat.md"))
"""
    assert "delivery is slow" in python(mac, code)


def test_a_relay_outlives_a_peer_that_closed_before_it_was_accepted(mac, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    relay = RelayProcess(mac, listen=f"unix:{path}")
    relay.process.send_signal(signal.SIGSTOP)
    os.waitpid(relay.process.pid, os.WUNTRACED)
    with socket.socket(socket.AF_UNIX) as early:
        early.connect(str(path))
    relay.process.send_signal(signal.SIGCONT)
    with socket.socket(socket.AF_UNIX) as later:
        later.settimeout(20)
        later.connect(str(path))
        later.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        assert later.recv(8) == b"HTTP/1.1"


def test_a_file_is_one_room_in_any_case(mac):
    (mac.folder / "Team").mkdir()
    file = mac.host("Team/Chat.md")
    assert mac.host("team/chat.md") == file
    mac.run("say", "TEAM/CHAT.md", "hello", "--as", "human")
    arrives(file, "hello")
    assert mac.host("team/New.md") == mac.folder / "Team/New.md"
    assert len(mac.json("status")["rooms"]) == 2


def test_the_homes_secrets_are_known_in_any_case(mac):
    mac.host()
    code = """
import sys
from tailroom.state import paths
print(paths.holds_credentials(sys.argv[1]))
"""
    assert python(mac, code, mac.folder / "HOME/Relay/identity.pem") == "True"


def test_a_smalltoak_server_is_checked_through_truststore(mac):
    code = """
import asyncio, truststore
from tailroom.bridge.smalltoak.client import Client
async def main():
    client = Client("https://localhost", "room", "")
    print(isinstance(client._http.connector._ssl, truststore.SSLContext))
    await client.close()
asyncio.run(main())
"""
    assert python(mac, code, env={"SMALLTOAK_TOKEN": "t"}) == "True"


def test_servers_are_checked_through_truststore(mac):
    code = """
import truststore
from tailroom.platform.trust import system_context
context = system_context()
print(isinstance(context, truststore.SSLContext), context.check_hostname, context.verify_mode.name)
"""
    assert python(mac, code) == "True True CERT_REQUIRED"


def test_no_route_to_host_names_the_local_network_permission(machines, mac):
    code = """
import errno, json
from tailroom.bridge.transport.direct import _describe
print(json.dumps([_describe(OSError(n, "")) for n in (errno.EHOSTUNREACH, errno.ECONNREFUSED)]))
"""
    no_route, refused = json.loads(python(mac, code))
    assert "Local Network" in no_route and "Local Network" not in refused
    assert "Local Network" not in python(machines("linux"), code)


def test_service_install_names_it_too(mac):
    launchctl = mac.folder / "bin/launchctl"
    launchctl.parent.mkdir()
    start = "tailroom up --foreground >/dev/null 2>&1 &"
    launchctl.write_text(f'#!/bin/sh\nif [ "$1" = bootstrap ]; then {start} fi\n')
    launchctl.chmod(0o700)
    done = mac.run("service", "install", env={"PATH": f"{launchctl.parent}:{mac.env['PATH']}"})
    assert "LaunchAgents" in done.stdout and "Local Network" in done.stderr
