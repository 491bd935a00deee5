"""A webhook and a mail server on loopback. The benchmarks use these too."""

import contextlib
import json
import socketserver
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        status = server.status
        server.tries += 1
        server.answers.wait()
        if status == 200:
            server.got.append(json.loads(body) | {"path": self.path, "at": time.perf_counter()})
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.got.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextlib.contextmanager
def _serving(server):
    server.got, server.address = [], f"127.0.0.1:{server.server_address[1]}"
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


def webhook():
    """It answers with its `status`, and hangs while `answers` is clear."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Hook)
    server.status, server.tries, server.answers = 200, 0, threading.Event()
    server.answers.set()
    return _serving(server)


def mail_server():
    return _serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Mail))
