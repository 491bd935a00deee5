"""What can stand between two machines: a cable to pull, proxies, and network namespaces."""

import contextlib
import ctypes
import secrets
import socket
import struct
import subprocess
import threading
from pathlib import Path

from tests.support.homes import free_port, until
from tests.support.peers import accepts, program, running


class Gate:
    """Forwards a loopback port to `target`, until it is shut."""

    def __init__(self, target=None):
        self.target = target
        # All that clients sent.
        self.recorded = bytearray()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"https://127.0.0.1:{self.port}"
        self._state = "open"
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):  # Linux needs it to end `accept`, and macOS refuses it.
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.shut()

    def open(self):
        self._state = "open"

    def hang(self):
        """Swallows everything from now on, with no reset."""
        self._state = "hanging"

    def shut(self):
        """Resets each connection, and each new one."""
        self._state = "shut"
        while self._sockets:
            _reset(self._sockets.pop())

    def pieces(self, source, is_client):
        """What to pass on from one side."""
        return iter(lambda: source.recv(1 << 16), b"")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self._sockets.append(client)
                try:
                    if self._state == "shut":
                        raise ConnectionRefusedError
                    if self._state == "open":
                        self._join(client, socket.create_connection(("127.0.0.1", self.target)))
                except OSError:
                    _reset(client)

    def _join(self, client, server):
        self._sockets.append(server)
        for source, sink in ((client, server), (server, client)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            args = (source, sink, source is client)
            threading.Thread(target=self._copy, args=args, daemon=True).start()

    def _copy(self, source, sink, is_client):
        with contextlib.suppress(OSError):
            for piece in self.pieces(source, is_client):
                self.recorded += piece if is_client else b""
                if self._state == "open":
                    sink.sendall(piece)
        if self._state != "hanging":
            _reset(sink)


def _reset(connection):
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.shutdown(socket.SHUT_RD)
    connection.close()


def host_behind(gate, home, *args, name="chat.md"):
    """Hosts a file whose guests can reach the relay only through the gate."""
    gate.target = gate.target or free_port()
    listen = ["--listen", f"127.0.0.1:{gate.target}", "--advertise", gate.url]
    return Path(home.json("host", home.folder / name, *listen, *args)["file"])


def on_folder(gate, host, guest, here, there=None):
    """The host's file, and bob's mirror once only a shared folder carries it."""
    file = host_behind(gate, host, "--folder", here)
    mirror = guest.join(host.invite("chat", "bob"), "--folder", there or here)
    gate.shut()
    route_of(guest, mirror, "folder")
    return file, mirror


def dead_url():
    return f"https://127.0.0.1:{free_port()}"


def route_of(home, file, route):
    """Waits until the room is on that route, and returns its status."""
    return until(
        lambda: (room := home.status(file))["route"] == route and room, lambda: home.status(file)
    )


@contextlib.contextmanager
def nginx(folder, port, upstream, identity):
    """A reverse proxy as it comes: it buffers, limits bodies to 1 MiB and passes no upgrade."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/nginx-{kind};" for kind in kinds)
    config = Path(folder) / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {temporary}\n"
        f"server {{ listen 127.0.0.1:{port} ssl;\n"
        f"ssl_certificate {identity}; ssl_certificate_key {identity};\n"
        f"location / {{ proxy_pass {upstream}; }} }} }}\n"
    )
    with running(program("nginx"), "-e", "stderr", "-c", config, log=Path(folder) / "nginx.log"):
        until(lambda: accepts(port), "nginx")
        yield


@contextlib.contextmanager
def forward_proxy(folder, user, password):
    """Yields the port of a Tinyproxy, which logs to `tinyproxy.log`."""
    port, config = free_port(), Path(folder) / "tinyproxy.conf"
    config.write_text(f"Listen 127.0.0.1\nPort {port}\nBasicAuth {user} {password}\n")
    with running(program("tinyproxy"), "-d", "-c", config, log=Path(folder) / "tinyproxy.log"):
        until(lambda: accepts(port), "the proxy")
        yield port


class Namespace:
    """A machine's network, with no way out but the cables that are added."""

    def __init__(self):
        self.name = f"tailroom-{secrets.token_hex(4)}"
        self.prefix = [program("ip"), "netns", "exec", self.name]

    def __enter__(self):
        subprocess.run([program("ip"), "netns", "add", self.name], check=True)
        self.ip("link set lo up")
        return self

    def __exit__(self, *_):
        subprocess.run([program("ip"), "netns", "del", self.name], check=True)

    @contextlib.contextmanager
    def entered(self):
        """Moves this thread, and so all that it starts, into the namespace."""
        setns = ctypes.CDLL(None).setns
        with open("/proc/thread-self/ns/net") as outside, open(f"/run/netns/{self.name}") as inside:
            assert setns(inside.fileno(), 0) == 0
            try:
                yield
            finally:
                assert setns(outside.fileno(), 0) == 0

    def ip(self, *commands):
        batch = [program("ip"), "-n", self.name, "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)

    def cable(self, other, name, ours, theirs):
        self.ip(f"link add {name} type veth peer name {name} netns {other.name}")
        for side, addresses in ((self, ours), (other, theirs)):
            added = [f"addr add {each} dev {name}{' nodad' * (':' in each)}" for each in addresses]
            side.ip(*added, f"link set {name} up")

    def drop(self, *interfaces):
        """Silently drops all that comes or goes by these interfaces, and by no others."""
        rules = "flush ruleset\n" + "".join(
            f"add table inet t\nadd chain inet t {hook} {{ type filter hook {hook} priority 0; }}\n"
            f"add rule inet t {hook} {match} {name} drop\n"
            for name in interfaces
            for hook, match in (("input", "iifname"), ("output", "oifname"))
        )
        subprocess.run(
            [*self.prefix, program("nft"), "-f", "-"], input=rules, text=True, check=True
        )
