import contextlib
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tailroom.control import client as control
from tailroom.errors import TailroomError
from tests.support.homes import Machines
from tests.web.browser import Tab, launched

_numbers = itertools.count()


# Playwright holds the thread's event loop, which other packages' tests need back.
@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request):
    with launched(request.param) as started:
        yield started


@pytest.fixture(scope="package")
def homes(tmp_path_factory):
    """A host and a guest, whose processes serve every test's rooms."""
    with Machines(tmp_path_factory.mktemp("web")) as machines:
        yield machines("host"), machines("guest")
    for home in machines.homes:
        assert "Traceback" not in home.log, home.log


def _leave_all(home):
    """`tailroom web` lists all of a home's rooms, so a test leaves none to the next."""
    with contextlib.suppress(TailroomError):
        while rooms := control.exchange(str(home.home), "status", {})["rooms"]:
            control.exchange(str(home.home), "leave", {"file": rooms[0]["file"]})


class Room:
    def __init__(self, browser, host, guest):
        self.host, self.guest, self.id = host, guest, f"room{next(_numbers)}"
        self.file = host.host(f"{self.id}.md")
        self.tabs = []
        self._browser = browser

    def join(self, name="bob", *args):
        """The guest's mirror."""
        return self.guest.join(self.host.invite(self.id, name, *args))

    def link(self, name, *args):
        return self.host.invite(self.id, name, "--web", *args)

    def open(self, link, **options):
        self.tabs.append(Tab(self._browser, link, **options))
        return self.tabs[-1].open()

    def invited(self, name="sam", *args, **options):
        return self.open(self.link(name, *args), **options)

    def opened_on(self, home, *args, **options):
        return self.open(home.json("web", self.id, *args)["url"], **options)


@pytest.fixture
def room(browser, homes):
    made = Room(browser, *homes)
    yield made
    for tab in made.tabs:
        tab.context.close()
    for home in reversed(homes):
        _leave_all(home)
    assert not [error for tab in made.tabs for error in tab.errors]


class _OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, dict(self.headers)))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<title>another site</title>")

    def log_message(self, *_):
        pass


@pytest.fixture
def other_site():
    """A server on another port, which notes what it is `asked`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _OtherSite) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
