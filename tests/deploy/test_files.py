"""The files in deploy/, each under the program that it is for."""

import contextlib
import json
import plistlib
import subprocess
import sys

import pytest

from tailroom.cli.arguments import parser_for
from tailroom.protocol import invites, tokens
from tests.deploy.proxies import DEPLOY, adapted, nginx
from tests.support.homes import BIN, append, arrives, content, free_port, until
from tests.support.peers import accepts, program, running
from tests.support.relays import Api, RelayProcess


@pytest.fixture
def certificate(tmp_path):
    """One PEM file with a key and a certificate for 127.0.0.1."""
    pem = tmp_path / "site.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([program("openssl"), *request.split(), *names], check=True, capture_output=True)
    return pem


@pytest.mark.parametrize(("name", "exposure"), [("tailroom-relay", 20), ("tailroom@", 30)])
def test_systemd_accepts_the_units_and_finds_them_hardened(tmp_path, name, exposure):
    unit = tmp_path / f"{name}.service"
    unit.write_text(adapted(f"systemd/{unit.name}", {"/opt/tailroom/bin": BIN}))
    for check in (["verify"], ["security", "--offline=true", f"--threshold={exposure}"]):
        command = [program("systemd-analyze"), *check, unit]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 and name not in done.stderr, done.stdout + done.stderr


def test_the_plist_runs_a_command_that_the_relay_takes():
    plist = plistlib.loads(content(DEPLOY / "launchd" / "tailroom.relay.plist"))
    _, command, *options = plist["ProgramArguments"]
    args = parser_for(command).parse_args(options)
    assert plist["StandardErrorPath"].startswith(args.data)


def is_healthy(port):
    check = [sys.executable, DEPLOY / "docker" / "healthcheck.py", str(port)]
    return subprocess.run(check, capture_output=True).returncode == 0


def test_a_room_behind_nginx(machines, tmp_path, certificate):
    inner, outer = free_port(), free_port()
    url = f"https://127.0.0.1:{outer}"
    site = adapted(
        "nginx/tailroom.conf",
        {
            "server 127.0.0.1:7475": f"server 127.0.0.1:{inner}",
            "listen 443": f"listen 127.0.0.1:{outer}",
            "/etc/ssl/tailroom/fullchain.pem": certificate,
            "/etc/ssl/tailroom/privkey.pem": certificate,
        },
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {tmp_path / kind};" for kind in kinds)
    home = machines("host", SSL_CERT_FILE=str(certificate))
    with nginx(tmp_path, outer, f"http {{ access_log off; {folders}\n{site}}}"):
        options = "--plain", "--advertise", url, "--trusted-proxy", "127.0.0.1"
        relay = RelayProcess(home, *options, listen=f"127.0.0.1:{inner}")
        chat = relay.host(home)
        api = Api.invited(home, "chat", "bob")
        assert (api.url, home.status(chat)["route"]) == (url, "direct")
        with api.events("/v1/rooms/chat/events") as events:
            append(chat, "[09:00 human] streamed\n")
            assert any("streamed" in json.dumps(event) for event in events)
        # Six bytes of JSON each, so the body is past nginx's default limit.
        api.post("chat", "é" * 200_000)
        arrives(chat, "é" * 200_000)
        invite = invites.decode(home.invite("chat", "cy"))
        with contextlib.closing(api.connect()) as browser:
            browser.source_address = "127.0.0.9", 0
            forged = {"Authorization": f"Bearer {tokens.new(invite.room)}"}
            forged["X-Forwarded-For"] = "203.0.113.1"
            browser.request("POST", "/web/api/enter", json.dumps({"secret": invite.secret}), forged)
            assert browser.getresponse().status == 200
        assert relay.admin("audit")["events"][-1]["address"] == "127.0.0.9"
        assert is_healthy(inner)
        relay.stop()
        assert not is_healthy(inner)


def test_a_room_through_mosquitto(machines, tmp_path, certificate):
    port, config, passwords = free_port(), tmp_path / "mosquitto.conf", tmp_path / "passwords"
    add_user = [program("mosquitto_passwd"), "-b", "-c", passwords, "tailroom", "secret"]
    subprocess.run(add_user, check=True)
    changes = {
        "listener 8883": f"user root\nlistener {port} 127.0.0.1",
        "/etc/mosquitto/certs/fullchain.pem": certificate,
        "/etc/mosquitto/certs/privkey.pem": certificate,
        "/etc/mosquitto/tailroom.passwords": passwords,
        "/etc/mosquitto/tailroom.acl": DEPLOY / "mosquitto" / "tailroom.acl",
    }
    config.write_text(adapted("mosquitto/mosquitto.conf", changes))
    env = {"SSL_CERT_FILE": str(certificate), "TAILROOM_MQTT_PASSWORD": "secret"}
    host, guest = machines("host", **env), machines("guest", **env)
    with running(program("mosquitto"), "-c", config, log=tmp_path / "log"):
        until(lambda: accepts(port), lambda: content(tmp_path / "log"))
        hidden, nowhere = free_port(), f"https://127.0.0.1:{free_port()}"
        ways = ["--listen", f"127.0.0.1:{hidden}", "--advertise", nowhere]
        chat = host.host("chat.md", *ways, "--mqtt", f"mqtts://tailroom@127.0.0.1:{port}")
        assert is_healthy(hidden)
        mirror = guest.join(host.invite("chat", "bob"))
        append(mirror, "[09:00 bob] by the broker\n")
        arrives(chat, "by the broker")
        assert guest.status(mirror)["route"] == "mqtt"
