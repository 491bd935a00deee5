"""Racing, failover, address updates and proxies."""

import contextlib
import errno
import json

import pytest

from tailroom.bridge.transport import direct
from tests.support.homes import append, arrives, content, said, until
from tests.support.networks import Gate, Namespace, dead_url, forward_proxy, host_behind, route_of
from tests.support.relays import RelayProcess


def test_a_join_passes_a_hanging_url_and_a_stranger_and_tells_them_nothing(machines):
    a, b, stranger = machines("a"), machines("b"), machines("stranger")
    url = stranger.json("host", "other.md", "--listen", "127.0.0.1:0")["url"]
    with Gate() as hanging, Gate(int(url.rpartition(":")[2])) as wrong, Gate() as right:
        hanging.hang()
        refusing = dead_url()
        file = host_behind(right, a)
        advertised = [hanging.url, wrong.url, refusing, right.url]
        a.run("host", file, *(f"--advertise={each}" for each in advertised))
        printed = a.run("invite", "chat", "bob").stdout
        assert [line.split()[-1] for line in printed.split("\n") if "# alt:" in line] == advertised[
            1:
        ]
        mirror = b.join(a.invite("chat", "bob"))
        status = route_of(b, mirror, "direct")
        assert status["url"] == right.url and hanging.url in status["failed"]["direct"]
        until(lambda: wrong.recorded, "the stranger to be tried")
        # A request would be longer than TLS's last handshake message.
        assert 0 < max(encrypted_sizes(wrong.recorded), default=1) < 100

        right.shut()
        hanging.shut()
        error = machines("c").fails("join", a.invite("chat", "cy"))
        assert all(each in error for each in advertised)
        assert f"{wrong.url}: it is another machine" in error
        assert f"{refusing}: connection refused" in error


async def test_a_stranger_that_hangs_up_at_once_is_still_called_another_machine(local, monkeypatch):
    url = local.json("host", "other.md", "--listen", "127.0.0.1:0")["url"]

    def not_connected(*_):
        raise OSError(errno.ENOTCONN, "not connected")

    # aiohttp does this next after a mismatch, with the address of a peer that may be gone.
    monkeypatch.setattr("aiohappyeyeballs.remove_addr_infos", not_connected)
    [candidate] = direct.candidates(url, "ab" * 32)
    with pytest.raises(ConnectionError, match="it is another machine"):
        await candidate.open()


def encrypted_sizes(records):
    while records:
        size = int.from_bytes(records[3:5])
        if records[0] == 23:
            yield size
        records = records[5 + size :]


def test_two_interfaces_a_silent_drop_the_way_back_and_a_new_address(machines):
    with Namespace() as here, Namespace() as there, contextlib.ExitStack() as stack:
        here.cable(there, "eth0", ["192.168.1.1/24", "169.254.0.1/16"], ["192.168.1.2/24"])
        here.cable(there, "wg0", ["fd00:8::1/64"], ["fd00:8::2/64"])
        here.cable(there, "docker0", ["172.17.0.1/16"], [])
        here.ip("link add eth1 type bridge", "addr add 192.168.7.1/24 dev eth1")
        a, b = machines("a", prefix=here.prefix), machines("b", prefix=there.prefix)
        for home in (a, b):
            stack.callback(machines.homes.remove, home)
            stack.callback(home.close)

        def listed():
            found = a.json("interfaces")["interfaces"]
            return {each["address"]: (each["kind"], each["rank"]) for each in found}

        until(lambda: listed()["fd00:8::1"] == ("vpn", 2), listed)
        assert listed().items() >= {
            ("192.168.1.1", ("lan", 1)),
            ("172.17.0.1", ("container", None)),
            ("169.254.0.1", ("link-local", None)),
            ("192.168.7.1", ("lan", None)),
        }
        hosted = a.json("host", "chat.md", "--invite", "bob")
        lan, vpn = "https://192.168.1.1:7475", "https://[fd00:8::1]:7475"
        assert (hosted["url"], hosted["alternates"]) == (lan, [vpn])
        file, mirror = hosted["file"], b.join(hosted["invite"])

        def uses(url):
            until(lambda: b.status(mirror)["url"] == url, lambda: b.status(mirror))

        uses(lan)
        here.drop("eth0")
        append(file, "[10:00 human] into the void\n")
        append(mirror, "[10:00 bob] and back\n")
        here.cable(there, "eth2", ["192.168.2.1/24"], ["192.168.2.2/24"])
        arrives(mirror, "into the void")
        arrives(file, "and back")
        assert lan in b.status(mirror)["failed"]["direct"]

        moved = "https://192.168.2.1:7475"
        [record] = b.home.glob("files/*/room.json")
        until(lambda: moved in json.loads(content(record))["relay"]["urls"], "the new address")
        here.drop()
        uses(lan)
        assert len(said(file)) == len(said(mirror)) == 2
        assert "Traceback" not in a.log + b.log


def test_a_proxy_variable_reaches_a_running_process_and_its_password_is_never_shown(machines):
    a, b = machines("a"), machines("b")
    file = a.host()
    b.run("up")
    with forward_proxy(machines.folder, "ann", "hunter2") as port:
        proxy = {"HTTPS_PROXY": f"http://ann:hunter2@127.0.0.1:{port}"}
        mirror = b.json("join", a.invite("chat", "bob"), env=proxy)["file"]
        until(lambda: b"CONNECT 127.0.0.1" in content(machines.folder / "tinyproxy.log"), "CONNECT")
        until(lambda: b.status(mirror)["connected"] and not b.status(mirror)["failed"], "the proxy")
        job = a.json("invite", "chat", "ci", "--token")["environment"] | proxy
        job["TAILROOM_URL"] = job["TAILROOM_URL"].replace("127.0.0.1", "localhost")
        b.run("say", "chat", "from a job", env=job)
        arrives(machines.folder / "tinyproxy.log", "CONNECT localhost")
    assert "hunter2" not in b.fails("read", "chat", env=job | {"TAILROOM_FINGERPRINT": ""})
    append(file, "[10:00 human] without it\n")
    arrives(mirror, "without it")
    printed = b.run("status").stdout
    assert f"through the proxy 127.0.0.1:{port}" in printed and "hunter2" not in printed + b.log


def test_no_proxy_is_obeyed(monkeypatch):
    for name, value in {"https_proxy": "proxy:3128", "no_proxy": "lan.example,10.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    urls = ["https://a.lan.example:7475", "https://10.0.0.1:7475", "https://far.example", "unix:/x"]
    assert [len(direct.candidates(url, "")) for url in urls] == [1, 1, 2, 1]


def test_a_relay_on_a_unix_socket(machines, tmp_path_factory):
    a, b = machines("a"), machines("b")
    relay = RelayProcess(machines("server"), listen=f"unix:{tmp_path_factory.mktemp('s')}/relay")
    append(relay.host(a), "[10:00 human] hello\n")
    arrives(b.join(a.invite("chat", "bob")), "hello")
