"""Certificates that a CA has signed."""

import ssl
import subprocess

import pytest

from tailroom.mqtt.client import BrokerClient
from tailroom.relay.http import certificate
from tests.deploy.proxies import nginx
from tests.support.homes import append, arrives, free_port
from tests.support.peers import mosquitto, program


@pytest.fixture
def signed(tmp_path):
    """A folder with a CA and a certificate for localhost, made as mosquitto-tls(7) describes."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    name = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    for command in (
        f"req -new -x509 -extensions v3_ca {key} -keyout ca.key -out ca.crt -subj /CN=ca",
        f"req -new {key} -keyout server.key -out server.csr {name}",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -copy_extensions copy -out server.crt",
    ):
        subprocess.run(
            [program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True
        )
    return tmp_path


async def test_a_ca_with_no_key_usage_counts_where_python_is_strict(signed, monkeypatch):
    def as_from_python_3_13(usual=ssl.create_default_context):
        context = usual()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    cert, key = f"{signed}/server.crt", f"{signed}/server.key"
    settings = f"allow_anonymous true\ncertfile {cert}\nkeyfile {key}\nuser root"
    with mosquitto(signed, settings=settings) as port:
        with pytest.raises(ConnectionError, match="certificate verify failed"):
            await BrokerClient(f"mqtts://localhost:{port}").connect(["t"])
        monkeypatch.setenv("SSL_CERT_FILE", f"{signed}/ca.crt")
        client = BrokerClient(f"mqtts://localhost:{port}")
        await client.connect(["t"])
        client.close()
    assert certificate.trusted_names(certificate.server_context(cert, key)) == ["localhost"]


def test_a_tunnel_that_ends_tls_works_only_with_no_pin(machines, signed):
    a, wary = machines("a"), machines("wary")
    b = machines("b", SSL_CERT_FILE=f"{signed}/ca.crt", CURL_CA_BUNDLE=f"{signed}/ca.crt")
    inner, outer = free_port(), free_port()
    where = ("--listen", f"127.0.0.1:{inner}", "--advertise", f"https://localhost:{outer}")
    tunnel = (
        f"http {{ access_log off; server {{ listen 127.0.0.1:{outer} ssl;"
        "ssl_certificate server.crt; ssl_certificate_key server.key;"
        f"location / {{ proxy_pass https://127.0.0.1:{inner}; proxy_http_version 1.1;"
        "proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade; } } }"
    )
    with nginx(signed, outer, tunnel):
        file = a.json("host", "chat.md", *where)["file"]
        assert "the host needs --no-pin" in b.fails("join", a.invite("chat", "bob"))
        assert "--advertise" in a.fails("host", file, "--no-pin")

        a.run("host", file, *where, "--no-pin")
        a.run("down")
        a.run("host", file)
        invite = a.invite("chat", "bob")
        assert "not trusted" in wary.fails("join", invite)
        append(b.join(invite), "[10:00 bob] through the tunnel\n")
        arrives(file, "through the tunnel")
        post = a.json("invite", "chat", "ci", "--token")["curl"]["post"]
        assert "-k" not in post.split()
        subprocess.run(post, shell=True, env=b.env, check=True)
        arrives(file, "ci] your message")

        a.run("host", file, *where)
        assert "another machine" in b.fails("join", a.invite("chat", "cy"))
