"""`tailroom relay`, and hosts and guests that both dial it."""

import os
import signal
import ssl
import stat
import subprocess
from urllib.parse import urlsplit

from tests.support.homes import append, arrives, content, said, until
from tests.support.relays import Api, RelayProcess


def test_two_hosts_share_a_relay_and_survive_its_death(machines):
    secret = machines.folder / "metrics-token"
    secret.write_text("scraper\n")
    relay = RelayProcess(machines("relay"), env={"TAILROOM_METRICS_TOKEN_FILE": str(secret)})
    a, b = machines("a"), machines("b")
    file_a, other = relay.host(a), b.folder / "chat.md"
    b.run("host", other, "--relay", "-", env={"TAILROOM_RELAY_KEY": relay.key})
    file_b = b.join(a.invite("chat", "bob"))
    assert not (a.home / "hosting.json").exists()
    api = Api.invited(a, "chat", "ann")
    posted = api.post("chat", "before", client_id="one")
    api.call("PUT", "/v1/rooms/chat/cursor", {"after": posted["id"]})

    first_key = relay.key
    relay.kill()
    append(file_a, "[10:00 human] while it was down\n")
    relay.start()
    arrives(file_b, "while it was down")
    assert relay.key == first_key
    assert api.post("chat", "again", client_id="one") == posted
    assert api.get("/v1/rooms/chat/cursor") == {"after": posted["id"]}
    assert content(other) == b""

    assert Api(relay.url).get("/healthz") == {"status": "ok"}
    assert Api(relay.url, api.token).refused("GET", "/metrics") == (401, "unauthorized")
    with Api(relay.url, "scraper").open("GET", "/metrics") as response:
        assert "\ntailroom_lines_total 1.0\n" in response.read().decode()
    assert "already running" in relay.home.fails("relay", "--data", relay.data)
    assert "not a whole relay key" in a.fails("host", file_a, "--relay", relay.key[:40])
    with api.events("/v1/rooms/chat/events"):
        relay.stop()
    for private in (relay.key, api.token.partition(".")[2], "scraper", "while it was down"):
        assert private not in relay.log


def test_a_wiped_relay_is_refilled_with_one_copy_of_everything(machines):
    relay, a, b = RelayProcess(machines("old")), machines("a"), machines("b")
    file_a = relay.host(a)
    file_b = b.join(a.invite("chat", "bob"))
    append(file_a, "[10:00 human] ok\n" * 3)
    arrives(file_b, "[10:00 human] ok\n" * 3)
    append(file_b, "[10:01 bob] before\n")
    arrives(file_a, "before")
    [room] = relay.admin("rooms")["rooms"]
    relay.stop()
    append(file_b, "[10:02 bob] meanwhile\n")

    relay = RelayProcess(machines("new"), "--plain")
    assert relay.url.startswith("http://")
    relay.host(a)
    assert b.join(a.invite("chat", "bob"), "--file", file_b, "--merge") == file_b
    arrives(file_a, "meanwhile")
    append(file_a, "[10:03 human] last\n")
    arrives(file_b, "last")
    assert said(file_a) == said(file_b)
    assert Api.invited(a, "chat", "ann").texts("chat") == ["ok"] * 3 + [
        "before",
        "meanwhile",
        "last",
    ]
    assert [each["uid"] for each in relay.admin("rooms")["rooms"]] == [room["uid"]]
    assert Api(relay.url).refused("GET", "/metrics") == (404, "not_found")


def test_a_foreground_bridge_on_a_unix_socket(machines, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    relay, a = RelayProcess(machines("relay"), listen=f"unix:{path}"), machines("a")
    relay.kill()
    relay.start()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    file = a.folder / "notes.md"
    append(file, "[10:00 human] from the file\n")
    bridge = a.popen("bridge", "team", file, "--relay", relay.key)
    assert "tailroom invite team" in bridge.stderr.readline()
    until(lambda: a.run("invite", "team", "ann", check=False).returncode == 0)
    api = Api.invited(a, "team", "ann")
    assert until(lambda: api.messages("team"))[0]["peer"] == {"pid": bridge.pid, "uid": os.getuid()}
    assert api.post("team", "from the socket")["peer"] == {"pid": os.getpid(), "uid": os.getuid()}
    arrives(file, "ann] from the socket\n")
    assert "--advertise" in a.fails("invite", "team", "wendy", "--web")
    assert b"wendy" not in content(f"{file}.access.json")
    assert "Down" not in a.run("status").stdout
    assert "ann's file" not in a.run("forget", "team", "--match", "from the file").stdout
    relay.stop()
    assert not path.exists()


def make_certificate(folder):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "
        "-addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return (folder / "cert.pem").read_text()


def test_a_trusted_certificate_can_be_renewed_and_any_other_is_pinned(machines):
    folder = machines.folder
    files = "--cert", folder / "cert.pem", "--key", folder / "key.pem"
    (folder / "roots.pem").write_text(make_certificate(folder))
    pinned = RelayProcess(machines("pinned"), *files)
    pinned.host(machines("stranger"))

    roots = {"SSL_CERT_FILE": str(folder / "roots.pem")}
    relay = RelayProcess(machines("relay", **roots), *files)
    assert relay.url.startswith("https://localhost:")
    renewed = make_certificate(folder)
    append(folder / "roots.pem", renewed)
    relay.process.send_signal(signal.SIGHUP)
    until(lambda: ssl.get_server_certificate(("127.0.0.1", urlsplit(relay.url).port)) == renewed)
    relay.host(machines("a", **roots))
    error = relay.home.fails("relay", "--listen", "127.0.0.1:0", "--cert", folder / "roots.pem")
    assert "cannot use the certificate" in error
